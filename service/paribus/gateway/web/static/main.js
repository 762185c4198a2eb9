// Shows the page that the address names, after asking for a key if the service wants one.
import { Problem, get, keepKey, notify, storedKey } from "./api.js";
import { datasetPage } from "./dataset.js";
import { actions, blame, button, field, form, h, show } from "./elements.js";
import { jobPage } from "./job.js";
import { datasetsPage, jobsPage, modelsPage } from "./lists.js";
import { modelPage } from "./model.js";
import { startPage } from "./start.js";

const LISTS = { jobs: jobsPage, models: modelsPage, datasets: datasetsPage, new: startPage };
const RECORDS = { jobs: jobPage, models: modelPage, datasets: datasetPage };
const [first, id] = location.pathname.slice(new URL(document.baseURI).pathname.length).split("/");
const section = first || "jobs", forget = document.getElementById("forget");

function askForKey() {
  keepKey(null);
  forget.hidden = true;
  const key = field("API key", h("input", { type: "password", autocomplete: "off" }));
  const remember = h("input", { type: "checkbox" });
  async function submit() {
    const text = key.control.value.trim();
    if (!/^[ -~]+$/.test(text)) return blame(key, "Paste the key that the operator gave you.");
    keepKey(text, remember.checked);
    try {
      await get("jobs", { limit: 1 });
    } catch (problem) {
      keepKey(null);
      return blame(key, problem.status === 401 ? "That key was refused." : problem.message);
    }
    open();
  }
  const choice = h("label", { class: "check" }, remember, "Remember it in this browser");
  show("This service needs a key", form({ label: "Continue", submit, kind: "narrow" }, key, choice));
  key.control.focus();
}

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
  forget.hidden = !storedKey();
  try {
    await (id ? RECORDS[section](id) : LISTS[section]());
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    (problem.status === 401 ? askForKey : showProblem)(problem);
  }
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  if (event.reason.status === 401) askForKey();
  else notify(event.reason.message);
});
forget.onclick = () => {
  keepKey(null);
  location.reload();
};
document.querySelector(`nav a[href="${section}"]`).ariaCurrent = id ? "true" : "page";
open();
