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
  async function upload([file]) {
    const name = file.name.replace(/\.[^.]*$/, "").replace(/:|^(mdl|ds|job)_/g, "$1-").slice(0, 200);
    made.hint.textContent = `Reading ${file.name} …`;
    try {
      const record = await post(address(kind, { name }), file, { wait: 60 });
      if (record.error) throw new Problem(record.error);
      choice.offer(record);
      choice.complain();
      afterwards();
    } catch (problem) {
      made.complain(problem.message);
      return false;
    } finally {
      made.hint.textContent = "";
    }
    return true;
  }
  made.control.onchange = ({ target: { files } }) => (made.pending = files.length ? upload(files) : null);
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
    return names.map((name) => fields[name]).find((one) => one && !one.hidden);
  }
  const more = h("details", {}, h("summary", {}, "More options"), method, against, reference, weight);
  const options = { label: "Explain", submit, culpritOf, kind: "narrow" };
  return form(options, model, files[0], dataset, files[1], target, more);
}

export async function startPage() {
  const about = "A report says how good the model is, what drives it and what to check.";
  show("Explain a model", h("p", {}, about), await startForm());
}
