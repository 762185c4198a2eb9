// A model's page: what it is, and its versions with their scores and warnings.
import { address, get, poll } from "./api.js";
import { decisionsOf } from "./decisions.js";
import { actions, button, facts, h, own, show } from "./elements.js";
import { ruleInWords } from "./rule.js";
import { compareVersions } from "./versions.js";
import * as words from "./words.js";

const RUNS = {
  native: "In the worker",
  converted: "In the worker, converted from a pickle",
  sandbox: "In a sandbox",
  endpoint: "On its own server",
};

export async function modelPage(id) {
  let model = await get(`models/${id}`);
  if (model.status === "inspecting") {
    show(own(words.uploadName(model)), h("p", {}, `A worker is to inspect it. ${words.waitingText(model.waiting)}`));
    await poll(async () => {
      model = await get(`models/${id}`);
      return model.status !== "inspecting";
    });
  }
  const { info } = model, versions = h("div"), decisions = h("div");
  show(
    own(words.uploadName(model)),
    model.error && h("p", { class: "problem" }, words.problemText(model.error)),
    actions(
      info && button("Explain it", address("new", { model: model.id }), "primary"),
      info && button("Explain one row", address("row", { model: model.id })),
      button("Its jobs", address("jobs", { model: model.id })),
    ),
    facts({
      Model: info && own(`${info.estimator}, a ${info.classes ? "classifier" : "regressor"}`),
      Classes: info?.classes && own(words.shortList(info.classes, 12)),
      Features: info && own(info.features ? words.shortList(info.features, 30) : `${info.n_features}, without names`),
      Rule: info && ruleInWords(model.decision),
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
  );
  await Promise.all([compareVersions(model, versions), decisionsOf(model, decisions)]);
}
