// A model's page: what it is, and its versions with their scores and warnings.
import { address, get, poll } from "./api.js";
import { decisionsOf } from "./decisions.js";
import { actions, button, facts, h, own, put, show, svg, table } from "./elements.js";
import { whatIf } from "./what-if.js";
import * as words from "./words.js";

const VERSIONS_AT_ONCE = 10;
const RUNS = {
  native: "In the worker",
  converted: "In the worker, converted from a pickle",
  sandbox: "In a sandbox",
  endpoint: "On its own server",
};

const metricName = (metric) => words.metrics[metric.split(":")[0]] ?? metric;
// People read a loss without its minus sign.
const asRead = ({ metric, value }) => (metric.startsWith("neg_") ? -value : value);

async function latestJob(model, method) {
  return (await get("jobs", { model, method, status: "succeeded", limit: 1 })).items[0];
}

// Pages of {id, version}, newest first. Versions that were imported without a name are known by their jobs.
async function* versionsOf(model) {
  const registered = model.source?.registered_model, seen = new Map([[model.id, model.source?.version]]);
  for (let cursor = "", more = Boolean(model.name); more; more = Boolean(cursor)) {
    const page = await get("models", { name: model.name, limit: VERSIONS_AT_ONCE, cursor });
    cursor = page.next_cursor;
    yield [page.items, Boolean(cursor)];
  }
  if (model.name) return;
  const jobs = registered ? (await get("jobs", { model: registered, limit: 1000 })).items : [];
  for (const job of jobs) if (job.names.model?.from_registry) seen.set(job.model, job.names.model.version);
  const all = [...seen].map(([id, version]) => ({ id, version })).sort((a, b) => b.version - a.version);
  while (all.length) yield [all.splice(0, VERSIONS_AT_ONCE), all.length > 0];
}

async function withScores(version) {
  const job = (await latestJob(version.id, "report")) ?? (await latestJob(version.id, "performance"));
  const result = job && (await get(`jobs/${job.id}/result`));
  const warnings = result?.findings.filter((one) => one.severity === "warning") ?? [];
  return { ...version, job, scores: result?.scores ?? [], warnings };
}

function versionRow({ id, version, job, scores, warnings }, shownId) {
  const name = version ? `v${version}` : "This one";
  const codes = [...new Set(warnings.map((one) => words.inWords(one.code)))];
  return [
    id === shownId ? h("b", {}, name) : h("a", { href: `models/${id}` }, name),
    scores.slice(0, 2).map((one) => h("div", {}, `${metricName(one.metric)} ${words.number(asRead(one))}`)),
    job && (codes.length ? h("span", { class: "state failed" }, codes.join(", ")) : "None"),
    job
      ? h("a", { href: `jobs/${job.id}` }, h("span", {}, own(words.nameIn(job, "dataset")), ", ", words.time(job.finished_at, { dateStyle: "medium" })))
      : h("a", { href: address("new", { model: id }) }, "None yet: start one"),
  ];
}

// The newest version's first metric, over the versions that have it.
function trend(versions) {
  const metric = versions.find((one) => one.scores.length)?.scores[0].metric;
  const scored = versions.map((one) => ({ ...one, score: one.scores.find((it) => it.metric === metric) }));
  const points = scored.filter((one) => one.score).slice(0, VERSIONS_AT_ONCE).reverse();
  if (points.length < 2) return null;
  const values = points.map((one) => asRead(one.score)), low = Math.min(...values);
  const x = (i) => 26 + (i * 308) / (points.length - 1);
  const y = (value) => 84 - (60 * (value - low)) / (Math.max(...values) - low || 1);
  const text = (i, at, content) => svg("text", { x: x(i), y: at, "text-anchor": "middle" }, content);
  const marks = points.map((one, i) => [
    svg("circle", { cx: x(i), cy: y(values[i]), r: 4, fill: one.warnings.length ? "#b35806" : "#0b5394" }),
    (points.length < 7 || i % (points.length - 1) === 0) && text(i, y(values[i]) - 10, words.number(values[i])),
    text(i, 108, `v${one.version}`),
  ]);
  const line = { points: values.map((value, i) => [x(i), y(value)]).join(" "), fill: "none", stroke: "#0b5394" };
  const title = `${metricName(metric)} by version${metric.startsWith("neg_") ? " (less is better)" : ""}`;
  const isMixed = new Set(points.map((one) => one.job.dataset)).size > 1;
  const note = `${title}. Orange marks have warnings.${isMixed ? " They were scored on different tables." : ""}`;
  const frame = { class: "trend", viewBox: "0 0 360 114", role: "img", "aria-label": title };
  return h("figure", {}, h("p", {}, note), svg("svg", frame, svg("polyline", line), marks));
}

async function history(model, place) {
  const pages = versionsOf(model), versions = [], content = h("div");
  const more = h("button", { onclick: load, hidden: true }, "Older versions");
  async function load() {
    const [page, hasMore] = (await pages.next()).value ?? [[], false];
    versions.push(...(await Promise.all(page.map(withScores))));
    const rows = versions.map((one) => versionRow(one, model.id));
    put(content, trend(versions), table("Versions", ["Version", "Scores", "Warnings", "Latest report"], rows));
    more.hidden = !hasMore;
  }
  put(place, content, actions(more));
  await load();
}

export async function modelPage(id) {
  let model = await get(`models/${id}`);
  if (model.status === "inspecting") {
    show(own(words.uploadName(model)), h("p", {}, `A worker is to inspect it. ${model.waiting?.detail ?? ""}`));
    await poll(async () => {
      model = await get(`models/${id}`);
      return model.status !== "inspecting";
    });
  }
  const { info } = model, versions = h("div"), decisions = h("div"), row = h("div");
  show(
    own(words.uploadName(model)),
    model.error && h("p", { class: "problem" }, model.error.detail),
    actions(
      info && button("Explain it", address("new", { model: model.id }), "primary"),
      button("Its jobs", address("jobs", { model: model.id })),
    ),
    facts({
      Model: info && own(`${info.estimator}, a ${info.classes ? "classifier" : "regressor"}`),
      Classes: info?.classes && own(words.shortList(info.classes, 12)),
      Features: info && own(info.features ? words.shortList(info.features, 30) : `${info.n_features}, without names`),
      File: !model.endpoint && `${model.format}, ${words.size(model.size)}`,
      Runs: info && RUNS[model.execution],
      Source: (model.source ?? model.endpoint) && own(model.source?.uri ?? model.endpoint.url),
      Labels: words.labels(model),
      Uploaded: words.time(model.created_at),
      Id: own(model.id),
    }),
    h("h2", {}, "Versions"),
    versions,
    h("h2", {}, "Decisions of the gate"),
    decisions,
    info && [h("h2", {}, "Why this row?"), row],
  );
  await Promise.all([history(model, versions), decisionsOf(model, decisions), info && whatIf(model, row)]);
}
