// The fields of a decision rule, and the rule in words.
import { call } from "./api.js";
import { actions, h, own, put } from "./elements.js";
import { manyOf, oneOf, readAll, typed } from "./inputs.js";

export const RULE_PARTS = ["positive_class", "threshold", "favourable", "protected", "reason_codes", "mutable"];

// The parts of a rule that are given, out of a rule or a job's parameters.
export function stated(given) {
  const entries = RULE_PARTS.map((name) => [name, given?.[name]]);
  return Object.fromEntries(entries.filter(([, value]) => value != null && value.length !== 0));
}

export function ruleFields(model, columns, given) {
  const { classes } = model.info, none = { none: "Not stated" };
  const cutOff = classes ? "A row gets that class from this probability up." : "A prediction from here up is high.";
  const fields = {
    ...(classes && { positive_class: oneOf("Class that the cut-off is for", classes, "", none) }),
    threshold: typed("Cut-off", cutOff, { isNumber: true }),
    favourable: oneOf("Favourable outcome", classes ?? ["high", "low"], "The one that a person wants to get.", none),
    protected: manyOf("Protected columns", columns, "Their groups are compared for fairness."),
    reason_codes: typed("Reason codes", 'Such as [{"code": "R1", "text": "Debt is high", "features": ["debt"]}].'),
    mutable: typed("What a person can change", 'Such as {"amount": "decrease"}. By default, all but the protected columns.'),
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
