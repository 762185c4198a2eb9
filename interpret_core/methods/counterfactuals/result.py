"""What `counterfactuals` gives."""

from collections.abc import Iterator
from typing import Any, Literal

import pandas as pd

from interpret_core.display.sections import Opening, Section
from interpret_core.methods.counterfactuals import sections
from interpret_core.methods.counterfactuals.schemas import (
    Counterfactual,
    CounterfactualsParams,
    EarlierAdvice,
    Recourse,
)
from interpret_core.planning.results import Finding, Result, tidy
from interpret_core.types import Label


class CounterfactualsResult(Result):
    _title = "What would have to change"

    method: Literal["counterfactuals"] = "counterfactuals"
    params: CounterfactualsParams
    against_sha256: str | None = None
    reference_sha256: str | None = None
    output: Label | None
    """The class whose probability each `prediction` is. It is null for a regressor."""
    exact: bool
    """Whether the answer for every row is proved, including the rows that are not held."""
    counterfactuals: list[Counterfactual]
    """There is one for each of the first `rows` rows."""
    recourse: list[Recourse]
    """The first entry covers all rows that lack the outcome. Then each protected group has one."""
    earlier_advice: EarlierAdvice | None
    """How the advice given under the model in `against` fares. It is null without that model."""
    findings: list[Finding]

    def to_frame(self) -> pd.DataFrame:
        """Gives one line for each change, and one for each row that has no option."""
        lines: list[dict[str, Any]] = []
        for one in self.counterfactuals:
            row = {name: getattr(one, name) for name in ("row", "status", "exact", "prediction")}
            lines += [
                row
                | dict(change)
                | {"option": number, "cost": own.cost, "new_prediction": own.prediction}
                for number, own in enumerate(one.options, 1)
                for change in own.changes
            ] or [row]
        labels = ["row", "status", "exact", "option", "feature", "old", "new"]
        frame = tidy(lines, labels, ["cost", "prediction", "new_prediction"])
        return frame.astype({"row": int, "exact": bool, "option": "Int64"})

    def opening(self) -> Opening:
        opening = super().opening()
        opening.verdict += sections.verdict(self.params, self.recourse[0], self.earlier_advice)
        if self.recourse[0].rows == 1:
            opening.verdict += sections.lone_advice(self.counterfactuals)
        return opening

    def sections(self) -> Iterator[Section]:
        if self.recourse[0].rows > 1:
            yield from sections.advice_section(self.recourse[0])
            yield from sections.group_sections(self.recourse[1:])
        yield from sections.row_section(self.counterfactuals, self.recourse[0].rows, self.output)
