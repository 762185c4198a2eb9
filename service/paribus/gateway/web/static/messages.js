// The API's messages, for a person who has only these pages.
export const vocabulary = JSON.parse(document.getElementById("words").textContent);

const BY_CODE = {
  pickled_model:
    "This file is a pickle, which can run any code, and this service does not open those for you. " +
    "Save the model with skops or in its library's own format, or ask the operator to allow pickles.",
};
// The fields whose labels are not their names in words.
const LABELS = {
  positive_class: "Class that the cut-off is for",
  threshold: "Cut-off",
  favourable: "Favourable outcome",
  protected: "Protected columns",
  mutable: "What a person can change",
  expect: "Expected directions",
  n_repeats: "Number of repeats",
  n_features: "Number of features",
  cv: "Number of folds",
  cv_group: "Column that folds keep together",
  cv_order: "Column that orders the folds",
  ice: "Curves of single rows",
  header_row: "Line of the header",
  date_order: "Order of dates",
  decimal: "Decimal mark",
  exact_levels: "Spelling of levels",
  missing_value: "Number that stood for a gap",
};

export const inWords = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

export const labelOf = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : inWords(name));

const isField = (name) => Object.hasOwn(LABELS, name) || vocabulary.parameters.includes(name);

// A message quotes users' columns as it quotes fields, and a single word such as 'weight' may be either.
export const plainly = (text = "", option = null) =>
  text.replace(/'([a-z_]+)'/g, (all, name) => (isField(name) && (name.includes("_") || name === option) ? `“${labelOf(name)}”` : all));

// A description in the API's schema holds no text of a user's.
export const hintText = (text = "") =>
  text.replace(/`([^`]*)`/g, (_, code) => `“${isField(code) ? labelOf(code) : code}”`).replaceAll("\n", " ");

export function problemText({ type, detail, option, errors = [] }) {
  const faults = errors.map((one) => {
    const name = one.pointer.split("/").findLast(isField);
    return name && `${labelOf(name)}: ${one.detail}.`;
  });
  return BY_CODE[type.split(":").pop()] ?? (faults.length && faults.every(Boolean) ? faults.join(" ") : plainly(detail, option));
}

export function waitingText(waiting) {
  const absent = "No worker that can do this is running. Ask the operator to start one.";
  return waiting?.reason === "no_worker" ? absent : plainly(waiting?.detail);
}
