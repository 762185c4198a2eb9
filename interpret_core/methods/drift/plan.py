"""One model on two datasets: its scores, its mean prediction, and each feature's values."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.engines.shapley import checked_engine
from interpret_core.engines.shapley.base import Game
from interpret_core.engines.shapley.means import MeanValues
from interpret_core.errors import InputError
from interpret_core.methods.drift.findings import RULES, Evidence, drift_findings
from interpret_core.methods.drift.notices import drift_notices
from interpret_core.methods.drift.periods import Span, cut_periods, first_period
from interpret_core.methods.drift.result import DriftResult
from interpret_core.methods.drift.schemas import DriftParams, MeanDrift, Period, ScoreDrift, Shift
from interpret_core.methods.drift.scores import (
    period_scores,
    score_drifts,
)
from interpret_core.methods.drift.tables import Tables
from interpret_core.methods.shapley.prepared import choose_outputs, refusing_wrong_engine
from interpret_core.metrics.regression import WITHOUT_INTERVAL
from interpret_core.models.model import Model
from interpret_core.planning.functions import as_function
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import metric_names
from interpret_core.planning.study import Study

_UNIT_FEATURES, _UNIT_PERIODS = 16, 4


class Drift(Plan[DriftParams, DriftResult]):
    """How the rows, the predictions and the scores differ from the reference's, also by period."""

    datasets = ("dataset", "reference")
    finding_codes = RULES.codes
    example: ClassVar = {"metrics": ["r2"]}

    def __init__(self, study: Study, params: DriftParams) -> None:
        self._periods = (
            None if params.by is None else cut_periods(study, str(params.by), params.every)
        )
        self._spans = self._periods.spans if self._periods else []
        self._whole, self._baseline = study, None
        if "reference" not in study.others:
            self._baseline = first = first_period(self._spans)
            study.others["reference"] = study.of_rows(first.rows)
            study = study.of_rows(np.setdiff1d(np.arange(len(study.data)), first.rows))
        super().__init__(study, params)
        self._tables = Tables(study)

    @classmethod
    def study_params(cls, params: DriftParams, role: str) -> Params:
        # A model without names knows its columns by the dataset's, and not by the reference's.
        return params.model_copy(update={"categorical": ()}) if role == "reference" else params

    @classmethod
    def resolve(cls, params: DriftParams, scope: Scope) -> dict[str, Any]:
        if params.every and params.by is None:
            message = "'every' cuts a column of dates into periods. Name that column in 'by'."
            raise InputError("invalid_params", message, option="by")
        if "reference" not in scope.others and params.by is None:
            raise InputError(
                "dataset_required",
                "drift holds the dataset against earlier rows, such as those that the model was "
                "trained on. Give them as 'reference', or name a column of dates in 'by'.",
                option="reference",
            )
        other = scope.others.get("reference", scope)
        ours, theirs = (one.require_dataset(cls.method) for one in (scope, other))
        by = None if params.by is None else scope.any_columns([params.by], "by")[0]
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
            return {"metrics": None, "by": by}
        metrics = metric_names(params.metrics, params, scope)
        # No finding rests on a score without an interval, so a gate on these could never close.
        if set(metrics) <= WITHOUT_INTERVAL:
            metrics += scope.info.default_metrics[:1] or ["neg_mean_absolute_error"]
        return {"metrics": metrics, "by": by}

    def units(self, done: Done) -> list[str]:
        firsts = range(0, len(self.scope.names), _UNIT_FEATURES)
        parts = range(self._contributions.n_parts if self._output else 0)
        kinds = {
            "features": firsts,
            "change": parts,
            "periods": range(0, len(self._spans), _UNIT_PERIODS),
        }
        return ["scores", *(f"{kind} {n}" for kind, numbers in kinds.items() for n in numbers)]

    def compute(self, unit: str) -> Outcome:
        kind, _, number = unit.partition(" ")
        if kind == "scores":
            found = score_drifts(self.study, self.params.metrics or (), self.params.threshold)
            return [one.model_dump(mode="json") for one in found]
        if kind == "features":
            columns = range(len(self.scope.names))[int(number) :][:_UNIT_FEATURES]
            return [self._tables.shift(column) for column in columns]
        if kind == "periods":
            spans = self._spans[int(number) :][:_UNIT_PERIODS]
            return [self._period(span).model_dump(mode="json") for span in spans]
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
            [
                *drift_notices(self.study, self.params, scores),
                *(self._periods.notices if self._periods else ()),
            ],
            params=self.params.model_copy(update={"every": self._periods and self._periods.every}),
            periods=[one for unit in units if unit.startswith("periods") for one in done[unit]],
            reference_period=self._baseline and self._baseline.name,
            n_reference_rows=len(self._tables.reference.data),
            findings=[],
            scores=scores,
            scale=output and output.scale,
            output=output and output.labels[0],
            change=values.sum() if output else None,
            exact=errors is None,
            means=self._own_means(self._tables),
            other_means=self._other_means(self._tables),
            features=[
                shift | {"contribution": values[k], "error": None if errors is None else errors[k]}
                for k, shift in enumerate(shifts)
            ],
        )
        return draft.model_copy(update={"findings": drift_findings(draft)})

    @cached_property
    def _output(self) -> Outputs | None:
        """The one output whose change is shared out."""
        _ = self._tables.data  # which names a column of the wrong type, where the model would not
        outputs = _outputs(self.params, self.scope, self.study.model)
        if outputs is None or len(outputs.positions) == 1:
            return outputs
        ours, theirs = self._tables.predictions(self._as_served(outputs))
        moves = np.abs(self.study.data.shares @ ours - self._tables.reference.data.shares @ theirs)
        if not self.scope.info.classes:  # each target has its own units
            moves /= np.maximum(np.vstack([ours, theirs]).std(axis=0), np.finfo(float).tiny)
        k = int(moves.argmax())
        return replace(outputs, labels=[outputs.labels[k]], positions=[outputs.positions[k]])

    def _as_served(self, outputs: Outputs) -> Outputs:
        return replace(outputs, scale=Outputs.choose(self.scope, False, None, None).scale)

    @cached_property
    def _contributions(self) -> MeanValues:
        study, output, (rows, reference) = self.study, self._output, self._tables.data
        assert output
        self._tables.predictions(output)  # so that a refusal names the table that caused it
        positions = [0] if output.is_binary and output.scale == "raw" else output.positions
        game = Game([[column] for column in range(len(self.scope.names))], output.scale, positions)
        with refusing_wrong_engine(), study.naming_suspects():
            engine = checked_engine(self.params.engine, study.model, reference, rows)[0]
            return MeanValues(engine, game, rows, reference, study.checkpoint)

    def _own_means(self, tables: Tables) -> list[MeanDrift]:
        both = [self._as_served(self._output), self._output] if self._output else []
        return [next(tables.means(one)) for one in {one.scale: one for one in both}.values()]

    def _other_means(self, tables: Tables) -> list[MeanDrift]:
        if not (output := self._output) or output.is_binary:
            return []
        means = tables.means(Outputs.choose(self.scope, False, None, None))
        return [one for one in means if one.output != output.labels[0]]

    def _period(self, span: Span) -> Period:
        params, study = self.params, self._whole.of_rows(span.rows)
        tables, y = Tables(study), study.data.y
        means = [*self._own_means(tables)[:1], *self._other_means(tables)]
        scores = list(period_scores(study, params.metrics or (), params.threshold))
        features = [Shift(**tables.shift(column)) for column in range(len(self.scope.names))]
        evidence = Evidence(scores, means, features, n_looks=len(self._spans) + 1)
        return Period(
            period=span.name,
            start=span.start,
            rows=len(span.rows),
            labelled_rows=0 if y is None else int(has_target(y).sum()),
            mean=means[0].dataset if means else None,
            mean_ci=means[0].ci if means else None,
            scores=scores,
            features=features,
            findings=RULES.run(evidence, ()),
        )


def _outputs(params: DriftParams, scope: Scope, model: Model | None = None) -> Outputs | None:
    """Choose the outputs whose change may be shared out. A model of labels alone has none."""
    has_numbers = not scope.info.classes or {"probability", "raw"} & set(scope.info.abilities)
    if not has_numbers and params.response == "auto" and params.output is None:
        return None
    wanted = None if params.output is None else [params.output]
    return choose_outputs(scope, params.response, wanted, params.positive_class, model)


drift = as_function(Drift, DriftParams)

__all__ = ["DriftResult", "drift"]
