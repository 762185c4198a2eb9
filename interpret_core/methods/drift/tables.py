"""A dataset, or a period of it, beside the reference: their means and their features' values."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.known_levels import as_written
from interpret_core.data.rows import Data, Feature
from interpret_core.data.second_table import for_rows, like_reference
from interpret_core.methods.drift.schemas import MeanDrift
from interpret_core.methods.drift.scores import difference_interval, estimate, weightings
from interpret_core.methods.drift.shifts import measure_shift
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.scope import about
from interpret_core.planning.study import Study
from interpret_core.types import Floats


class Tables:
    def __init__(self, study: Study) -> None:
        self.study, self.reference = study, study.others["reference"]

    @cached_property
    def data(self) -> tuple[Data, Data]:
        """The dataset and the reference, with like names and types."""
        reference = for_rows(self.reference.data, self.study.data)
        return like_reference(self.study.data, reference), reference

    def predictions(self, outputs: Outputs) -> tuple[Floats, Floats]:
        def of(study: Study) -> Floats:
            scale = outputs.scale
            return outputs.take(study.start_engine([scale]).baseline([scale])[scale])

        ours = of(self.study)
        with about("reference"):
            return ours, of(self.reference)

    def means(self, outputs: Outputs) -> Iterator[MeanDrift]:
        ours, theirs = self.predictions(outputs)
        for label, *both in zip(outputs.labels, ours.T, theirs.T, strict=True):
            pairs = [
                [estimate(float(s @ p), p, s) for p, s in zip(both, shares, strict=True)]
                for shares in weightings(*self.data)
            ]
            now, then = (one.value for one in pairs[0])
            yield MeanDrift(
                scale=outputs.scale,
                output=label,
                dataset=now,
                reference=then,
                ci=difference_interval(pairs) or (0, 0),
                std=float(np.sqrt(self.reference.data.shares @ (both[1] - then) ** 2)),
            )

    def shift(self, position: int) -> dict[str, Any]:
        self.study.checkpoint()
        (rows, reference), name = self.data, self.study.scope.names[position]
        sides = (self.reference, reference), (self.study, rows)
        columns = [_column(study, data, position)[data.shares > 0] for study, data in sides]
        categorical = position in rows.categorical | reference.categorical
        if categorical and columns[0].dtype != columns[1].dtype:
            columns = [column.astype(object) for column in columns]
        both = Feature(position, pd.concat(columns, ignore_index=True), categorical)
        shifts = [
            measure_shift(both, theirs[theirs > 0], ours[ours > 0])
            for ours, theirs in weightings(rows, reference)
        ]
        return {"feature": name, **shifts[0], "p_value": max(one["p_value"] for one in shifts)}


def _column(study: Study, data: Data, position: int) -> "pd.Series[Any]":
    """Give a feature's values, including unknown levels that the model takes for gaps."""
    column = data.feature(position).values
    if position not in study.model.columns.typed:
        return column
    given = study.source.frame[name := study.scope.columns[position]]
    if any(isinstance(level, str) for level in study.model.columns.levels.get(position, ())):
        written = as_written(study.source, study.source.written_text(name))
        given = given if written is None else written.where(given.notna())
    given = given.take(data.rows)
    return column.astype(object).where(column.notna(), given.to_numpy(dtype=object))
