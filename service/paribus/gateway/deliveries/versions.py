"""A version as MLflow has it now, and what a subscription's jobs on it depend on."""

import difflib
import hashlib
import json
from contextlib import suppress
from typing import Any, Self

from paribus.gateway.context import Services
from paribus.gateway.mlflow.interface import DescribedVersion
from paribus.schemas.records import Subscription

DATASET_TAG, TARGET_TAG = "paribus.dataset", "paribus.target"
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
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _target(self) -> Any:
        """The tag holds one column's name, or a JSON list of several."""
        text = self.tags.get(TARGET_TAG, "")
        with suppress(ValueError, RecursionError):
            if isinstance(names := json.loads(text), list):
                return names
        return text
