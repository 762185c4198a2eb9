// Starting an explanation.
import { Problem, address, get, post } from "./api.js";
import { blame, field, form, h, setOptions, show } from "./elements.js";
import * as words from "./words.js";

const asked = new URLSearchParams(location.search);
const MOST_CHOICES = 200;
// The field that settles a refusal with each code, if the refusal does not name one.
const CODES_BY_FIELD = {
  weight: ["invalid_weights"],
  against: ["incomparable_models"],
  target: ["target_required", "invalid_target", "unknown_labels"],
  method: ["unsupported_method", "invalid_params", "metric_required"],
  dataset: ["missing_column", "column_mismatch", "ambiguous_column", "ambiguous_table", "invalid_data", "prediction_failed"],
  model: ["unsupported_model", "unreadable_model", "incompatible_version", "prediction_mismatch"],
};
// The options of an upload that the form asks for, once a refusal has named them.
const READ_OPTIONS = {
  encoding: ["Encoding", "Such as cp1250, cp1251, cp1252 or shift_jis."],
  decimal: ["Decimal mark", "A point or a comma."],
  date_order: ["Order of dates", "Either day_first or month_first."],
  header_row: ["Line of the header", "Counted from 1, or 0 if there is none."],
  separator: ["Separator", "One character, or tab."],
};

// A choice among the newest uploads, and the one that the address or the caller names.
export async function uploadChoice(kind, label, wanted, none) {
  const { items } = await get(kind, { limit: MOST_CHOICES });
  if (wanted && !items.some((one) => one.id === wanted)) {
    items.unshift(...(await get(`${kind}/${encodeURIComponent(wanted)}`).then((it) => [it], () => [])));
  }
  const made = field(label, h("select"));
  made.offer = (upload) => {
    if (upload && !items.some((one) => one.id === upload.id)) items.unshift(upload);
    const options = items.map((one) => [one.id, words.uploadName(one)]);
    setOptions(made.control, [["", none], ...options], upload?.id ?? wanted);
  };
  made.chosen = () => items.find((one) => one.id === made.control.value);
  made.offer();
  return made;
}

function fileChoice(kind, label, choice, afterwards) {
  const made = field(label, h("input", { type: "file" }));
  made.classList.add("minor");
  const entries = Object.entries(kind === "datasets" ? READ_OPTIONS : {});
  made.options = Object.fromEntries(entries.map(([name, [label, hint]]) => [name, field(label, h("input"), hint)]));
  // This shows the field of the option that settles a refusal, if the file is still at hand.
  made.askFor = (name) => {
    const asked = made.control.files.length ? made.options[name] : null;
    if (asked) asked.hidden = false;
    return asked;
  };
  async function upload([file]) {
    const name = file.name.replace(/\.[^.]*$/, "").replace(/:|^(mdl|ds|job)_/g, "$1-").slice(0, 200);
    made.hint.textContent = `Reading ${file.name} …`;
    try {
      const told = Object.entries(made.options).map(([option, one]) => [option, one.control.value]);
      const record = await post(address(kind, { name, ...Object.fromEntries(told) }), file, { wait: 60 });
      if (record.error) throw new Problem(record.error);
      choice.offer(record);
      for (const one of [choice, made]) one.complain();
      afterwards();
    } catch (problem) {
      made.complain(problem.message);
      made.askFor(problem.option);
      return false;
    } finally {
      made.hint.textContent = "";
    }
    return true;
  }
  const send = () => (made.pending = made.control.files.length ? upload(made.control.files) : null);
  for (const one of Object.values(made.options)) {
    one.hidden = true;
    one.control.onchange = send;
  }
  made.control.onchange = () => {
    for (const one of Object.values(made.options)) one.control.value = "";
    send();
  };
  return made;
}

export async function startForm() {
  const [model, dataset, against, reference] = await Promise.all([
    uploadChoice("models", "Model", asked.get("model"), "Choose a model"),
    uploadChoice("datasets", "Table", asked.get("dataset"), "Choose a table"),
    uploadChoice("models", "Model to compare with", null, "Choose a model"),
    uploadChoice("datasets", "Reference table", null, "None"),
  ]);
  const target = field("Target", h("select"), "The column of true values.");
  const weight = field("Weight", h("select"), "The column of the rows' weights, such as an exposure.");
  const choices = Object.keys(words.methods).map((name) => [name, words.methodName(name)]);
  const method = field("Method", setOptions(h("select"), choices, "report"));
  const fields = { model, dataset, target, weight, method, against, reference };
  reference.hint.textContent = "Earlier rows, such as those of training.";

  function follow() {
    const names = dataset.chosen()?.columns.map((column) => column.name) ?? [];
    const features = model.chosen()?.info?.features, others = names.filter((name) => !features?.includes(name));
    const options = [["", names.length ? "None" : "Choose a table first"], ...names.map((name) => [name, name])];
    const kept = names.includes(target.control.value) && target.control.value;
    setOptions(target.control, options, kept || (others.length === 1 ? others[0] : ""));
    setOptions(weight.control, options);
  }
  function followMethod() {
    const { purpose, roles } = words.methods[method.control.value];
    method.hint.textContent = purpose;
    for (const role of ["against", "reference"]) fields[role].hidden = !roles.includes(role);
  }
  model.control.onchange = dataset.control.onchange = follow;
  method.control.onchange = followMethod;
  follow();
  followMethod();
  const files = [
    fileChoice("models", "Or upload a model's file", model, follow),
    fileChoice("datasets", "Or upload a table: CSV, Excel, Parquet or JSON", dataset, follow),
  ];

  async function submit() {
    await Promise.all(files.map((file) => file.pending));
    const empty = [model, dataset, against].filter((one) => !one.hidden && !one.control.value);
    for (const one of empty.reverse()) blame(one, `${one.control.options[0].text}.`);
    if (empty.length) return;
    const given = Object.entries(fields).filter(([, one]) => !one.hidden && one.control.value);
    const request = Object.fromEntries(given.map(([name, one]) => [name, one.control.value]));
    // The wait lets a job that fails at once be mended here.
    const job = await post("jobs", request, { wait: 2 });
    if (job.error) throw new Problem(job.error);
    location.assign(`jobs/${job.id}`);
  }
  function culpritOf({ status, code, option, errors }) {
    if (status !== 422) return null;
    const byCode = Object.keys(CODES_BY_FIELD).find((name) => CODES_BY_FIELD[name].includes(code));
    const names = [errors[0]?.pointer.split("/")[1], option, byCode];
    return files[1].askFor(option) ?? names.map((name) => fields[name]).find((one) => one && !one.hidden);
  }
  const more = h("details", {}, h("summary", {}, "More options"), method, against, reference, weight);
  const options = { label: "Explain", submit, culpritOf, kind: "narrow" };
  return form(options, model, files[0], dataset, files[1], Object.values(files[1].options), target, more);
}

export async function startPage() {
  const about = "A report says how good the model is, what drives it and what to check.";
  show("Explain a model", h("p", {}, about), await startForm());
}
