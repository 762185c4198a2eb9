// The fields of a decision rule, and the rule in words.
import { call } from "./api.js";
import { actions, h, own, put } from "./elements.js";
import { entries, manyOf, mapping, oneOf, readAll, typed, written } from "./inputs.js";
import { inWords, labelOf } from "./messages.js";

export const RULE_PARTS = ["positive_class", "threshold", "favourable", "protected", "reason_codes", "mutable"];

// The parts of a rule that are given, out of a rule or a job's parameters.
export function stated(given) {
  const parts = RULE_PARTS.map((name) => [name, given?.[name]]);
  return Object.fromEntries(parts.filter(([, value]) => value != null && value.length !== 0));
}

export function ruleFields(model, columns, given) {
  const { classes } = model.info, features = model.info.features ?? columns, none = { none: "Not stated" };
  const cutOff = classes ? "A row gets that class from this probability up." : "A prediction from here up is high.";
  const fields = {
    ...(classes && { positive_class: oneOf(labelOf("positive_class"), classes, "", none) }),
    threshold: typed(labelOf("threshold"), cutOff, { isNumber: true }),
    favourable: oneOf(labelOf("favourable"), classes ?? ["high", "low"], "The one that a person wants to get.", none),
    protected: manyOf(labelOf("protected"), columns, "Their groups are compared for fairness.", { joins: Infinity }),
    reason_codes: entries(labelOf("reason_codes"), "Your own code and words for a reason.", () => ({
      code: written("Code"),
      text: written("Words for a letter"),
      features: manyOf("Features that it stands for", features),
    })),
    mutable: mapping(
      labelOf("mutable"),
      "Advice changes only these. With none, it may change all but the protected columns.",
      () => oneOf("Feature that can change", features, "", { none: "Choose one" }),
      () => oneOf("Allowed change", ["any", "increase", "decrease"], "", { none: "Choose one", text: inWords }),
    ),
  };
  for (const [name, value] of Object.entries(stated(given))) fields[name]?.write(value);
  const { reason_codes: codes, mutable, ...first } = fields, saved = h("p", { class: "hint", role: "status" });
  const made = h("fieldset", {}, h("legend", {}, "Decision rule"), Object.values(first));
  made.fields = fields;
  made.read = () => readAll(fields);
  async function save() {
    put(saved);
    try {
      const reply = await call(`models/${model.id}/decision`, { method: "PUT", body: JSON.stringify(made.read()) });
      model.decision = (await reply.json()).decision;
      put(saved, "Saved. Every job and explanation of this model follows it.");
    } catch (problem) {
      const culprit = problem.culprit ?? fields[problem.option];
      if (culprit) culprit.complain(problem.message);
      put(saved, `Not saved. ${problem.message}`);
    }
  }
  made.append(
    h("details", {}, h("summary", {}, "Reasons and changes"), codes, mutable),
    actions(h("button", { type: "button", onclick: save }, "Save as the model's rule")),
    saved,
  );
  return made;
}

export function ruleInWords(rule) {
  const { positive_class: positive, threshold, favourable, protected: groups } = stated(rule);
  const from = positive === undefined ? "high from a prediction" : `${positive} from a probability`;
  const parts = [
    threshold === undefined ? "No cut-off is stated" : `A row is ${from} of ${threshold} up`,
    favourable !== undefined && `${favourable} is favourable`,
    groups && `protected: ${groups.map((one) => [one].flat().join(" × ")).join(", ")}`,
  ];
  return own(`${parts.filter(Boolean).join("; ")}.`);
}
