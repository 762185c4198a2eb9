"""How a job or an explanation follows a decision rule."""

from typing import Any

from interpret_core.planning.following import Following, cleared_parts
from interpret_core.planning.params import Params
from interpret_core.planning.rule import DecisionRule
from paribus.schemas.records import Model


def following(
    model: Model, params: Params, own: DecisionRule | None, *, is_subscribed: bool = False
) -> Following:
    """A request's `own` rule takes the place of the model's."""
    rule = (model.decision if own is None else own) or DecisionRule()
    return Following(rule, cleared_parts(params), own is None, is_subscribed)


def as_stored(follows: Following) -> dict[str, Any]:
    """Give the fields of a job's record. A rule that changes later does not change the job."""
    how = {name: value for name, value in vars(follows).items() if name != "rule"}
    return {"decision": follows.rule.as_json() or None, "following": how}


def stored_following(record: dict[str, Any]) -> Following:
    rule = DecisionRule.model_validate(record.get("decision") or {})
    return Following(rule, **record.get("following", {}))
