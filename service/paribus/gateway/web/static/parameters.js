// A field for each parameter of a method, made from the API's own schema.
import { manyOf, mapping, oneOf, typed, written } from "./inputs.js";
import { RULE_PARTS } from "./rule.js";
import * as words from "./words.js";

// A schema says only that these are names.
const CHOICES = {
  features: ["features", "keep", "categorical"],
  columns: ["by", "cv_group", "cv_order"],
  classes: ["output", "outputs", "to"],
  metrics: ["metric", "metrics"],
};
let schemas = null, loading = null;

// Callers share one request. A second reply would draw the fields again, and drop what is being typed.
export async function loadSchemas() {
  if (schemas) return;
  loading ??= fetch("openapi.json").then((reply) => reply.json()).finally(() => {
    loading = null;
  });
  schemas = (await loading).components.schemas;
}

const resolved = (schema) => (schema.$ref ? schemas[schema.$ref.split("/").pop()] : schema);

const forms = (schema) => resolved(schema).anyOf?.flatMap(forms) ?? [resolved(schema)];

const valuesOf = (kinds) => kinds.flatMap((one) => one.enum ?? ("const" in one ? [one.const] : one.type === "boolean" ? [true, false] : []));

// The keys are features, except for groups, which have names of their own and hold features.
function mappingField(name, hint, kind, features, word) {
  const fixed = valuesOf(forms(kind.additionalProperties)), choose = { none: "Choose one" };
  const [key, value] =
    name === "groups"
      ? [() => written("Name of the group"), () => manyOf("Its features", features)]
      : [() => oneOf("Feature", features, "", choose), () => (kind.additionalProperties.enum ? oneOf("Direction", fixed, "", choose) : typed("Values", "Such as [1, 2, 5]."))];
  return mapping(words.labelOf(name), hint, key, value, word);
}

function parameterField(name, schema, choices) {
  const label = words.labelOf(name), hint = words.hintText(schema.description);
  const kinds = forms(schema).filter((one) => one.type !== "null");
  const fixed = valuesOf(kinds), about = Object.keys(CHOICES).find((kind) => CHOICES[kind].includes(name));
  const keyed = !about && kinds.find((one) => one.additionalProperties);
  if (keyed) return mappingField(name, hint, keyed, choices.features, fixed[0]);
  // Curves can find their own segments, which the schema cannot say of a column's name.
  const isFindable = name === "by" && kinds.some((one) => one.additionalProperties);
  const offered = [...(isFindable ? ["auto"] : fixed), ...(choices[about] ?? [])];
  const text = about === "metrics" ? words.metricName : (value) => [value].flat().join(" × ");
  const list = kinds.find((one) => one.type === "array");
  const items = list?.items && forms(list.items).flatMap((one) => one.enum ?? []);
  const joins = list?.items && forms(list.items).some((one) => one.type === "array") ? 2 : 1;
  if (list && (choices[about] || items?.length)) return manyOf(label, choices[about] ?? items, hint, { text, joins });
  const usual = schema.default == null || schema.default instanceof Object ? "" : String(schema.default);
  if (choices[about] || kinds.every((one) => one.enum || "const" in one || one.type === "boolean")) {
    return oneOf(label, offered, hint, { none: usual ? `Default (${usual})` : "Default", text });
  }
  return typed(label, hint, { placeholder: usual, isNumber: kinds.every((one) => ["integer", "number"].includes(one.type)) });
}

// `given` may hold every parameter. Only those that differ from their defaults are filled in.
export function parameterFields(method, choices, given) {
  const request = Object.values(schemas).find(({ properties: own }) => own?.method?.const === method && own.callback_url);
  const { properties } = resolved(request.properties.params);
  const entries = Object.entries(properties).filter(([name]) => !RULE_PARTS.includes(name)).map(([name, schema]) => {
    const made = parameterField(name, schema, choices), value = given[name];
    if (value === null && schema.default != null) made.write("null");
    else if (JSON.stringify(value) !== JSON.stringify(schema.default)) made.write(value);
    return [name, made];
  });
  return Object.fromEntries(entries);
}
