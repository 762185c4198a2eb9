// Starting a job. The form's values are kept in the browser's history, so that Back finds them.
import { Problem, get, post } from "./api.js";
import { blame, field, form, h, put, setOptions, show } from "./elements.js";
import { readAll } from "./inputs.js";
import { loadSchemas, parameterFields } from "./parameters.js";
import { RULE_PARTS, ruleFields, stated } from "./rule.js";
import { fileChoice, readingNotes, uploadChoice } from "./upload.js";
import * as words from "./words.js";

const COLUMN_ROLES = {
  target: ["Target", "The column of true values."],
  weight: ["Weight", "The column of the rows' weights, such as an exposure."],
  offset: ["Offset", "A column that is added on the link scale."],
  predictions: ["Your own predictions", "A column that the model must reproduce."],
};
// The field that settles a refusal with each code, if the refusal does not name one.
const CODES_BY_FIELD = {
  weight: ["invalid_weights"],
  against: ["incomparable_models"],
  target: ["target_required", "invalid_target", "unknown_labels"],
  method: ["unsupported_method", "invalid_params", "metric_required"],
  dataset: ["missing_column", "column_mismatch", "ambiguous_column", "ambiguous_table", "invalid_data", "prediction_failed"],
  model: ["unsupported_model", "unreadable_model", "incompatible_version", "prediction_mismatch"],
};

// What the form begins with: its own earlier values, a job to run again, or the address.
async function firstRequest() {
  const asked = Object.fromEntries(new URLSearchParams(location.search));
  if (history.state || !asked.job) return history.state ?? { model: asked.model, dataset: asked.dataset };
  const job = await get(`jobs/${encodeURIComponent(asked.job)}`);
  const params = Object.entries(job.params).filter(([name]) => !RULE_PARTS.includes(name));
  return { ...job, model: asked.model ?? job.model, params: Object.fromEntries(params), decision: { ...stated(job.decision), ...stated(job.params) } };
}

