"""The Shapley values of every row. Each unit is a run of rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.data.second_table import for_rows, like_reference
from interpret_core.engines.shapley.base import Values, rows_within_memory
from interpret_core.errors import counted
from interpret_core.methods.shapley.attribution import sampled_positions
from interpret_core.methods.shapley.cells import Cells
from interpret_core.methods.shapley.prepared import (
    Decided,
    Prepared,
    explained_outputs,
    resolve_groups,
)
from interpret_core.methods.shapley.reasons import Reasons
from interpret_core.methods.shapley.result import METRIC, ShapleyParams, ShapleyResult
from interpret_core.methods.shapley.row_table import letter_columns, row_table
from interpret_core.methods.shapley.tally import reason_counts, reason_notices, tally
from interpret_core.notices import Notice
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import critical_value, importance
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.results import Importance
from interpret_core.planning.rule_checks import misspelt_protected, protected_features
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.types import Array, Indices

_UNIT_ROWS, _MOST_UNITS = 2**15, 10_000


class Shapley(Plan[ShapleyParams, ShapleyResult]):
    """What each feature adds to each row's prediction, against a reference or its own table."""

    datasets = ("dataset", "reference")
    fewest_rows = 1
    has_row_values = quotes_rows = True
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
        outputs = explained_outputs(params, scope)
        # Without a named class, each row's reasons are for its own, so none is filled in.
        resolved: dict[str, Any] = {"positive_class": None} if params.positive_class is None else {}
        protected_features(params.protected, scope)
        if isinstance(params.groups, Mapping):
            resolved["groups"] = resolve_groups(params.groups, params.reason_codes, scope)
        if (default := scope.limits.result_rows) is not None:
            n_rows = min(header.n_rows, params.max_rows or header.n_rows)
            n_held = min(n_rows, default if params.rows is None else params.rows)
            if params.rows is None and n_held < n_rows:
                resolved["rows"] = n_held
            scope.limits.require(
                "max_result_values",
                n_held * len(scope.names) * len(outputs.positions),
                "Numbers in the result",
                "Lower 'rows', or ask for fewer outputs.",
            )
        return resolved

    def units(self, done: Done) -> list[str]:
        n_rows, prepared = len(self.study.data), self._prepared
        size = min(_UNIT_ROWS, prepared.explainer.unit_rows)
        most = rows_within_memory(len(prepared.players) * len(prepared.base))
        size = min(max(size, -(-n_rows // _MOST_UNITS)), most)
        return [f"{start}:{min(start + size, n_rows)}" for start in range(0, n_rows, size)]

    def compute(self, unit: str) -> Outcome:
        return {name: array.tolist() for name, array in self._arrays(unit).items()}

    def run(self) -> ShapleyResult:
        """Within one process, the outcomes need not become JSON."""
        return self.combine({unit: self._arrays(unit) for unit in self.units({})})

    def _arrays(self, unit: str) -> dict[str, Array]:
        """Gives sums for the importances, and the values of the rows that the result needs."""
        span = _span(unit)
        found = self._explain(span)
        held = slice(max(self._n_held - span.start, 0))
        decided = self._decide(span, found, slice(None) if self._is_letter else held)
        if self.keep_rows:
            self.keep_rows(unit, self._table(span, found, decided))
        shares, sizes = self._rows.shares[span], np.abs(found.values)
        pooled = sizes[..., 0] if sizes.shape[2] == 1 else sizes.mean(axis=2)
        sampled = self._sampled[(self._sampled >= span.start) & (self._sampled < span.stop)]
        arrays = {
            "sizes": np.einsum("r,rpo->po", shares, sizes),
            "moments": np.array([shares**2 @ pooled, shares**2 @ pooled**2]),
            "n_rough": np.array(found.n_rough),
            "predictions": found.predictions[held].flatten(),
            "values": found.values[held].flatten(),
            "errors": np.empty(0) if found.errors is None else found.errors[held].flatten(),
            "sampled": found.values[sampled - span.start].ravel(),
            "label": np.empty(0),
            "probability": np.empty(0),
        }
        if decided:
            arrays["label"] = decided.decisions[held]
            if decided.probabilities is not None:
                arrays["probability"] = decided.probabilities[held].ravel()
        if self._is_letter:
            arrays |= tally(self._prepared.reasoner, found.values, decided and decided.decisions)
        return arrays

    def _decide(self, span: slice, found: Values, part: slice) -> Decided | None:
        """Decides a part of the span's rows. It gives None if there is nothing to decide."""
        frame, offset = self._rows.frame.iloc[span].iloc[part], self._rows.offset
        if not (self._prepared.decider and len(frame)):
            return None
        # The values leave a row's offset out, but the decision that a rule makes does not.
        offset = offset[span][part] if offset is not None and self.params.has_rule else None
        with self.study.naming_suspects():
            return self._prepared.decide(frame, found.predictions[part], offset)

    def _table(self, span: slice, found: Values, decided: Decided | None) -> pd.DataFrame:
        letter = letter_columns(self._prepared, found, decided) if self._is_letter else {}
        return row_table(self._prepared, self._rows.rows[span], found, letter)

    @property
    def _is_letter(self) -> bool:
        return self.params.has_rule and self.params.reasons > 0

    def row_batches(
        self, kept: Callable[[str], pd.DataFrame | None] = lambda unit: None
    ) -> Iterator[pd.DataFrame]:
        for unit in self.units({}):
            if (table := kept(unit)) is None:
                found = self._explain(span := _span(unit))
                decided = self._decide(span, found, slice(None)) if self._is_letter else None
                table = self._table(span, found, decided)
            yield table

    def combine(self, done: Done) -> ShapleyResult:
        # A job that was in flight during an upgrade may have saved units that lack some fields.
        outcomes = [
            done[unit] if "sampled" in done[unit] else self._arrays(unit)
            for unit in self.units(done)
        ]
        prepared = self._prepared
        data = Cells(self.study, self._rows.rows[: self._n_held], prepared.players)
        categorical = self._reference.categorical | self._rows.categorical
        notices = list(self._notices(sum(int(one["n_rough"]) for one in outcomes)))
        counts: dict[str, Any] = {}
        if self._is_letter:
            counts = reason_counts(prepared.reasoner, outcomes)
            notices += reason_notices(prepared.reasoner, outcomes)
        return self.result(
            prepared.explainer.name,
            notices,
            **counts,
            engine_fallback=prepared.fallback,
            scale=prepared.outputs.scale,
            exact=prepared.explainer.is_exact,
            background_rows=prepared.explainer.n_background,
            classes=self.scope.info.classes,
            features=list(prepared.players),
            categorical=[
                name
                for name, columns in prepared.players.items()
                if len(columns) > 1 or columns[0] in categorical
            ],
            importances=list(self._importances(outcomes)),
            attributions=list(self._attributions(outcomes, data)),
            data=data,
            sample=self._sample(outcomes),
        )

    def _attributions(self, outcomes: list[Outcome], data: Cells) -> Iterator[dict[str, Any]]:
        prepared, info = self._prepared, self.scope.info
        features, n_outputs = list(prepared.players), len(prepared.base)
        predictions, probabilities = (
            _joined(outcomes, name, n_outputs) for name in ("predictions", "probability")
        )
        values, errors = (
            _joined(outcomes, name, len(features), n_outputs) for name in ("values", "errors")
        )
        decisions, reasoner = _joined(outcomes, "label").astype(np.intp), prepared.reasoner
        predicted = prepared.decider.labels(decisions) if prepared.decider else None
        has_probabilities = "probability" in info.abilities
        for k, label in enumerate(prepared.outputs.labels):
            yield {
                "output": label,
                "base": prepared.base[k],
                "rows": self._rows.rows[: self._n_held].tolist(),
                "predictions": predictions[:, k].tolist(),
                "predicted_classes": predicted,
                "probabilities": probabilities[:, k].tolist() if has_probabilities else None,
                "values": values[..., k],
                "errors": None if prepared.explainer.is_exact else errors[..., k],
                "reasons": Reasons(reasoner, values, decisions, k, data),
                "reasons_for": reasoner.explains,
            }

    def _sample(self, outcomes: list[Outcome]) -> dict[str, Any] | None:
        if not len(self._sampled):
            return None
        players, rows = self._prepared.players, self._rows.rows[self._sampled]
        values = _joined(outcomes, "sampled", len(players), len(self._prepared.base))
        return {
            "rows": rows.tolist(),
            "values": list(np.moveaxis(values, -1, 0)),
            "data": Cells(self.study, rows, players),
        }

    @cached_property
    def _n_held(self) -> int:
        """How many of the first rows the result holds."""
        n_rows = len(self._rows)
        return n_rows if self.params.rows is None else min(n_rows, self.params.rows)

    @cached_property
    def _sampled(self) -> Indices:
        """The rows that pictures need. There are none if the result holds every row."""
        if self._n_held == len(self._rows):
            return np.empty(0, np.intp)
        width = len(self._prepared.players) * len(self._prepared.base)
        return sampled_positions(len(self._rows), self._n_held, width, self.params.seed)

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
        yield from misspelt_protected(self.params.protected, self.scope)
        if n_rough:
            message = (
                f"For {counted(n_rough, 'row')} of {len(self._rows):,}, sampling reached its "
                "budget before every standard error was within 'tolerance'. The errors say how "
                "far it got."
            )
            yield Notice(code="tolerance_not_reached", message=message, features=[])


def _joined(outcomes: list[Outcome], name: str, *shape: int) -> Array:
    return np.asarray(np.concatenate([one[name] for one in outcomes]).reshape(-1, *shape))


def _span(unit: str) -> slice:
    return slice(*map(int, unit.split(":")))


shapley = as_function(Shapley, ShapleyParams)

__all__ = ["ShapleyResult", "shapley"]
