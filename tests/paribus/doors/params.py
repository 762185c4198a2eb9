"""Seeded draws of a method's parameters. They follow its schema, so a new method needs no line."""

from tests.paribus.doors.cases import pick


def draw_params(random, params_type, case):
    schema = params_type.model_json_schema()
    fields, meaningful = schema["properties"], _meaningful(random, case)
    names = map(str, random.choice(list(fields), random.integers(1, 4), replace=False))
    drawn = {name: _draw(random, fields[name], schema, case) for name in names}
    for name, value in drawn.items():
        if value is not None and name in meaningful:
            drawn[name] = meaningful[name]
    if "features" in drawn and "prefixItems" in str(fields["features"]):
        drawn["features"] = [_columns(random, case, 2), *_columns(random, case, 1)]
    return drawn


def _columns(random, case, count):
    return [str(name) for name in random.choice(list(case.X), count, replace=False)]


def _meaningful(random, case):
    """Values for the parameters of which a schema says too little to draw one that is accepted."""
    output = pick(random, case.classes or [0])
    text = case.text[0]
    return {
        "metrics": [pick(random, ["accuracy", "neg_log_loss"] if case.classes else ["r2"])],
        "positive_class": output if case.classes else None,
        "output": output if case.classes else None,
        "outputs": [output] if case.classes else None,
        "threshold": 0.4,
        "to": output if case.classes else {"low": 1},
        "mutable": {"income": pick(random, ["any", "increase"]), text: [case.X[text][0]]},
        "max_rows": 30,
        "budget": 20_000,
        "cv_order": "income",
        "expect": {"income": pick(random, ["increasing", "decreasing"])},
        "grid_values": {"income": [2000, 3000.5], text: [case.X[text][0]]},
    }


def _draw(random, field, schema, case):
    if "$ref" in field:
        field = schema["$defs"][field["$ref"].rpartition("/")[2]]
    if "anyOf" in field:
        return _draw(random, pick(random, field["anyOf"]), schema, case)
    if options := field.get("enum") or ("const" in field and [field["const"]]):
        return pick(random, options)
    match field.get("type"):
        case "boolean":
            return bool(random.integers(2))
        case "integer":
            return field.get("minimum", 0) + int(random.integers(3 if "minimum" in field else 2))
        case "number":
            return pick(random, [0.25, 0.5])
        case "string":
            return _columns(random, case, 1)[0]
        case "array":
            items = field.get("prefixItems") or [field["items"]]
            return [_draw(random, item, schema, case) for item in items]
        case "object" if isinstance(values := field.get("additionalProperties"), dict):
            return {_columns(random, case, 1)[0]: _draw(random, values, schema, case)}
    return None
