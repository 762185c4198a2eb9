// Records and numbers as people read them.
import { h, own } from "./elements.js";
import { inWords, vocabulary } from "./messages.js";

export { hintText, inWords, labelOf, plainly, problemText, waitingText } from "./messages.js";

export const { methods, metrics, class_metrics: classMetrics } = vocabulary;

export const methodName = (method) => (method === "ale" ? "ALE" : inWords(method));

export const metricName = (metric) => metrics[metric.split(":")[0]] ?? metric;

export const isForClasses = (metric) => classMetrics.includes(metric);

// A group of columns has a value for each.
export function cellText(value) {
  if (value instanceof Object) return Object.entries(value).map(([name, one]) => `${name} ${cellText(one)}`).join(", ");
  return String(value ?? "no value");
}

export const fileName = (text) => text.replace(/[^\p{L}\p{N}_.]+/gu, "-").replace(/^-|-$/g, "").slice(0, 150);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const number = (value, options) =>
  value.toLocaleString("en", { maximumSignificantDigits: 4, roundingPriority: "morePrecision", maximumFractionDigits: 0, signDisplay: "negative", ...options });

export function time(iso, style = { dateStyle: "medium", timeStyle: "medium" }) {
  return iso && h("time", { datetime: iso }, new Date(iso).toLocaleString(undefined, style));
}

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${number(bytes / 1024 ** power, { maximumSignificantDigits: 3 })} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export const shortId = ({ id }) => id.slice(0, id.indexOf("_") + 7);

// Of a model or dataset, or of a job's entry in `names`.
export function uploadName(upload) {
  if (upload.name) return `${upload.name} v${upload.version}`;
  const { registered_model: name, version } = upload.source ?? {};
  return name ? `${name} v${version}` : shortId(upload);
}

export const nameIn = (job, role) => job[role] && uploadName(job.names[role] ?? { id: job[role] });

export function jobTitle(job) {
  const roles = Object.entries({ model: "of", against: "against", dataset: "on" });
  const named = roles.filter(([role]) => job[role]);
  return [methodName(job.method), named.map(([role, word]) => [` ${word} `, own(nameIn(job, role))])];
}

export function shortList(names, most = 3) {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

export const labels = (record) =>
  Object.entries(record.labels).map(([key, value]) => `${key}=${value}`).join(", ");
