// Fields whose values are JSON. Each has `write`, and `read`, which gives undefined if it is empty.
import { Problem } from "./api.js";
import { field, h, own, put, setOptions } from "./elements.js";

const asText = (value) => [value].flat().join(" × ");
const coded = (value) => JSON.stringify(value);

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

export function manyOf(label, values, hint, { text = asText } = {}) {
  const made = oneOf(label, values, hint, { none: "Add one …", text }), chips = h("div", { class: "chips" });
  const { read: picked, write: reset } = made;
  let chosen = [];
  made.read = () => (chosen.length ? chosen : undefined);
  made.write = (given) => {
    chosen = given ?? [];
    reset();
    put(chips, chosen.map((one) => {
      const onclick = () => {
        made.write(chosen.filter((other) => other !== one));
        made.control.focus();
        made.control.dispatchEvent(new Event("change", { bubbles: true }));
      };
      return h("button", { type: "button", onclick, "aria-label": `Remove ${text(one)}` }, own(text(one)), "\u00a0✕");
    }));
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

export function readAll(fields) {
  const entries = Object.entries(fields).map(([name, one]) => [name, one.read()]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
