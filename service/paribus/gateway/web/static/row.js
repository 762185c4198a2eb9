// One row's page. The address holds the model, the table and the row.
import { Problem, address, get, post } from "./api.js";
import { actions, blame, button, field, form, h, own, put, setOptions, show } from "./elements.js";
import { answerFor, changesFor } from "./row-answer.js";
import { ruleInWords } from "./rule.js";
import { uploadChoice } from "./upload.js";
import * as words from "./words.js";

// The levels that are offered come from this many rows.
const SAMPLED_ROWS = 200;
// People count rows from 1, and results from 0.
const FIRST_NUMBERS = [1, 0];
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

export async function rowPage() {
  const asked = Object.fromEntries(new URLSearchParams(location.search));
  const model = await get(`models/${encodeURIComponent(asked.model)}`);
  if (!model.info) throw new Problem({ detail: "This model is not ready to explain rows." });
  const { features, n_features: nFeatures } = model.info;
  const [job] = (await get("jobs", { model: model.id, status: "succeeded", limit: 1 })).items;
  const dataset = await uploadChoice("datasets", "Table", asked.dataset ?? job?.dataset, "Choose a table");
  const by = field("Find the row by", h("select"));
  const position = field("Row", h("input", { value: asked.row ?? 1, autocomplete: "off" }));
  const target = field("Its column that is no feature", h("select"));
  const inputs = h("div", { class: "fields" }), answer = h("div", { "aria-live": "polite" });
  let sample = [], cells = [], picked = null, picking = null;
  // Every change of the form counts up, so that a reply to an earlier state is dropped.
  let nChanges = 0, nPicks = 0;

  function outdate() {
    nChanges += 1;
    put(answer);
  }
  async function find(chosen, text) {
    const first = FIRST_NUMBERS[by.control.selectedIndex], column = first === undefined && by.control.value;
    const offset = Number(text || Number.NaN) - first;
    if (!column && !(Number.isInteger(offset) && offset >= 0 && offset < chosen.n_rows)) {
      return { fault: `Choose a row from ${first} to ${(chosen.n_rows - 1 + first).toLocaleString("en")}.` };
    }
    if (!text) return { fault: "Type the row's value." };
    const query = column ? { column, value: text, limit: 2 } : { offset, limit: 1 };
    const { rows, positions } = await get(`datasets/${chosen.id}/rows`, query);
    if (rows.length === 1) return { row: rows[0], number: positions[0] + 1 };
    return { fault: rows.length ? "Several rows have that value. Find it by its number." : "No row has that value." };
  }
  async function pick() {
    const chosen = dataset.chosen(), text = position.control.value.trim(), turn = ++nPicks;
    outdate();
    picked = null;
    inputs.hidden = true;
    if (!chosen) return;
    const found = await find(chosen, text);
    if (turn !== nPicks) return;
    position.complain(found.fault);
    position.fault = found.fault;
    if (found.fault) return;
    picked = found.row;
    for (const cell of cells) {
      cell.fill(picked[cell.column.name]);
      cell.complain();
    }
    inputs.hidden = false;
    history.replaceState(null, "", address("row", { model: model.id, dataset: chosen.id, row: found.number }));
  }
  function layOut() {
    const columns = dataset.chosen()?.columns ?? [];
    const named = columns.filter((column) => features?.includes(column.name));
    // Names that differ in case or padding are the service's to match, so then all are sent.
    const taken = named.length === nFeatures ? named : columns.filter((one) => one.name !== target.control.value);
    cells = taken.map((column) => cellField(column, sample));
    put(inputs, cells);
    return pick();
  }
  async function load() {
    const chosen = dataset.chosen();
    outdate();
    const rows = chosen ? (await get(`datasets/${chosen.id}/rows`, { limit: SAMPLED_ROWS })).rows : [];
    if (chosen !== dataset.chosen()) return;
    sample = rows;
    const names = chosen?.columns.map((column) => [column.name, column.name]) ?? [];
    target.hidden = Boolean(features) || names.length <= nFeatures;
    setOptions(target.control, target.hidden ? [] : names, job?.target ?? names.at(-1)?.[0]);
    setOptions(by.control, [["", "Its number"], [" ", "Its number in a result, from 0"], ...names]);
    await layOut();
  }
  async function explain() {
    await picking;
    if (!dataset.chosen()) return blame(dataset, "Choose a table.");
    if (!picked) return blame(position, position.fault);
    const wrong = cells.filter((cell) => cell.read() === undefined);
    for (const cell of wrong.reverse()) blame(cell, "Type a number, such as 1.5.");
    if (wrong.length) return;
    outdate();
    const state = nChanges, names = cells.map((cell) => cell.column.name);
    const row = Object.fromEntries(cells.map((cell) => [cell.column.name, cell.read()]));
    const edits = names.filter((name) => row[name] !== picked[name]).map((name) => [name, picked[name], row[name]]);
    const rows = edits.length ? [row, Object.fromEntries(names.map((name) => [name, picked[name]]))] : [row];
    const request = { model: model.id, reference: dataset.chosen().id, target: target.control.value || null };
    const ask = (more) => post("explanations", { ...request, rows, ...more });
    const changes = h("div", {}, h("p", {}, "Looking for what would have to change …"));
    const shown = await answerFor(model, ask, edits, changes).catch((problem) => {
      if (state === nChanges) throw problem;
    });
    if (state !== nChanges) return;
    put(answer, shown);
    changesFor(model, (more) => ask({ ...more, rows: [row] })).then((found) => put(changes, found));
  }
  // A press while an earlier reply is late asks again, so the form does not wait for the reply.
  function submit() {
    explain().catch(editor.refuse);
  }
  const culpritOf = ({ status, columns, option }) => {
    const cell = cells.find((one) => one.column.name === columns[0]);
    return status === 422 && (option === "reference" || option === "encoding" ? dataset : cell ?? dataset);
  };
  const follow = (step) => () => {
    picking = step();
  };

  dataset.control.onchange = follow(load);
  target.control.onchange = follow(layOut);
  position.control.oninput = by.control.onchange = follow(pick);
  inputs.oninput = outdate;
  const source = h("div", { class: "fields" }, dataset, by, position, target);
  const editor = form({ label: "Explain this row", submit, culpritOf }, source, inputs);
  await load();
  show(
    ["One row under ", own(words.uploadName(model))],
    h("p", {}, ruleInWords(model.decision), " Change any value to see what would happen. Nothing is stored."),
    actions(button("Its model", `models/${model.id}`), button("Change the rule", address("new", { model: model.id, dataset: dataset.control.value }))),
    editor,
    answer,
  );
  if (asked.row && picked) submit();
}
