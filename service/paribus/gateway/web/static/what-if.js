// One row, picked from a table or edited, with its prediction and its waterfall.
import { get, post } from "./api.js";
import { blame, field, form, h, own, put, setOptions, table } from "./elements.js";
import { uploadChoice } from "./start.js";
import * as words from "./words.js";

const MOST_ROWS = 200, MOST_STEPS = 12;
// A number would lose these leading zeros or last digits.
const CODE = /^(0\d+|\d{16,})$/;

function cellField(column, rows) {
  const isNumber = ["integer", "number"].includes(column.type);
  const made = field(own(column.name), h("input", { autocomplete: "off", placeholder: "no value" }));
  const seen = [...new Set(rows.map((row) => row[column.name]))].filter((value) => value !== null);
  if (!isNumber) {
    made.append(h("datalist", { id: `${made.control.id}-list` }, seen.map((value) => h("option", { value: String(value) }))));
    made.control.setAttribute("list", made.lastChild.id);
  }
  // An input drops line breaks, so a cell that was not edited is sent as it came.
  let picked = null, pickedText = "";
  made.fill = (value) => {
    picked = value;
    made.control.value = value ?? "";
    pickedText = made.control.value;
  };
  // This gives undefined for a text that a column of numbers cannot hold.
  made.read = () => {
    const text = made.control.value;
    if (text === pickedText) return picked;
    if (!text.trim()) return null;
    const known = seen.find((value) => String(value) === text);
    if (known !== undefined) return known;
    if (!isNumber || CODE.test(text)) return text;
    return Number.isFinite(Number(text)) ? Number(text) : undefined;
  };
  return Object.assign(made, { column });
}

function waterfall(result, attribution) {
  const { base, values: [values], predictions: [prediction], errors } = attribution;
  const all = result.features.map((name, j) => ({
    label: [own(name), " = ", own(result.data[0][j] ?? "no value")],
    change: values[j],
    error: errors?.[0][j],
  }));
  const steps = all.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  if (steps.length > MOST_STEPS + 1) {
    const rest = steps.splice(MOST_STEPS);
    steps.push({ label: `${rest.length} other features`, change: rest.reduce((sum, one) => sum + one.change, 0) });
  }
  const stops = [base];
  for (const one of steps) stops.push(stops.at(-1) + one.change);
  const low = Math.min(...stops), span = Math.max(...stops) - low || 1;
  const decimals = Math.min(12, Math.max(0, 2 - Math.floor(Math.log10(span))));
  const text = (value, signDisplay) =>
    value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay });
  function bar(from, to, kind) {
    const made = h("i", { class: kind });
    made.style.marginLeft = `${(98 * (Math.min(from, to) - low)) / span}%`;
    made.style.width = `${(98 * Math.abs(to - from)) / span}%`;
    return made;
  }
  const rows = steps.map(({ label, change, error }, i) => [
    label,
    text(change, "exceptZero") + (error ? ` ± ${text(1.96 * error)}` : ""),
    bar(stops[i], stops[i + 1], change > 0 ? "up" : "down"),
  ]);
  const ends = [["The table's mean", base], ["This row", prediction]];
  const [start, end] = ends.map(([label, value]) => [h("b", {}, label), h("b", {}, text(value)), bar(value, value)]);
  const scale = { raw: "Raw score", probability: "Probability", prediction: "Prediction" }[result.scale];
  return table("Waterfall", ["Feature", scale, "From the mean to this row"], [start, ...rows, end], "waterfall");
}

