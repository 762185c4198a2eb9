"""A version as MLflow has it now, and what a subscription's jobs on it depend on."""

import hashlib
import json
from contextlib import suppress
from typing import Any, Self

from paribus.gateway.context import Services
from paribus.gateway.mlflow.interface import DescribedVersion
from paribus.schemas.records import Subscription

DATASET_TAG, TARGET_TAG = "paribus.dataset", "paribus.target"


class Version(DescribedVersion):
    @classmethod
    async def read(cls, services: Services, name: str, version_or_alias: int | str) -> Self:
        return cls(**vars(await services.mlflow.describe_version(name, version_or_alias)))

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    def rows(self, rule: Subscription) -> dict[str, Any]:
        """The fields of a job that name its dataset and columns, if anything names a dataset."""
        given = rule.model_dump(include={"dataset", "target", "weight", "offset", "predictions"})
        if rule.dataset is not None:
            return given
        if not (dataset := self.tags.get(DATASET_TAG)):
            return {}
        return given | {"dataset": dataset, "target": self._target() or rule.target}

    def rival(self, rule: Subscription) -> int | None:
        """The version to compare with. There is none for a first version, or the champion."""
        number = self.aliases.get(rule.against or "")
        return None if number == self.number else number

    def basis(self, rule: Subscription) -> str:
        """Hash all that the jobs depend on. Jobs with another basis are out of date."""
        asked = rule.model_dump(include={"jobs", "reference"})
        facts = [self.created, self.rival(rule), self.rows(rule), asked]
        if rule.against and rule.against not in self.aliases:  # It may have been misspelt.
            facts += sorted(set(self.aliases) - {"latest"})
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _target(self) -> Any:
        """The tag holds one column's name, or a JSON list of several."""
        text = self.tags.get(TARGET_TAG, "")
        with suppress(ValueError, RecursionError):
            if isinstance(names := json.loads(text), list):
                return names
        return text
