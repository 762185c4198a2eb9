// The lists of jobs, models and datasets. Their filters and their page are in the address.
import { address, get, poll } from "./api.js";
import { actions, button, field, h, own, put, setOptions, show } from "./elements.js";
import { startForm } from "./start.js";
import * as words from "./words.js";

const PAGE_SIZE = 25;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const asked = Object.fromEntries(new URLSearchParams(location.search));

function textFilter(label, name, type = "search") {
  return field(label, h("input", { name, type, value: asked[name], autocomplete: "off" }));
}

function choiceFilter(label, name, choices, asText) {
  const options = [["", "Any"], ...choices.map((choice) => [choice, asText(choice)])];
  return field(label, setOptions(h("select", { name }), options, asked[name]));
}

// A record's entry stays in the page while it changes, and so keeps the focus.
function update(list, records, entry) {
  const ids = new Set(records.map((record) => record.id));
  for (const item of [...list.children]) if (!ids.has(item.id)) item.remove();
  records.forEach((record, place) => {
    const item = document.getElementById(record.id) ?? entry(record);
    if (list.children[place] !== item) list.insertBefore(item, list.children[place] ?? null);
    item.refresh?.(record);
  });
}

async function listPage(kind, filters, entry) {
  const query = Object.fromEntries(filters.map(({ control }) => [control.name, control.value]));
  // A day starts at the reader's own midnight, as the listed times do.
  const days = ["since", "before"].filter((name) => query[name]).map((name) => [name, new Date(`${query[name]}T00:00`).toISOString()]);
  const read = () => get(kind, { ...query, ...Object.fromEntries(days), cursor: asked.cursor, limit: PAGE_SIZE });
  const first = await read(), isWhole = !asked.cursor && !Object.values(query).some(Boolean);
  if (kind === "jobs" && isWhole && !first.items.length) {
    const welcome = "There are no jobs yet. Choose a model and a table to get its report.";
    return show("Explain your first model", h("p", {}, welcome), await startForm());
  }
  const list = h("ul", { class: "records" }), older = button("Older", "");
  const none = h("p", {}, isWhole ? `There are no ${kind} yet.` : `No ${kind} match.`);
  const draw = ({ items, next_cursor: cursor }) => {
    update(list, items, entry);
    none.hidden = items.length > 0;
    older.hidden = !cursor;
    older.href = address(kind, { ...query, cursor });
  };
  show(
    words.inWords(kind),
    actions(button("Explain a model", "new", "primary")),
    h("form", { class: "fields filters", action: kind, role: "search" }, filters, h("button", {}, "Filter")),
    list,
    none,
    h("nav", { "aria-label": "Pages" }, actions(asked.cursor && button("Newest", address(kind, query)), older)),
  );
  draw(first);
  await poll(async () => draw(await read()));
}

function entryOf(kind, record, title, details, ...rest) {
  const small = [words.time(record.created_at), details.filter(Boolean).map((it) => [" · ", own(it)])];
  const link = h("a", { href: `${kind}/${record.id}` }, h("b", {}, title), h("small", {}, small));
  return h("li", { id: record.id }, link, rest);
}

export function progressBar({ status, progress: { done, total } }) {
  return status === "running" && total > 0 && h("progress", { max: total, value: done, "aria-label": "Progress" });
}

function jobEntry(job) {
  const features = job.params.features?.map((one) => [one].flat().join(" × "));
  const details = [
    job.target && `target ${words.shortList([job.target].flat())}`,
    features && words.shortList(features),
    words.labels(job),
    words.shortId(job),
  ];
  const state = h("div"), why = h("small", { class: "why" });
  const entry = entryOf("jobs", job, words.jobTitle(job), details, state, why);
  entry.refresh = (now) => {
    const place = now.waiting?.position ? `, number ${now.waiting.position}` : "";
    state.className = `state ${now.status}`;
    put(state, words.inWords(now.status) + place, progressBar(now));
    const text = now.error ? words.problemText(now.error) : now.waiting?.reason === "turn" ? "" : words.waitingText(now.waiting);
    if (why.textContent !== text) why.textContent = text;
  };
  return entry;
}

export function jobsPage() {
  const filters = [
    textFilter("Search", "search"),
    ...["model", "dataset"].filter((role) => asked[role]).map((role) => textFilter(words.inWords(role), role)),
    choiceFilter("Method", "method", Object.keys(words.methods), words.methodName),
    choiceFilter("Status", "status", STATUSES, words.inWords),
    textFilter("From", "since", "date"),
    textFilter("Before", "before", "date"),
  ];
  return listPage("jobs", filters, jobEntry);
}

export const modelsPage = () =>
  listPage("models", [textFilter("Search", "search")], (model) => {
    const state = h("div"), details = [model.info?.estimator ?? model.format, words.labels(model)];
    const entry = entryOf("models", model, own(words.uploadName(model)), details, state);
    entry.refresh = ({ status }) =>
      Object.assign(state, { className: `state ${status}`, textContent: words.inWords(status) });
    return entry;
  });

export const datasetsPage = () =>
  listPage("datasets", [textFilter("Search", "search")], (dataset) => {
    const shape = `${words.counted(dataset.n_rows, "row")}, ${words.counted(dataset.columns.length, "column")}`;
    return entryOf("datasets", dataset, own(words.uploadName(dataset)), [shape, words.labels(dataset)]);
  });
