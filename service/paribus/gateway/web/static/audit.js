// The audit log. Its filters and its page are in the address.
import { address, call, get } from "./api.js";
import { actions, button, field, h, own, show } from "./elements.js";
import { save } from "./saving.js";
import * as words from "./words.js";

const PAGE_SIZE = 50;
const FILTERS = { actor: "search", action: "search", subject: "search", since: "date", before: "date" };
const SECTIONS = { job: "jobs", mdl: "models", ds: "datasets", dec: "decisions" };

const spelt = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null));

function detail([name, value]) {
  const isChange = value?.old !== undefined && value.new !== undefined;
  const text = isChange && value.old !== null ? `${spelt(value.old)} → ${spelt(value.new)}` : spelt(isChange ? value.new : value);
  return value !== null && [h("dt", {}, words.inWords(name)), h("dd", {}, own(text))];
}

function entry({ id, at, actor, action, subject, details, hash }) {
  const section = SECTIONS[/^([a-z]+)_[0-9a-f]{24}$/.exec(subject)?.[1]];
  const isGone = /\.(deleted|expired)$/.test(action);
  const title = [h("b", {}, words.inWords(action.replace(".", " "))), " by ", own(actor)];
  const about = [words.time(at), " · ", own(section ? words.shortId({ id: subject }) : subject)];
  const all = Object.entries({ entry: id, action, subject, ...details, hash });
  return h("li", {}, h("details", {},
    h("summary", {}, title, h("small", {}, about)),
    h("dl", { class: "facts" }, all.map(detail)),
    actions(
      button("All its entries", address("audit", { subject })),
      section && !isGone && button("Open it", `${section}/${subject}`),
    ),
  ));
}

// A link would not carry the key.
function exportButton(label, format, query) {
  async function onclick() {
    const file = await (await call(address("audit/export", { ...query, format }))).blob();
    save(file, `audit.${format}`);
  }
  return h("button", { onclick }, label);
}

export async function auditPage() {
  const asked = Object.fromEntries(new URLSearchParams(location.search));
  const query = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, asked[name]]));
  const { items, next_cursor: cursor } = await get("audit", { ...query, cursor: asked.cursor, limit: PAGE_SIZE });
  const filters = Object.entries(FILTERS).map(([name, type]) => {
    const placeholder = name === "action" ? "job.deleted" : null;
    return field(words.inWords(name), h("input", { name, type, placeholder, value: asked[name], autocomplete: "off" }));
  });
  const newest = asked.cursor && button("Newest", address("audit", query));
  show(
    "Audit log",
    actions(exportButton("Export JSON lines", "jsonl", query), exportButton("Export CSV", "csv", query)),
    h("form", { class: "fields filters", action: "audit", role: "search" }, filters, h("button", {}, "Filter")),
    items.length ? h("ul", { class: "entries" }, items.map(entry)) : h("p", {}, "No entries match."),
    h("nav", { "aria-label": "Pages" }, actions(newest, cursor && button("Older", address("audit", { ...query, cursor })))),
  );
}
