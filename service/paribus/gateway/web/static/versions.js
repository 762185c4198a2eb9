// A model's versions side by side, on one table, target and metric at a time.
import { address, get } from "./api.js";
import { outcome } from "./decisions.js";
import { actions, field, h, put, setOptions, svg, table } from "./elements.js";
import * as words from "./words.js";

const VERSIONS_AT_ONCE = 10, JOBS_READ = 100;
const SCORING = ["report", "performance"];

// People read a loss without its minus sign.
const asRead = ({ metric, value }) => (metric.startsWith("neg_") ? -value : value);
// Scores can be compared only between jobs that agree in these.
const caseOf = ({ dataset, target, weight, offset }) => JSON.stringify([dataset, target, weight, offset]);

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

// Only the newest job of each method on each table and target counts.
async function withJobs(version) {
  const [jobs, decisions] = await Promise.all([
    get("jobs", { model: version.id, limit: JOBS_READ }),
    get("gate/decisions", { model: version.id, limit: 1 }),
  ]);
  const ended = jobs.items.filter((job) => ["succeeded", "failed"].includes(job.status));
  const newest = new Map(ended.reverse().map((job) => [`${job.status} ${job.method} ${caseOf(job)}`, job]));
  const isMended = (job) => newest.get(`succeeded ${job.method} ${caseOf(job)}`)?.created_at > job.created_at;
  const kept = [...newest.values()].filter((job) => job.status === "succeeded" ? words.methods[job.method]?.has_findings : !isMended(job));
  for (const job of kept) job.result = job.status === "succeeded" ? await get(`jobs/${job.id}/result`) : null;
  return { ...version, jobs: kept.sort((a, b) => b.created_at.localeCompare(a.created_at)), decision: decisions.items[0] };
}

function scored(version, chosen, metric) {
  const jobs = version.jobs.filter((job) => job.result && SCORING.includes(job.method) && caseOf(job) === chosen);
  const scoreOf = (job) => job.result.scores.find((one) => one.metric === metric), job = jobs.find(scoreOf);
  const warnings = version.jobs.flatMap((one) => (one.result?.findings ?? []).filter((it) => it.severity === "warning").map((it) => [it.code, one]));
  return { ...version, job, score: job && scoreOf(job), warnings: new Map(warnings.reverse()) };
}

function versionRow({ id, version, job, jobs, score, warnings, decision }, shownId, newJob) {
  const name = version ? `v${version}` : "This one", link = (text, { id }) => h("a", { class: "state failed", href: `jobs/${id}` }, text);
  const troubles = [
    ...[...warnings].map(([code, source]) => link(words.inWords(code), source)),
    ...jobs.filter((one) => one.error).map((one) => link(`${words.methodName(one.method)} failed`, one)),
  ];
  return [
    id === shownId ? h("b", {}, name) : h("a", { href: `models/${id}` }, name),
    job ? h("a", { href: `jobs/${job.id}` }, words.number(asRead(score))) : h("a", { href: newJob(id) }, "Score it"),
    troubles.length ? troubles.map((one) => h("div", {}, one)) : jobs.length ? "None" : "Not checked",
    decision ? h("a", { href: `decisions/${decision.id}` }, outcome(decision)) : "Not asked",
  ];
}

function trend(versions, title) {
  const points = versions.filter((one) => one.score).slice(0, VERSIONS_AT_ONCE).reverse();
  if (points.length < 2) return null;
  const values = points.map((one) => asRead(one.score)), low = Math.min(...values);
  const x = (i) => 26 + (i * 308) / (points.length - 1);
  const y = (value) => 84 - (60 * (value - low)) / (Math.max(...values) - low || 1);
  const text = (i, at, content) => svg("text", { x: x(i), y: at, "text-anchor": "middle" }, content);
  const marks = points.map((one, i) => [
    svg("circle", { cx: x(i), cy: y(values[i]), r: 4, fill: one.warnings.size ? "#b35806" : "#0b5394" }),
    (points.length < 7 || i % (points.length - 1) === 0) && text(i, y(values[i]) - 10, words.number(values[i])),
    text(i, 108, `v${one.version}`),
  ]);
  const line = { points: values.map((value, i) => [x(i), y(value)]).join(" "), fill: "none", stroke: "#0b5394" };
  const frame = { class: "trend", viewBox: "0 0 360 114", role: "img", "aria-label": title };
  return h("figure", {}, h("p", {}, `${title}. Orange marks have warnings.`), svg("svg", frame, svg("polyline", line), marks));
}

export async function compareVersions(model, place) {
  const pages = versionsOf(model), versions = [], content = h("div");
  const rows = field("Scored on", h("select", { onchange: draw })), metric = field("Metric", h("select", { onchange: draw }));
  const more = h("button", { onclick: load, hidden: true }, "Older versions");
  function draw() {
    const jobs = versions.flatMap((one) => one.jobs).filter((job) => SCORING.includes(job.method) && job.result?.scores.length);
    const caseName = (job) => [words.nameIn(job, "dataset"), job.target, job.weight && `weighted by ${job.weight}`].flat().filter(Boolean).join(", ");
    setOptions(rows.control, [...new Map(jobs.map((job) => [caseOf(job), caseName(job)]))]);
    const alike = jobs.filter((job) => caseOf(job) === rows.control.value);
    const names = new Set(alike.flatMap((job) => job.result.scores.map((one) => one.metric)));
    setOptions(metric.control, [...names].map((name) => [name, words.metricName(name)]));
    rows.hidden = metric.hidden = !jobs.length;
    const name = metric.control.value, all = versions.map((one) => scored(one, rows.control.value, name));
    // Every scorer is better where it is higher.
    const ranked = all.filter((one) => one.score).sort((a, b) => b.score.value - a.score.value);
    const best = ranked.filter((one) => one.score.value === ranked[0].score.value).map((one) => `v${one.version}`);
    const title = name ? words.metricName(name) : "Score";
    const newJob = (id) => address("new", { job: alike[0]?.id, model: id });
    put(
      content,
      ranked.length > 1 && h("p", { class: "best" }, `${title} is best for ${words.shortList(best)}, of the ${ranked.length} versions that were scored on this table.`),
      trend(all, `${title} by version${name.startsWith("neg_") ? " (less is better)" : ""}`),
      table("Versions", ["Version", title, "Warnings, on any table", "Gate"], all.map((one) => versionRow(one, model.id, newJob))),
    );
  }
  async function load() {
    const [page, hasMore] = (await pages.next()).value ?? [[], false];
    versions.push(...(await Promise.all(page.map(withJobs))));
    more.hidden = !hasMore;
    draw();
  }
  await load();
  put(place, h("div", { class: "fields" }, rows, metric), content, actions(more));
}
