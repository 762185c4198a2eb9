// Choosing an earlier upload, sending a file, and mending how a table is read.
import { Problem, address, get, send } from "./api.js";
import { field, h, own, put, setOptions } from "./elements.js";
import * as words from "./words.js";

const MOST_CHOICES = 200, MOST_TYPED_COLUMNS = 60;
const AS_FOUND = ["", "As found"];
const TYPES = ["integer", "number", "boolean", "text", "datetime"];
// Each option of an upload has a hint or its choices.
const OPTIONS = {
  datasets: {
    sheet: "The name of a workbook's sheet.",
    header_row: "Counted from 1, or 0 if there is none.",
    date_order: [AS_FOUND, ["day_first", "Day first"], ["month_first", "Month first"]],
    encoding: "Such as cp1250, cp1251, cp1252 or shift_jis.",
    decimal: [AS_FOUND, [".", "Point"], [",", "Comma"]],
    separator: "One character, or tab.",
    exact_levels: [["", "Mend to the model's"], ["true", "Keep as written"]],
  },
  models: {
    classes: "The labels that its codes 0, 1 and so on stand for, with commas between them.",
    features: "Its columns in order, with commas between them, if it was fitted without names.",
    missing_value: "Such as XGBoost's “missing”.",
  },
};
const LISTS = ["classes", "features"];
const SUMMARIES = { datasets: "Change how it is read", models: "Say what its file does not" };

// A choice among the newest uploads, and the one that the caller names.
export async function uploadChoice(kind, label, wanted, none) {
  const { items } = await get(kind, { limit: MOST_CHOICES });
  const named = wanted && (items.find((one) => one.id === wanted) ?? (await get(`${kind}/${encodeURIComponent(wanted)}`).catch(() => null)));
  const made = field(label, h("select"));
  made.offer = (upload) => {
    if (upload && !items.some((one) => one.id === upload.id)) items.unshift(upload);
    const options = items.map((one) => [one.id, words.uploadName(one)]);
    setOptions(made.control, [["", none], ...options], upload?.id ?? "");
  };
  made.chosen = () => items.find((one) => one.id === made.control.value);
  made.offer(named);
  return made;
}

function optionFields(kind, onchange) {
  const fields = Object.fromEntries(
    Object.entries(OPTIONS[kind]).map(([name, more]) => {
      // A method's parameters have a field "Features" too.
      const label = name === "features" ? "Names of its features" : words.labelOf(name);
      return [name, Array.isArray(more) ? field(label, setOptions(h("select"), more)) : field(label, h("input"), more)];
    }),
  );
  const types = new Map(), typeFields = h("div", { class: "fields" });
  const made = h("details", { onchange, hidden: true }, h("summary", {}, SUMMARIES[kind]), Object.values(fields), typeFields);
  made.fields = fields;
  made.clear = () => {
    for (const one of Object.values(fields)) one.control.value = "";
    types.clear();
    put(typeFields);
  };
  made.showColumns = (columns) => {
    if (typeFields.dataset.names === JSON.stringify(columns.map((one) => one.name)) && typeFields.children.length) return;
    typeFields.dataset.names = JSON.stringify(columns.map((one) => one.name));
    types.clear();
    put(typeFields, columns.slice(0, MOST_TYPED_COLUMNS).map(({ name, type }) => {
      const select = setOptions(h("select"), TYPES.map((one) => [one, words.inWords(one)]), type);
      select.onchange = () => types.set(name, select.value);
      return field(["Type of ", own(name)], select);
    }));
  };
  const read = (name, text) => (text && LISTS.includes(name) ? text.split(",").map((one) => one.trim()) : text);
  made.read = () => ({
    ...Object.fromEntries(Object.entries(fields).map(([name, one]) => [name, read(name, one.control.value)])),
    types: types.size && JSON.stringify(Object.fromEntries(types)),
  });
  return made;
}

// `onRecord` gets null when a sending begins, and then the record of the last file that was chosen.
export function fileChoice(kind, label, onRecord, name) {
  const picker = field(label, h("input", { type: "file" })), bar = h("progress", { "aria-label": "Upload" });
  const reading = optionFields(kind, start);
  const cancel = h("button", { type: "button", onclick: () => made.forget() }, "Cancel the upload");
  const sending = h("div", { class: "actions", hidden: true }, bar, cancel);
  // Its errors last until another file is chosen.
  const made = h("div", { class: "lasting" }, picker, sending, reading);
  let file = null, current = new AbortController();

  async function upload(signal) {
    const { max_upload_bytes: most } = await get("usage");
    if (file.size > most) {
      throw new Problem({ detail: `The file has ${words.size(file.size)}, and this service takes up to ${words.size(most)}.` });
    }
    const stem = file.name.replace(/\.[^.]*$/, "").replace(/:|^(mdl|ds|job)_/g, "$1-").slice(0, 200);
    const path = address(kind, { name: name ?? stem, ...reading.read() });
    const record = await send(path, file, { signal, onProgress: (share) => bar.setAttribute("value", share) });
    if (record.error) throw new Problem(record.error);
    return record;
  }
  async function follow({ signal }) {
    const outcome = await upload(signal).catch((problem) => problem);
    if (signal.aborted) return;
    sending.hidden = true;
    picker.hint.textContent = file.name;
    if (outcome instanceof Error) return (made.askFor(outcome.option) ?? picker).complain(outcome.message);
    if (outcome.columns) reading.showColumns(outcome.columns);
    onRecord(outcome);
  }
  function start() {
    current.abort();
    current = new AbortController();
    for (const one of made.querySelectorAll(".field")) one.complain();
    picker.hint.textContent = `Reading ${file.name} …`;
    bar.removeAttribute("value");
    sending.hidden = false;
    onRecord(null);
    made.pending = follow(current);
  }
  // This shows the field of the option that settles a refusal, if the file is still at hand.
  made.askFor = (option) => {
    const asked = reading.hidden ? null : reading.fields[option];
    if (asked) reading.open = true;
    return asked;
  };
  made.forget = () => {
    current.abort();
    sending.hidden = reading.hidden = true;
    picker.hint.textContent = "";
    for (const one of made.querySelectorAll(".field")) one.complain();
  };
  picker.classList.add("minor");
  picker.control.onchange = () => {
    if (!picker.control.files.length) return;
    [file] = picker.control.files;
    // A browser reports no change if a mended file is chosen under the name that the field holds.
    picker.control.value = "";
    reading.clear();
    reading.hidden = false;
    start();
  };
  return made;
}

// What a person must know about how a table was read.
export function readingNotes({ reading }) {
  const sheet = reading.sheet && h("p", { class: "hint" }, "It was read from the sheet ", own(reading.sheet), ".");
  return [sheet, reading.notes.map((note) => h("p", { class: "problem" }, words.plainly(note)))];
}