export async function startForm() {
  const first = await firstRequest();
  const [model, dataset, against, reference] = await Promise.all([
    uploadChoice("models", "Model", first.model, "Choose a model"),
    uploadChoice("datasets", "Table", first.dataset, "Choose a table"),
    uploadChoice("models", "Model to compare with", first.against, "Choose a model"),
    uploadChoice("datasets", "Reference table", first.reference, "None"),
  ]);
  const columns = Object.fromEntries(Object.entries(COLUMN_ROLES).map(([role, [label, hint]]) => [role, field(label, h("select"), hint)]));
  const choices = Object.keys(words.methods).map((name) => [name, words.methodName(name)]);
  const method = field("Method", setOptions(h("select"), choices, first.method ?? "report"));
  const fields = { model, dataset, ...columns, method, against, reference };
  const notes = h("div"), rulePlace = h("div"), paramsPlace = h("div");
  const { target, ...otherColumns } = columns;
  const more = h("details", { open: Boolean(first.method && first.method !== "report") });
  put(more, h("summary", {}, "More options"), method, against, reference, Object.values(otherColumns), paramsPlace);
  reference.hint.textContent = "Earlier rows, such as those of training.";
  let rule = null, params = null;
  // These outlast the fields, which are made again for each table, model and method.
  let keptRule = first.decision, keptParams = first.params ?? {};
  const keptColumns = Object.fromEntries(Object.keys(columns).map((role) => [role, first[role] ?? undefined]));

  const names = () => dataset.chosen()?.columns.map((column) => column.name) ?? [];

  async function drawParams() {
    if (!more.open) return;
    await loadSchemas();
    const info = model.chosen()?.info, metrics = Object.keys(words.metrics).filter((name) => words.isForClasses(name) === Boolean(info?.classes));
    const offered = { features: info?.features ?? names(), columns: names(), classes: info?.classes, metrics };
    params = parameterFields(method.control.value, offered, keptParams);
    put(paramsPlace, Object.values(params));
  }
  function draw() {
    const chosen = model.chosen(), others = names().filter((name) => !chosen?.info?.features?.includes(name));
    for (const [role, { control }] of Object.entries(columns)) {
      // A model of several targets has a list, which is offered as one more choice.
      const kept = keptColumns[role], all = Array.isArray(kept) ? [...names(), kept] : names();
      const options = all.map((one) => [[one].flat().join(", "), [one].flat().join(", ")]);
      const guess = role === "target" && others.length === 1 ? others[0] : "";
      const wanted = [kept ?? guess].flat().join(", "), isThere = !wanted || options.some(([value]) => value === wanted);
      setOptions(control, [["", names().length ? "None" : "Choose a table first"], ...options], isThere ? wanted : guess);
    }
    const { purpose, roles, needed } = words.methods[method.control.value];
    method.hint.textContent = purpose;
    for (const role of ["against", "reference"]) fields[role].hidden = !roles.includes(role);
    against.control.options[0].text = needed.includes("against") ? "Choose a model" : "None";
    rule = chosen?.info ? ruleFields(chosen, names(), keptRule ?? chosen.decision) : null;
    put(rulePlace, rule);
    put(notes, dataset.chosen() && readingNotes(dataset.chosen()));
    return drawParams();
  }
  function request() {
    const given = Object.entries(fields).filter(([, one]) => !one.hidden && one.control.value);
    const made = Object.fromEntries(given.map(([name, one]) => [name, one.control.value]));
    for (const [role, kept] of Object.entries(keptColumns)) if (Array.isArray(kept) && made[role]) made[role] = kept;
    return { ...made, params: keptParams, decision: keptRule };
  }
  function keep() {
    if (params) keptParams = readAll(params);
    if (rule && JSON.stringify(stated(rule.read())) !== JSON.stringify(stated(keptRule ?? model.chosen()?.decision))) keptRule = rule.read();
    history.replaceState(request(), "");
  }
  const files = [["models", "Or upload a model's file", model], ["datasets", "Or upload a table: CSV, Excel, Parquet or JSON", dataset]].map(([kind, label, choice]) => {
    const file = fileChoice(kind, label, (record) => {
      choice.offer(record);
      choice.complain();
      changed(choice);
    });
    choice.control.onchange = () => {
      file.forget();
      changed(choice);
    };
    return file;
  });
  function changed(choice) {
    if (choice === model) keptRule = undefined;
    if (choice === method) keptParams = {};
    params = null;
    draw();
  }
  method.control.onchange = () => changed(method);
  for (const [role, { control }] of Object.entries(columns)) {
    control.onchange = () => {
      keptColumns[role] = control.value;
    };
  }
  more.ontoggle = () => params ?? drawParams();

  async function submit() {
    // A file that is chosen during the wait is waited for too.
    for (let waited = []; files.some((file, i) => file.pending !== waited[i]); await Promise.all(waited)) {
      waited = files.map((file) => file.pending);
    }
    const empty = words.methods[method.control.value].needed.map((role) => fields[role]).filter((one) => !one.control.value);
    for (const one of empty.reverse()) blame(one, `${one.control.options[0].text}.`);
    if (empty.length) return;
    keep();
    // The wait lets a job that fails at once be mended here.
    const job = await post("jobs", request(), { wait: 2 });
    if (job.error) throw new Problem(job.error);
    location.assign(`jobs/${job.id}`);
  }
  function culpritOf({ status, code, option, errors }) {
    if (status !== 422) return null;
    if (code === "unknown_labels") files[0].askFor("classes");
    const byCode = Object.keys(CODES_BY_FIELD).find((name) => CODES_BY_FIELD[name].includes(code));
    const all = { ...params, ...rule?.fields, ...fields }, pointer = errors[0]?.pointer.split("/") ?? [];
    return files[1].askFor(option) ?? [pointer[2], pointer[1], option, byCode].map((name) => all[name]).find((one) => one && !one.hidden);
  }
  await draw();
  const made = form({ label: "Explain", submit, culpritOf, kind: "narrow" }, model, files[0], dataset, files[1], notes, target, rulePlace, more);
  made.addEventListener("change", () => {
    try {
      keep();
    } catch (problem) {
      problem.culprit.complain(problem.message);
    }
  });
  return made;
}

export async function startPage() {
  const about = "A report says how good the model is, what drives it and what to check.";
  show("Explain a model", h("p", {}, about), await startForm());
}
