// The way from a table's mean prediction to the first explained row's, feature by feature.
import { h, own, table } from "./elements.js";
import { cellText } from "./words.js";

const MOST_STEPS = 12;

export function waterfall(result, attribution) {
  const { base, values: [values], predictions: [prediction], errors } = attribution;
  const all = result.features.map((name, j) => ({
    label: [own(name), " = ", own(cellText(result.data[0][j]))],
    change: values[j],
    error: errors?.[0][j],
  }));
  const steps = all.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  if (steps.length > MOST_STEPS + 1) {
    const rest = steps.splice(MOST_STEPS);
    steps.push({ label: `${rest.length} other features`, change: rest.reduce((sum, one) => sum + one.change, 0) });
  }
  const stops = [base];
  for (const one of steps) stops.push(stops.at(-1) + one.change);
  const low = Math.min(...stops), span = Math.max(...stops) - low || 1;
  const decimals = Math.min(12, Math.max(0, 2 - Math.floor(Math.log10(span))));
  const text = (value, signDisplay = "negative") =>
    value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay });
  function bar(from, to, kind) {
    const made = h("i", { class: kind });
    made.style.marginLeft = `${(98 * (Math.min(from, to) - low)) / span}%`;
    made.style.width = `${(98 * Math.abs(to - from)) / span}%`;
    return made;
  }
  const rows = steps.map(({ label, change, error }, i) => [
    label,
    text(change, "exceptZero") + (error ? ` ± ${text(1.96 * error)}` : ""),
    bar(stops[i], stops[i + 1], change > 0 ? "up" : "down"),
  ]);
  const ends = [["The table's mean", base], ["This row", prediction]];
  const [start, end] = ends.map(([label, value]) => [h("b", {}, label), h("b", {}, text(value)), bar(value, value)]);
  const scale = { raw: "Raw score", probability: "Probability", prediction: "Prediction" }[result.scale];
  return table("Waterfall", ["Feature", scale, "From the mean to this row"], [start, ...rows, end], "waterfall");
}
