"""A version as MLflow has it now, and what a subscription's jobs on it depend on."""

import difflib
import hashlib
import json
from contextlib import suppress
from typing import Any, Self

from interpret_core.data.levels import Levels
from interpret_core.errors import InputError
from interpret_core.planning.functions import parse_params
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.rule_checks import check_rule
from paribus.gateway.context import Services
from paribus.gateway.mlflow.interface import DescribedVersion
from paribus.schemas.subscriptions import Subscription

DATASET_TAG, TARGET_TAG, DECISION_TAG = "paribus.dataset", "paribus.target", "paribus.decision"
# Aliases that are this similar differ by about one slip of the finger.
_SIMILAR = 0.85


class Version(DescribedVersion):
    @classmethod
    async def read(cls, services: Services, name: str, version_or_alias: int | str) -> Self:
        return cls(**vars(await services.mlflow.describe_version(name, version_or_alias)))

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    def rows(self, rule: Subscription) -> dict[str, Any]:
        """Give the job's fields for its dataset and columns, or none if no dataset is named."""
        given = rule.model_dump(include={"dataset", "target", "weight", "offset", "predictions"})
        if rule.dataset is not None:
            return given
        if not (dataset := self.tags.get(DATASET_TAG)):
            return {}
        return given | {"dataset": dataset, "target": self._target() or rule.target}

    def decision(self, subscribed: DecisionRule | None) -> DecisionRule | None:
        """Give the subscription's rule, with the parts that the version's tag overrides."""
        if not (text := self.tags.get(DECISION_TAG, "").strip()):
            return subscribed
        try:
            rule = _overridden(subscribed or DecisionRule(), _parsed_rule(text))
            check_rule(rule, None)
        except InputError as error:
            opening = f"The tag {DECISION_TAG} of {self.uri} is no valid decision rule. "
            raise error.reworded(opening + error.message) from None
        return rule

    def rival(self, rule: Subscription) -> int | None:
        """Find the version to compare with. A first version and the champion have none."""
        number = self.aliases.get(rule.against or "")
        return None if number == self.number else number

    def meant_alias(self, rule: Subscription) -> str | None:
        """Find the alias that `against` misspells. Every version would pass uncompared."""
        if rule.against is None or rule.against in self.aliases:
            return None
        names = {name.lower(): name for name in self.aliases}
        close = difflib.get_close_matches(rule.against.lower(), names, 1, _SIMILAR)
        return names[close[0]] if close else None

    def basis(self, rule: Subscription) -> str:
        """Hash all that the jobs depend on. Jobs with another basis are out of date."""
        asked = rule.model_dump(include={"jobs", "reference"})
        facts: list[object] = [self.created, self.rival(rule), self.rows(rule), asked]
        facts += [meant] if (meant := self.meant_alias(rule)) else []
        if (tag := self.tags.get(DECISION_TAG)) or rule.decision:
            facts += [tag, rule.decision and rule.decision.as_json()]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _target(self) -> Any:
        """The tag holds one column's name, or a JSON list of several."""
        text = self.tags.get(TARGET_TAG, "")
        with suppress(ValueError, RecursionError):
            if isinstance(names := json.loads(text), list):
                return names
        return text


def _parsed_rule(text: str) -> DecisionRule:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        message = 'Write it as a JSON object, such as {"threshold": 0.1}.'
        raise InputError("invalid_params", message)
    return parse_params(DecisionRule, given)


def _overridden(rule: DecisionRule, tagged: DecisionRule) -> DecisionRule:
    ours, theirs = rule.positive_class, tagged.positive_class
    is_other_class = ours is not None and theirs is not None and Levels([ours]).find(theirs) < 0
    if is_other_class and rule.threshold is not None and tagged.threshold is None:
        raise InputError(
            "invalid_params",
            f"It names the class {theirs!r}, and the subscription's threshold is for {ours!r}. "
            "Give a 'threshold' in the tag too.",
            option="threshold",
        )
    return rule.model_copy(update=tagged.stated)
