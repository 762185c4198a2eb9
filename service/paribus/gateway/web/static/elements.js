// Building pages. Text enters them only as text nodes and attributes, never as markup.
import { Problem } from "./api.js";

let nextId = 0;

function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...present(children));
  return made;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const put = (parent, ...children) => parent.replaceChildren(...present(children));

export const button = (text, href, kind = "") => h("a", { href, class: `button ${kind}` }, text);

export const actions = (...children) => h("div", { class: "actions" }, children);

// A user's own text, which may run from right to left. It breaks after underscores first.
export const own = (text) =>
  h("bdi", {}, String(text).split(/(?<=_)/).map((part, i) => [i > 0 && h("wbr"), part]));

export function show(title, ...children) {
  const heading = h("h1", {}, title);
  document.title = `${heading.textContent} · Paribus`;
  put(document.getElementById("page"), heading, children);
}

export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value);
  return h("dl", { class: "facts" }, known.map(([name, it]) => [h("dt", {}, name), h("dd", {}, it)]));
}

export const row = ([first, ...rest]) =>
  h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell)));

// It takes the focus, so that a keyboard can scroll it.
export function table(label, header, rows, kind = "words") {
  const head = h("thead", {}, h("tr", {}, header.map((name) => h("th", { scope: "col" }, name))));
  const frame = { class: `table ${kind}`, tabindex: 0, role: "group", "aria-label": label };
  return h("div", frame, h("table", {}, head, h("tbody", {}, rows.map(row))));
}

export function setOptions(select, options, chosen = select.value) {
  put(select, options.map(([value, text]) => h("option", { value }, text)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
  return select;
}

// A labelled control, with places for a hint and for an error.
export function field(label, control, hintText = "") {
  const id = `field-${nextId++}`;
  control.id = id;
  const hint = h("p", { class: "hint", id: `${id}-hint`, "aria-live": "polite" }, hintText);
  const error = h("p", { class: "error", id: `${id}-error`, "aria-live": "assertive" });
  control.setAttribute("aria-describedby", `${error.id} ${hint.id}`);
  const made = h("div", { class: "field" }, h("label", { for: id }, label), control, error, hint);
  const complain = (text = "") => {
    error.textContent = text;
    control.setAttribute("aria-invalid", Boolean(text));
  };
  control.addEventListener("input", () => complain());
  return Object.assign(made, { control, hint, complain });
}

export function blame(culprit, text) {
  culprit.complain(text);
  culprit.closest("details")?.setAttribute("open", "");
  culprit.control.focus();
}

// A form that is sent once at a time. `culpritOf` finds the field that a refusal is about.
export function form({ label, submit, culpritOf = () => null, kind = "" }, ...children) {
  const send = h("button", { class: "primary" }, label), error = h("p", { class: "error", role: "alert" });
  const made = h("form", { class: kind, novalidate: true }, children, actions(send), error);
  made.refuse = (problem) => {
    if (!(problem instanceof Problem) || problem.status === 401) throw problem;
    const culprit = problem.culprit ?? culpritOf(problem);
    if (culprit) blame(culprit, problem.message);
    else error.textContent = problem.message;
  };
  made.onsubmit = async (event) => {
    event.preventDefault();
    if (send.ariaDisabled === "true") return;
    send.ariaDisabled = "true";
    error.textContent = "";
    for (const one of made.querySelectorAll(".field:not(.lasting *)")) one.complain();
    try {
      await submit();
    } catch (problem) {
      made.refuse(problem);
    } finally {
      send.ariaDisabled = null;
    }
  };
  return made;
}
