"""Shapley values of every row, a run of rows to a unit."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.data.second_table import for_rows, like_reference
from interpret_core.engines.shapley.base import Values, rows_within_memory
from interpret_core.errors import counted
from interpret_core.methods.shapley.prepared import Prepared, choose_outputs, resolve_groups
from interpret_core.methods.shapley.result import METRIC, ShapleyParams, ShapleyResult
from interpret_core.methods.shapley.row_table import row_table
from interpret_core.methods.shapley.words import own_values, reasons
from interpret_core.notices import Notice
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import critical_value, importance
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.results import Importance
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study

_UNIT_PREDICTIONS, _UNIT_ROWS, _MOST_UNITS = 2**20, 2**15, 2000


class Shapley(Plan[ShapleyParams, ShapleyResult]):
    """What each feature adds to each row's prediction, against the rows of `reference` or X."""

    datasets = ("dataset", "reference")
    fewest_rows = 1
    has_row_values = True
    example: ClassVar = {"rows": 20, "reasons": 3}

    def __init__(self, study: Study, params: ShapleyParams, prepared: Prepared | None = None):
        super().__init__(study, params)
        self._given = prepared

    @classmethod
    def study_params(cls, params: ShapleyParams, role: str) -> Params:
        if role != "reference":
            return params
        return params.model_copy(update={"max_rows": None, "categorical": ()})

    @classmethod
    def resolve(cls, params: ShapleyParams, scope: Scope) -> dict[str, Any]:
        header = scope.require_dataset(cls.method)
        outputs = choose_outputs(scope, params.response, params.outputs, params.positive_class)
        n_rows = min(params.rows, header.n_rows, params.max_rows or header.n_rows)
        scope.limits.require(
            "max_result_values",
            n_rows * len(scope.names) * len(outputs.positions),
            "Numbers in the result",
            "Lower 'rows', or ask for fewer outputs.",
        )
        if isinstance(params.groups, Mapping):
            return {"groups": resolve_groups(params.groups, scope)}
        return {}

    def units(self, done: Done) -> list[str]:
        n_rows, prepared = len(self.study.data), self._prepared
        size = min(_UNIT_ROWS, int(_UNIT_PREDICTIONS / prepared.explainer.row_cost))
        most = rows_within_memory(len(prepared.players) * len(prepared.base))
        size = min(max(size, -(-n_rows // _MOST_UNITS)), most)
        return [f"{start}:{min(start + size, n_rows)}" for start in range(0, n_rows, size)]

    def compute(self, unit: str) -> Outcome:
        """Sums for the importances, and the values of only those rows that the result holds."""
        span = _span(unit)
        found = self._explain(span)
        if self.keep_rows:
            self.keep_rows(unit, row_table(self._prepared, self._rows.rows[span], found))
        shares, sizes = self._rows.shares[span], np.abs(found.values)
        pooled = sizes[..., 0] if sizes.shape[2] == 1 else sizes.mean(axis=2)
        shown = slice(max(self.params.rows - span.start, 0))
        return {
            "sizes": np.einsum("r,rpo->po", shares, sizes).tolist(),
            "moments": [(shares**2 @ pooled).tolist(), (shares**2 @ pooled**2).tolist()],
            "n_rough": found.n_rough,
            "predictions": found.predictions[shown].ravel().tolist(),
            "values": found.values[shown].ravel().tolist(),
            "errors": [] if found.errors is None else found.errors[shown].ravel().tolist(),
        }

    def row_batches(
        self, kept: Callable[[str], pd.DataFrame | None] = lambda unit: None
    ) -> Iterator[pd.DataFrame]:
        for unit in self.units({}):
            if (table := kept(unit)) is None:
                span = _span(unit)
                table = row_table(self._prepared, self._rows.rows[span], self._explain(span))
            yield table

    def combine(self, done: Done) -> ShapleyResult:
        outcomes, prepared = [done[unit] for unit in self.units(done)], self._prepared
        features, rows = list(prepared.players), self._rows.rows[: self.params.rows]
        data = own_values(self.study, rows, prepared.players)
        is_exact, n_outputs = prepared.explainer.is_exact, len(prepared.base)
        categorical = self._reference.categorical | self._rows.categorical

        def joined(name: str, *shape: int) -> Any:
            return np.concatenate([one[name] for one in outcomes]).reshape(-1, *shape, n_outputs)

        predictions = joined("predictions")
        values, errors = joined("values", len(features)), joined("errors", len(features))
        attributions = [
            {
                "output": label,
                "base": prepared.base[k],
                "rows": rows.tolist(),
                "predictions": predictions[:, k].tolist(),
                "values": values[..., k].tolist(),
                "errors": None if is_exact else errors[..., k].tolist(),
                "reasons": reasons(values[..., k], data, features, self.params.reasons),
            }
            for k, label in enumerate(prepared.outputs.labels)
        ]
        return self.result(
            prepared.explainer.name,
            self._notices(sum(one["n_rough"] for one in outcomes)),
            engine_fallback=prepared.fallback,
            scale=prepared.outputs.scale,
            exact=is_exact,
            background_rows=prepared.explainer.n_background,
            features=features,
            categorical=[
                name
                for name, columns in prepared.players.items()
                if len(columns) > 1 or columns[0] in categorical
            ],
            importances=list(self._importances(outcomes)),
            attributions=attributions,
            data=data,
        )

    @cached_property
    def _reference(self) -> Data:
        if self._given:
            return self._given.reference
        other = self.study.others.get("reference")
        return for_rows(other.data, self.study.data) if other else self.study.data

    @cached_property
    def _rows(self) -> Data:
        data = self.study.data
        return data if self._reference is data else like_reference(data, self._reference)

    @cached_property
    def _prepared(self) -> Prepared:
        if self._given:
            return self._given
        study, rows = self.study, self._rows
        with study.naming_suspects():
            return Prepared(
                study.model, self.scope, self.params, self._reference, rows, study.checkpoint
            )

    def _explain(self, span: slice) -> Values:
        prepared, frame = self._prepared, self._rows.frame
        with self.study.naming_suspects():
            return prepared.explain(frame.iloc[span], self.study.checkpoint)

    def _importances(self, outcomes: list[Outcome]) -> Iterator[Importance]:
        sizes = np.sum([one["sizes"] for one in outcomes], axis=0)
        first, second = np.sum([one["moments"] for one in outcomes], axis=0)
        shares, means = self._rows.shares, sizes.mean(axis=1)
        n_rows = int(np.count_nonzero(shares))
        variances = np.maximum(second - 2 * means * first + means**2 * (shares @ shares), 0)
        halves = critical_value(n_rows) * np.sqrt(variances * n_rows / max(n_rows - 1, 1))
        for k, (name, columns) in enumerate(self._prepared.players.items()):
            names = [self.scope.names[column] for column in columns]
            yield importance(name, names, METRIC, sizes[k], halves[k] if n_rows > 1 else None)

    def _notices(self, n_rough: int) -> Iterator[Notice]:
        yield from self.study.reference_notices()
        if len(self._reference) == 1 and "reference" not in self.study.others:
            message = (
                "The one row is its own background, so every value is 0. "
                "Give the rows to compare it with as 'reference'."
            )
            yield Notice(code="no_background", message=message, features=[])
        yield from self._prepared.notices()
        if n_rough:
            message = (
                f"For {counted(n_rough, 'row')} of {len(self._rows):,}, sampling reached its "
                "budget before every standard error was within 'tolerance'. The errors say how "
                "far it got."
            )
            yield Notice(code="tolerance_not_reached", message=message, features=[])


def _span(unit: str) -> slice:
    return slice(*map(int, unit.split(":")))


shapley = as_function(Shapley, ShapleyParams)

__all__ = ["ShapleyResult", "shapley"]
