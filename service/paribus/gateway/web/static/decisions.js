// The gate's stored decisions: their list, those on one model, and one decision's page.
import { address, call, get, notify } from "./api.js";
import { actions, button, facts, h, own, put, show, table } from "./elements.js";
import { save } from "./saving.js";
import * as words from "./words.js";

const AT_ONCE = 20;
const ROLES = { model: "Model", against: "Compared with", dataset: "Dataset", reference: "Reference" };

const subject = ({ model, uri }) => own(model ? words.uploadName(model) : uri);

// A waived warning must never look like a clean model.
export function outcome({ status, waived }) {
  const isClean = status === "passed" && !waived.length;
  const text = words.inWords(status) + (waived.length ? `, with ${words.counted(waived.length, "waived finding")}` : "");
  return h("span", { class: `state ${isClean ? "succeeded" : "failed"}` }, text);
}

async function listInto(place, filters, whenEmpty) {
  const rows = [], content = h("div");
  let cursor = "";
  const more = h("button", { onclick: load, hidden: true }, "Older decisions");
  async function load() {
    const page = await get("gate/decisions", { ...filters, limit: AT_ONCE, cursor });
    cursor = page.next_cursor;
    for (const one of page.items) {
      const when = words.time(one.decided_at, { dateStyle: "medium", timeStyle: "short" });
      rows.push([h("a", { href: `decisions/${one.id}` }, subject(one)), outcome(one), [own(one.actor), h("div", {}, when)]]);
    }
    put(content, rows.length ? table("Decisions", ["Model", "Outcome", "Asked by"], rows) : h("p", {}, whenEmpty));
    more.hidden = !cursor;
  }
  put(place, content, actions(more));
  await load();
}

// All the versions of the model's name are shown, since a rejected one explains the next.
export function decisionsOf(model, place) {
  const name = model.name ?? model.source?.registered_model ?? model.id;
  return listInto(place, { model: name }, "The gate has not been asked about this model.");
}

export async function decisionsPage() {
  const place = h("div"), model = new URLSearchParams(location.search).get("model");
  await listInto(place, { model }, "The gate has made no decision yet. Ask it with “paribus gate”.");
  show("Decisions of the gate", place);
}

// A plain link cannot carry the key, so the file is fetched and then saved.
function evidenceButton({ id }) {
  async function onclick() {
    notify("Packing the evidence …");
    save(await (await call(`gate/decisions/${id}/evidence`)).blob(), `${id}.zip`);
    notify("");
  }
  return h("button", { class: "primary", onclick }, "Download the evidence");
}

const json = (value) => h("pre", {}, stated(value).map(([name, part]) => `${name}: ${JSON.stringify(part)}\n`));
const stated = (fields) => Object.entries(fields ?? {}).filter(([, value]) => value !== null && value.length !== 0);

function checkSection(check, decision) {
  const line = (kind, label, one, remark) =>
    h("li", { class: kind }, h("b", {}, label), h("span", {}, h("code", {}, own(one.code)), ": ", own(one.message), remark));
  function waiver({ by, reason }) {
    const who = by === "request" ? decision.actor : `the subscription ${by}`;
    return h("div", {}, h("i", {}, own(`Waived by ${who}${reason ? `: ${reason}` : ", with no reason given."}`)));
  }
  const warnings = [
    ...check.findings.map((one) => line("warning", "Rejects", one)),
    ...decision.waived.filter((one) => one.job === check.job).map((one) => line("warning", "Waived", one, waiver(one))),
  ];
  const notes = h("ul", { class: "findings" }, check.notes.map((one) => line("info", "Note", one)));
  const files = Object.entries(check.inputs).map(([role, one]) => [ROLES[role], [own(words.uploadName(one)), h("pre", {}, one.sha256)]]);
  return [
    h("h2", {}, `${words.methodName(check.method)}: ${check.status}`),
    check.detail && h("p", {}, own(check.detail)),
    warnings.length > 0 && h("ul", { class: "findings" }, warnings),
    check.notes.length > 0 && h("details", {}, h("summary", {}, words.counted(check.notes.length, "note")), notes),
    facts({
      Job: check.job && h("a", { href: `jobs/${check.job}` }, own(check.job)),
      ...Object.fromEntries(files),
      Rows: check.n_rows?.toLocaleString("en"),
      "Rule used": stated(check.rule).length > 0 && json(check.rule),
    }),
  ];
}

export async function decisionPage(id) {
  const decision = await get(`gate/decisions/${id}`), { model, previous } = decision;
  const subscriptions = Object.entries(decision.subscriptions).map(([name, fields]) =>
    h("details", {}, h("summary", {}, "The subscription ", own(name), " at the time"), json(fields)));
  show(
    ["Decision on ", subject(decision)],
    h("p", { class: "prediction" }, outcome(decision)),
    actions(evidenceButton(decision), model && button("All on this model", address("decisions", { model: model.name ?? model.id }))),
    facts({
      "Asked by": own(decision.actor),
      When: words.time(decision.decided_at),
      Reason: decision.reason && own(decision.reason),
      Version: decision.uri && own(decision.uri),
      "Fail on": decision.fail_on && own(decision.fail_on.join(", ")),
      Allow: decision.allow.length > 0 && own(decision.allow.join(", ")),
      "Stated rule": decision.rule ? json(decision.rule) : "None",
      "Not looked for": decision.not_checked.length > 0 && own(decision.not_checked.join(", ")),
      Before: previous && h("a", { href: `decisions/${previous.id}` }, `The same file was ${previous.status}`),
      Id: own(decision.id),
      "SHA-256": h("pre", {}, decision.sha256),
    }),
    subscriptions,
    decision.checks.map((check) => checkSection(check, decision)),
  );
}
