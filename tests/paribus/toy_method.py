"""A method that the product lacks. A test copies it into the library, as an addition would be."""

from typing import Any, ClassVar, Literal

import pandas as pd

from interpret_core.planning.functions import as_function
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.results import Result
from interpret_core.planning.scope import Scope


class LetterCountParams(Params):
    letter: str = "a"
    """The letter to count."""


class LetterCountResult(Result):
    method: Literal["letter_count"] = "letter_count"
    params: LetterCountParams
    counts: dict[str, int]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.counts.items(), columns=["feature", "count"])


class LetterCount(Plan[LetterCountParams, LetterCountResult]):
    """How often a letter occurs in each feature's name."""

    method = "letter_count"
    params_type = LetterCountParams
    result_type = LetterCountResult
    needs_dataset = False
    example: ClassVar = {"letter": "b"}

    @classmethod
    def resolve(cls, params: LetterCountParams, scope: Scope) -> dict[str, Any]:
        return {}

    def units(self, done: Done) -> list[str]:
        return list(self.scope.names)

    def compute(self, unit: str) -> Outcome:
        return unit.count(self.params.letter)

    def combine(self, done: Done) -> LetterCountResult:
        return self.result("none", [], counts={name: done[name] for name in self.scope.names})


letter_count = as_function(LetterCount, LetterCountParams)

__all__ = ["LetterCountResult", "letter_count"]
