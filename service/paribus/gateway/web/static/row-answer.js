// What is said about one row: its decision, its reasons, and what would have to change.
import { field, h, own, put, setOptions, table } from "./elements.js";
import { waterfall } from "./waterfall.js";
import * as words from "./words.js";

const SCALES = { raw: "Raw score", probability: "Probability", prediction: "Prediction" };
const NO_OPTION = {
  already: "This row has the favourable outcome already.",
  impossible: "No allowed change of up to three values gives another decision. That is proved.",
  not_found: "No change was found that gives another decision, though there may be one.",
};

function reasonText({ feature, value, code, text, protected: isProtected }) {
  const stated = code ? `${text} (${code})` : `${feature} is ${words.cellText(value)}`;
  return h("li", {}, own(stated), isProtected && h("b", { class: "state failed" }, " It rests on a protected column."));
}

function reasons({ reasons: [first], reasons_for: what, predicted_classes: decided, output }, favourable) {
  const about = { unfavourable: `against ${favourable}`, predicted_class: `for ${decided?.[0]}` }[what];
  const heading = about ?? (output === null ? "for a high prediction" : `for ${output}`);
  return [h("h2", {}, "Reasons ", own(heading)), first.length ? h("ol", {}, first.map(reasonText)) : h("p", {}, "No feature pushes that way.")];
}

// The edited row is the first of the result, and the row as it stands in the table is the second.
function beforeAndAfter(edits, label, numbers, decided) {
  const rows = [
    ...edits.map(([name, before, after]) => [own(name), own(words.cellText(before)), own(words.cellText(after))]),
    [label, words.number(numbers[1]), words.number(numbers[0])],
    decided && ["Decision", own(decided[1]), own(decided[0])],
  ];
  return table("Before and after", ["What", "Before", "After"], rows.filter(Boolean));
}

// `ask` sends the rows with further fields. `changes` is shown after the reasons.
export async function answerFor(model, ask, edits, changes) {
  const result = await ask(), outputs = result.attributions, place = h("div");
  // Only the prediction is read from this, so one row of background is enough.
  const isLinked = result.scale === "raw" && !model.info.classes;
  const natural = isLinked ? await ask({ params: { response: "prediction", background_rows: 1 } }) : result;
  const numbersOf = (i) => outputs[i].probabilities ?? natural.attributions[i].predictions;
  function draw(i) {
    const { output, probabilities, predicted_classes: decided } = outputs[i];
    const label = [probabilities ? "Probability" : SCALES[natural.scale], output !== null && [" of ", own(output)]];
    const notes = [
      "Each feature's Shapley value: how far it moves this row from the mean of the table.",
      result.scale === "raw" && "They add up on the model's raw scale, such as log-odds.",
      !result.exact && "They are sampled, and ± gives their 95% intervals.",
      ...result.warnings.map((warning) => words.plainly(warning.message)),
    ];
    const copy = () => [label].flat(Infinity).map((part) => part?.cloneNode?.(true) ?? part);
    put(
      place,
      decided && h("p", { class: "decision" }, "Decision: ", own(decided[0])),
      h("p", { class: "prediction" }, copy(), `: ${words.number(numbersOf(i)[0])}`),
      edits.length > 0 && beforeAndAfter(edits, copy(), numbersOf(i), decided),
      reasons(outputs[i], result.params.favourable),
      h("h2", {}, "What would have to change"),
      changes,
      h("h2", {}, "Every feature's part"),
      waterfall(result, outputs[i]),
      h("p", {}, notes.filter(Boolean).join(" ")),
    );
  }
  const first = Math.max(0, outputs.findIndex((one) => one.output === one.predicted_classes?.[0]));
  const select = setOptions(h("select"), outputs.map((one, i) => [`${i}`, `${one.output}`]), `${first}`);
  select.onchange = () => draw(Number(select.value));
  draw(first);
  return [outputs.length > 1 && h("div", { class: "narrow" }, field("Output", select)), place];
}

function optionText({ changes, prediction, extrapolation }) {
  const steps = changes.map((one) => `${one.feature} from ${words.cellText(one.old)} to ${words.cellText(one.new)}`);
  const then = prediction === null ? "" : ` The model then gives ${words.number(prediction)}.`;
  return h("li", {}, own(`Change ${steps.join(", and ")}.`), then, extrapolation && " No real row is like that.");
}

export async function changesFor({ info, decision }, ask) {
  const hasGoal = decision?.favourable != null || (info.classes ? info.classes.length === 2 : decision?.threshold != null);
  if (!hasGoal) return h("p", {}, "To get advice, state the favourable outcome in the model's rule.");
  try {
    const [{ status, options, to, exact }] = (await ask({ method: "counterfactuals" })).counterfactuals;
    if (status !== "found") return h("p", {}, NO_OPTION[status]);
    const [each, first] = options.length > 1 ? ["Each of these", "The first"] : ["This", "It"];
    const how = `${first} is the cheapest way ${exact ? "there is" : "that was found"}.`;
    return [h("p", {}, `${each} changes the decision to `, own(to), `. ${how}`), h("ol", { class: "options" }, options.map(optionText))];
  } catch (problem) {
    return h("p", { class: "problem" }, problem.message);
  }
}
