// Shows the page that the address names, after asking who is there if the service must know.
import { Problem, notify } from "./api.js";
import { auditPage } from "./audit.js";
import { datasetPage } from "./dataset.js";
import { decisionPage, decisionsPage } from "./decisions.js";
import { actions, button, h, show } from "./elements.js";
import { jobPage } from "./job.js";
import { datasetsPage, jobsPage, modelsPage } from "./lists.js";
import { modelPage } from "./model.js";
import { rowPage } from "./row.js";
import { askWho, showWho, signedInPage } from "./sign-in.js";
import { startPage } from "./start.js";

const LISTS = { jobs: jobsPage, models: modelsPage, datasets: datasetsPage, decisions: decisionsPage, new: startPage, row: rowPage, "not-found": () => showProblem({ status: 404, message: "There is no page at that address." }), audit: auditPage };
const RECORDS = { jobs: jobPage, models: modelPage, datasets: datasetPage, decisions: decisionPage };
const [first, id] = location.pathname.slice(new URL(document.baseURI).pathname.length).split("/");
const section = first || "jobs";

function showProblem({ status, message }) {
  const why = "It may have been deleted or have expired, or it may belong to another team's key.";
  show(
    status === 404 ? "Not found" : "This page cannot be shown",
    h("p", { class: "problem" }, message),
    status === 404 && h("p", {}, why),
    actions(button("All jobs", "jobs"), status !== 404 && button("Try again", location.href)),
  );
}

async function open() {
  document.querySelector(`nav a[href="${section}"]`)?.setAttribute("aria-current", id ? "true" : "page");
  showWho();
  try {
    await (id ? RECORDS[section](id) : LISTS[section]());
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    if (problem.status === 401) askWho({ proceed: open });
    else showProblem(problem);
  }
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  if (event.reason.status === 401) askWho({ proceed: open });
  else notify(event.reason.message);
});
if (section === "signed-in") signedInPage();
else open();