function explanation(result, natural) {
  const outputs = natural.attributions, place = h("div");
  const name = ({ output }) => (output === null ? "" : [" of ", own(output)]);
  function draw(i) {
    const what = { raw: "Raw score", probability: "Probability", prediction: "Prediction" }[natural.scale];
    const notes = [
      "Each feature's Shapley value: how far it moves this row from the mean of the table.",
      result.scale === "raw" && "They add up on the model's raw scale, such as log-odds.",
      !result.exact && "They are sampled, and ± gives their 95% intervals.",
      ...result.warnings.map((warning) => warning.message),
    ];
    put(
      place,
      h("p", { class: "prediction" }, what, name(outputs[i]), `: ${words.number(outputs[i].predictions[0])}`),
      waterfall(result, result.attributions[i]),
      h("p", {}, notes.filter(Boolean).join(" ")),
    );
  }
  const predictions = outputs.map((one) => one.predictions[0]), likeliest = predictions.indexOf(Math.max(...predictions));
  const select = setOptions(h("select"), outputs.map((one, i) => [`${i}`, `${one.output}`]), `${likeliest}`);
  select.onchange = () => draw(Number(select.value));
  draw(likeliest);
  return [outputs.length > 1 && h("div", { class: "narrow" }, field("Output", select)), place];
}

export async function whatIf(model, place) {
  const { features, n_features: nFeatures, abilities } = model.info;
  const [job] = (await get("jobs", { model: model.id, status: "succeeded", limit: 1 })).items;
  const dataset = await uploadChoice("datasets", "Table", job?.dataset, "Choose a table");
  const position = field("Row", h("input", { type: "number", min: 1, value: 1 }));
  const target = field("Its column that is no feature", h("select"));
  const inputs = h("div", { class: "fields" }), answer = h("div", { "aria-live": "polite" });
  let rows = [], cells = [];

  function layOut() {
    const columns = dataset.chosen()?.columns ?? [];
    const named = columns.filter((column) => features?.includes(column.name));
    // Names that differ in case or padding are the service's to match, so then all are sent.
    const taken = named.length === nFeatures ? named : columns.filter((one) => one.name !== target.control.value);
    cells = taken.map((column) => cellField(column, rows));
    put(inputs, cells);
    pick();
  }
  function pick() {
    const row = rows[position.control.value - 1];
    position.complain(row || !rows.length ? "" : `Choose a row from 1 to ${rows.length}.`);
    for (const cell of row ? cells : []) {
      cell.fill(row[cell.column.name]);
      cell.complain();
    }
    put(answer);
  }
  async function load() {
    const chosen = dataset.chosen();
    rows = chosen ? (await get(`datasets/${chosen.id}/rows`, { limit: MOST_ROWS })).rows : [];
    const names = chosen?.columns.map((column) => [column.name, column.name]) ?? [];
    target.hidden = Boolean(features) || names.length <= nFeatures;
    setOptions(target.control, target.hidden ? [] : names, job?.target ?? names.at(-1)?.[0]);
    layOut();
  }
  async function submit() {
    put(answer);
    if (!dataset.chosen()) return blame(dataset, "Choose a table.");
    const wrong = cells.filter((cell) => cell.read() === undefined);
    for (const cell of wrong.reverse()) blame(cell, "Type a number, such as 1.5.");
    if (wrong.length) return;
    const row = Object.fromEntries(cells.map((cell) => [cell.column.name, cell.read()]));
    const request = { model: model.id, reference: dataset.chosen().id, rows: [row], target: target.control.value || null };
    const result = await post("explanations", request);
    const response = model.info.classes ? abilities.includes("probability") && "probability" : "prediction";
    // Only its prediction is read, so one row of background is enough.
    const params = { response, background_rows: 1 };
    const natural = result.scale === "raw" && response ? await post("explanations", { ...request, params }) : result;
    put(answer, explanation(result, natural));
  }
  const culpritOf = ({ status, columns, option }) => {
    const cell = cells.find((one) => one.column.name === columns[0]);
    return status === 422 && (option === "reference" || option === "encoding" ? dataset : cell ?? dataset);
  };

  dataset.control.onchange = load;
  target.control.onchange = layOut;
  position.control.oninput = pick;
  const about = "Pick one of a table's first rows, and change any of its values. Nothing is stored.";
  const source = h("div", { class: "fields" }, dataset, position, target);
  const editor = form({ label: "Explain this row", submit, culpritOf }, source, inputs);
  await load();
  put(place, h("p", {}, about), editor, answer);
}
