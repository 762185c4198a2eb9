"""One model on two datasets: its scores, its mean prediction, and each feature's values."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from interpret_core.data.known_levels import as_written
from interpret_core.data.rows import Data, Feature
from interpret_core.data.second_table import for_rows, like_reference
from interpret_core.engines.shapley import checked_engine
from interpret_core.engines.shapley.base import Game
from interpret_core.engines.shapley.means import MeanValues
from interpret_core.errors import InputError
from interpret_core.methods.drift.findings import RULES
from interpret_core.methods.drift.notices import drift_notices
from interpret_core.methods.drift.result import DriftResult
from interpret_core.methods.drift.schemas import DriftParams, MeanDrift, ScoreDrift
from interpret_core.methods.drift.scores import (
    difference_interval,
    estimate,
    score_drifts,
    weightings,
)
from interpret_core.methods.drift.shifts import measure_shift
from interpret_core.methods.shapley.prepared import choose_outputs, refusing_wrong_engine
from interpret_core.metrics.regression import WITHOUT_INTERVAL
from interpret_core.models.model import Model
from interpret_core.planning.functions import as_function
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope, about
from interpret_core.planning.scoring import metric_names
from interpret_core.planning.study import Study
from interpret_core.types import Floats

_UNIT_FEATURES = 16


class Drift(Plan[DriftParams, DriftResult]):
    """How the rows, the predictions and the scores differ from those on `reference`."""

    datasets = ("dataset", "reference")
    finding_codes = RULES.codes
    example: ClassVar = {"metrics": ["r2"]}

    @classmethod
    def study_params(cls, params: DriftParams, role: str) -> Params:
        # A model without names knows its columns by the dataset's, and not by the reference's.
        return params.model_copy(update={"categorical": ()}) if role == "reference" else params

    @classmethod
    def resolve(cls, params: DriftParams, scope: Scope) -> dict[str, Any]:
        if "reference" not in scope.others:
            raise InputError(
                "dataset_required",
                "drift holds the dataset against earlier rows, such as those that the model was "
                "trained on. Give them as 'reference'.",
                option="reference",
            )
        ours, theirs = (s.require_dataset(cls.method) for s in (scope, scope.others["reference"]))
        if ours.has_offset != theirs.has_offset and (theirs.has_offset or theirs.n_targets):
            raise InputError(
                "invalid_data",
                f"Only the {'dataset' if ours.has_offset else 'reference'} has an offset, so the "
                "two would not be scored alike. Give both one (in the library, 'offset' and "
                "'reference_offset').",
            )
        _outputs(params, scope)
        if params.metrics and not theirs.n_targets:
            scope.require_target(cls.method)
        is_scored = params.metrics or (
            scope.info.default_metrics and ours.n_targets + theirs.n_targets
        )
        if not is_scored:
            return {"metrics": None}
        metrics = metric_names(params.metrics, params, scope)
        # No finding rests on a score without an interval, so a gate on these could never close.
        if set(metrics) <= WITHOUT_INTERVAL:
            metrics += scope.info.default_metrics[:1] or ["neg_mean_absolute_error"]
        return {"metrics": metrics}

    def units(self, done: Done) -> list[str]:
        firsts = range(0, len(self.scope.names), _UNIT_FEATURES)
        parts = range(self._contributions.n_parts if self._output else 0)
        return ["scores", *(f"features {n}" for n in firsts), *(f"change {n}" for n in parts)]

    def compute(self, unit: str) -> Outcome:
        kind, _, number = unit.partition(" ")
        if kind == "scores":
            found = score_drifts(self.study, self.params.metrics or (), self.params.threshold)
            return [one.model_dump(mode="json") for one in found]
        if kind == "features":
            columns = range(len(self.scope.names))[int(number) :][:_UNIT_FEATURES]
            return [self._shift(column) for column in columns]
        contributions = self._contributions
        with refusing_wrong_engine(), self.study.naming_suspects():
            return contributions.part(int(number)).tolist()

    def combine(self, done: Done) -> DriftResult:
        units, output = self.units(done), self._output
        shifts = [one for unit in units if unit.startswith("features") for one in done[unit]]
        values: Any = [None] * len(shifts)
        errors: Any = None
        if output:
            parts = [done[unit] for unit in units if unit.startswith("change")]
            values, errors = self._contributions.combine(parts)
            if output.is_binary and output.scale == "raw":  # one score, for the second class
                values = output.take(values[:, None])[:, 0] + 0.0
        scores = [ScoreDrift(**one) for one in done["scores"]]
        draft = self.result(
            self._contributions.name if output else self.study.start_engine([]).name,
            drift_notices(self.study, self.params, scores),
            n_reference_rows=len(self._other.data),
            findings=[],
            scores=scores,
            scale=output and output.scale,
            output=output and output.labels[0],
            change=values.sum() if output else None,
            exact=errors is None,
            means=self._own_means(),
            other_means=self._other_means(),
            features=[
                shift | {"contribution": values[k], "error": None if errors is None else errors[k]}
                for k, shift in enumerate(shifts)
            ],
        )
        return draft.model_copy(update={"findings": RULES.run(draft, draft.warnings)})

    @property
    def _other(self) -> Study:
        return self.study.others["reference"]

    @cached_property
    def _tables(self) -> tuple[Data, Data]:
        """The dataset and the reference, with like names and types."""
        reference = for_rows(self._other.data, self.study.data)
        return like_reference(self.study.data, reference), reference

    @cached_property
    def _output(self) -> Outputs | None:
        """The one output whose change is shared out."""
        _ = self._tables  # which names a column of the wrong type, where the model would not
        outputs = _outputs(self.params, self.scope, self.study.model)
        if outputs is None or len(outputs.positions) == 1:
            return outputs
        ours, theirs = self._predictions(self._as_served(outputs))
        moves = np.abs(self.study.data.shares @ ours - self._other.data.shares @ theirs)
        if not self.scope.info.classes:  # each target has its own units
            moves /= np.maximum(np.vstack([ours, theirs]).std(axis=0), np.finfo(float).tiny)
        k = int(moves.argmax())
        return replace(outputs, labels=[outputs.labels[k]], positions=[outputs.positions[k]])

    def _as_served(self, outputs: Outputs) -> Outputs:
        return replace(outputs, scale=Outputs.choose(self.scope, False, None, None).scale)

    def _predictions(self, outputs: Outputs) -> tuple[Floats, Floats]:
        def of(study: Study) -> Floats:
            scale = outputs.scale
            return outputs.take(study.start_engine([scale]).baseline([scale])[scale])

        ours = of(self.study)
        with about("reference"):
            return ours, of(self._other)

    @cached_property
    def _contributions(self) -> MeanValues:
        study, output, (rows, reference) = self.study, self._output, self._tables
        assert output
        self._predictions(output)  # so that a refusal names the table that caused it
        positions = [0] if output.is_binary and output.scale == "raw" else output.positions
        game = Game([[column] for column in range(len(self.scope.names))], output.scale, positions)
        with refusing_wrong_engine(), study.naming_suspects():
            engine = checked_engine(self.params.engine, study.model, reference, rows)[0]
            return MeanValues(engine, game, rows, reference, study.checkpoint)

    def _own_means(self) -> list[MeanDrift]:
        both = [self._as_served(self._output), self._output] if self._output else []
        return [next(self._means(one)) for one in {one.scale: one for one in both}.values()]

    def _other_means(self) -> list[MeanDrift]:
        if not (output := self._output) or output.is_binary:
            return []
        means = self._means(Outputs.choose(self.scope, False, None, None))
        return [one for one in means if one.output != output.labels[0]]

    def _means(self, outputs: Outputs) -> Iterator[MeanDrift]:
        ours, theirs = self._predictions(outputs)
        for label, *both in zip(outputs.labels, ours.T, theirs.T, strict=True):
            pairs = [
                [estimate(float(s @ p), p, s) for p, s in zip(both, shares, strict=True)]
                for shares in weightings(*self._tables)
            ]
            now, then = (one.value for one in pairs[0])
            yield MeanDrift(
                scale=outputs.scale,
                output=label,
                dataset=now,
                reference=then,
                ci=difference_interval(pairs) or (0, 0),
                std=float(np.sqrt(self._other.data.shares @ (both[1] - then) ** 2)),
            )

    def _shift(self, position: int) -> dict[str, Any]:
        self.study.checkpoint()
        (rows, reference), name = self._tables, self.scope.names[position]
        sides = (self._other, reference), (self.study, rows)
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


def _outputs(params: DriftParams, scope: Scope, model: Model | None = None) -> Outputs | None:
    """Choose the outputs whose change may be shared out. A model of labels alone has none."""
    has_numbers = not scope.info.classes or {"probability", "raw"} & set(scope.info.abilities)
    if not has_numbers and params.response == "auto" and params.output is None:
        return None
    wanted = None if params.output is None else [params.output]
    return choose_outputs(scope, params.response, wanted, params.positive_class, model)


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


drift = as_function(Drift, DriftParams)

__all__ = ["DriftResult", "drift"]
