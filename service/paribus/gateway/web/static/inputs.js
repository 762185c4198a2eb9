// Fields whose values are JSON. Each has `write`, and `read`, which gives undefined if it is empty.
import { Problem } from "./api.js";
import { field, h, own, put, setOptions } from "./elements.js";

const asText = (value) => [value].flat().join(" × ");
const coded = (value) => JSON.stringify(value);

// A button has changed the value. The button may be gone, so the field takes the focus.
function rewrite(made, value) {
  made.write(value);
  made.control.focus();
  made.control.dispatchEvent(new Event("change", { bubbles: true }));
}

export function oneOf(label, values, hint, { none = "Default", text = asText } = {}) {
  const made = field(label, h("select"), hint);
  made.read = () => (made.control.value ? JSON.parse(made.control.value) : undefined);
  made.write = (value) => {
    const all = value == null || values.some((one) => coded(one) === coded(value)) ? values : [...values, value];
    const options = all.map((one) => [coded(one), one instanceof Object ? coded(one) : text(one)]);
    setOptions(made.control, [["", none], ...options], value == null ? "" : coded(value));
  };
  made.write();
  return made;
}

// With `joins`, up to that many of the chosen can be combined into one.
export function manyOf(label, values, hint, { text = asText, joins = 1 } = {}) {
  const made = oneOf(label, values, hint, { none: "Add one …", text }), chips = h("div", { class: "chips" });
  const { read: picked, write: reset } = made;
  let chosen = [];
  made.read = () => (chosen.length ? chosen : undefined);
  const chip = (next, attributes, ...content) =>
    h("button", { type: "button", onclick: () => rewrite(made, next), ...attributes }, content);
  made.write = (given) => {
    chosen = given == null ? [] : Array.isArray(given) ? given : [given];
    reset();
    const joined = chosen.slice(-2).flat();
    put(
      chips,
      chosen.map((one) => chip(chosen.filter((other) => other !== one), { "aria-label": `Remove ${text(one)}` }, own(text(one)), "\u00a0✕")),
      chosen.length > 1 && joined.length <= joins && chip([...chosen.slice(0, -2), joined], { class: "quiet" }, "Combine the last two"),
    );
  };
  made.control.onchange = () => {
    const one = picked();
    if (one !== undefined) made.write([...chosen.filter((other) => coded(other) !== coded(one)), one]);
  };
  made.control.after(chips);
  return made;
}

// A number, a word, or anything else as JSON.
export function typed(label, hint, { isNumber = false, placeholder } = {}) {
  const made = field(label, h("input", { autocomplete: "off", placeholder, inputmode: isNumber && "decimal" }), hint);
  made.write = (value) => {
    made.control.value = value == null ? "" : typeof value === "string" ? value : coded(value);
  };
  made.read = () => {
    const text = made.control.value.trim(), number = Number(text.replace(/^(-?0?),/, "$1."));
    if (!text) return undefined;
    if (Number.isFinite(number)) return number;
    if (!isNumber && !/^[[{"]|^(true|false|null)$/.test(text)) return text;
    try {
      return JSON.parse(text);
    } catch {
      const detail = isNumber ? "Type a number, such as 1.5." : "This is not valid JSON.";
      throw Object.assign(new Problem({ detail }), { culprit: made });
    }
  };
  return made;
}

export function written(label, hint) {
  const made = field(label, h("input", { autocomplete: "off" }), hint);
  made.read = () => made.control.value.trim() || undefined;
  made.write = (value) => {
    made.control.value = value ?? "";
  };
  return made;
}

// A list of objects. `fieldsOfOne` makes the fields of one more, by their keys.
export function entries(label, hint, fieldsOfOne) {
  const list = h("div"), adder = h("button", { type: "button", "aria-label": `Add one: ${label}` }, "Add one");
  const made = field(label, adder, hint);
  function add(given = {}) {
    const fields = fieldsOfOne();
    for (const [name, one] of Object.entries(fields)) one.write(given[name]);
    function onclick() {
      entry.remove();
      adder.focus();
      adder.dispatchEvent(new Event("change", { bubbles: true }));
    }
    const remover = h("button", { type: "button", class: "quiet", onclick }, "Remove this one");
    const entry = h("div", { class: "entry", role: "group", "aria-label": label }, Object.values(fields), remover);
    list.append(Object.assign(entry, { fields }));
    return Object.values(fields)[0];
  }
  adder.onclick = () => add().control.focus();
  adder.before(list);
  made.read = () => {
    const filled = [...list.children].map((entry) => readAll(entry.fields)).filter((one) => Object.keys(one).length);
    return filled.length ? filled : undefined;
  };
  made.write = (given) => {
    put(list);
    for (const one of given ?? []) add(one);
  };
  return made;
}

// An object, as entries of a key and a value. `word` is a text that may stand for all of it.
export function mapping(label, hint, keyField, valueField, word) {
  const made = entries(label, hint, () => ({ key: keyField(), value: valueField() })), { read, write } = made;
  const box = h("input", { type: "checkbox" });
  if (word) made.control.after(h("label", { class: "check" }, box, `Or use “${word}”`));
  made.read = () => {
    if (box.checked) return word;
    const pairs = read()?.map(({ key, value }) => [key ?? "", value ?? null]);
    return pairs && Object.fromEntries(pairs);
  };
  made.write = (given) => {
    box.checked = given === word && Boolean(word);
    write(given instanceof Object ? Object.entries(given).map(([key, value]) => ({ key, value })) : []);
  };
  return made;
}

export function readAll(fields) {
  const values = Object.entries(fields).map(([name, one]) => [name, one.read()]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}
