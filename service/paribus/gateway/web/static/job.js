// A job's page: its request, its progress, and its error or its result.
import { address, call, get, notify, poll, post } from "./api.js";
import { actions, button, facts, h, own, put, show } from "./elements.js";
import { progressBar } from "./lists.js";
import { addSaveButtons, save } from "./saving.js";
import * as words from "./words.js";

const UNNAMED = /^(Model|Against|Dataset|Reference): /;

function stateText({ status, waiting, progress, expected_finish_at: end, finished_at: ended }) {
  if (ended) return [`${words.inWords(status)} at `, words.time(ended), "."];
  const done = progress.total ? ` ${progress.done} of ${words.counted(progress.total, "step")} done.` : "";
  const why = waiting ? ` ${words.waitingText(waiting)}` : "";
  return [`${words.inWords(status)}.${why}${done}`, end && [" It should end at ", words.time(end), "."]];
}

const fileStem = (job) => words.fileName(h("span", {}, words.jobTitle(job)).textContent);

// A plain link cannot carry the key, and its file would be named by the job's id.
function download(job, text, route, format, table) {
  const path = address(`jobs/${job.id}/${route}`, { format: route !== "report" && format, table });
  const name = `${[fileStem(job), table ?? (route === "rows" && route)].filter(Boolean).join("-")}.${format}`;
  async function onclick(event) {
    event.preventDefault();
    try {
      save(await (await call(path)).blob(), name);
    } catch (problem) {
      notify(problem.message);
    }
  }
  return h("a", { class: "button", href: `v1/${path}`, download: name, onclick }, text);
}

function downloads(job) {
  const routes = { csv: "result", json: "result", svg: "plot", png: "plot", html: "report" };
  const links = Object.entries(routes).map(([as, route]) => download(job, as.toUpperCase(), route, as));
  const { has_rows: hasRows, tables } = words.methods[job.method];
  const others = tables.map((table) => download(job, `${words.inWords(table)} as CSV`, "result", "csv", table));
  return actions(h("span", {}, "Download"), links, others, hasRows && download(job, "All rows as CSV", "rows", "csv"));
}

function nameFields(element) {
  for (const node of element.childNodes) if (node instanceof Text) node.data = words.plainly(node.data);
}

// The service has escaped every text in its page, and this page's policy runs no inline script.
async function report(job) {
  const html = await (await call(`jobs/${job.id}/report`)).text();
  const drawn = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  drawn.querySelector("h1").remove();
  const first = drawn.querySelector("header p");
  if (UNNAMED.test(first?.textContent)) first.remove(); // this page's heading names them
  for (const warning of drawn.querySelectorAll("li, li > span")) nameFields(warning);
  addSaveButtons(drawn, fileStem(job));
  return [...drawn.children];
}

function request(job) {
  const link = (role, kind) => job[role] && h("a", { href: `${kind}/${job[role]}` }, own(words.nameIn(job, role)));
  const columns = (role) => job[role] && own([job[role]].flat().join(", "));
  const params = Object.entries(job.params).filter(([, value]) => value !== null && value.length !== 0);
  return facts({
    Model: link("model", "models"),
    Against: link("against", "models"),
    Dataset: link("dataset", "datasets"),
    Reference: link("reference", "datasets"),
    Target: columns("target"),
    Weight: columns("weight"),
    Offset: columns("offset"),
    Predictions: columns("predictions"),
    Labels: words.labels(job),
    Submitted: words.time(job.created_at),
    Id: own(job.id),
    Parameters: h("pre", {}, params.map(([name, value]) => `${words.labelOf(name)}: ${typeof value === "string" ? value : JSON.stringify(value)}\n`)),
  });
}

export async function jobPage(id) {
  let job = await get(`jobs/${id}`);
  const state = h("p", { tabindex: -1 }), bar = h("div"), outcome = h("div");
  const ending = h("div", { role: "status" });
  const cancel = h("button", { onclick: async () => draw(await post(`jobs/${id}/cancel`)) }, "Cancel this job");
  const asked = h("details", { open: job.status !== "succeeded" }, h("summary", {}, "Request"), request(job));

  function draw(now) {
    job = job.finished_at ? job : now; // a slow poll may answer after the cancellation
    state.className = `state ${job.status}`;
    put(state, stateText(job));
    put(bar, progressBar(job));
    if (job.finished_at && document.activeElement === cancel) state.focus();
    cancel.hidden = Boolean(job.finished_at);
    return cancel.hidden;
  }

  const back = actions(
    button("Change and run again", address("new", { job: job.id })),
    job.dataset && button("Explain one row", address("row", { model: job.model, dataset: job.dataset })),
    button("Its model", `models/${job.model}`),
    button("All jobs", "jobs"),
    cancel,
  );
  show(words.jobTitle(job), state, bar, ending, back, asked, outcome);
  if (!draw(job)) await poll(async () => draw(await get(`jobs/${id}`)));
  if (job.error) put(ending, h("p", { class: "problem" }, words.problemText(job.error)));
  if (job.status !== "succeeded") return;
  const drawing = h("p", { role: "status" }, "Drawing the result …");
  if (!asked.contains(document.activeElement)) asked.open = false;
  put(outcome, downloads(job), drawing);
  drawing.replaceWith(...(await report(job).catch((problem) => [h("p", { class: "problem" }, problem.message)])));
}
