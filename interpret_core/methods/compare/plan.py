"""Two models on the same rows, shuffles and grids."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

from interpret_core.data.names import Header
from interpret_core.data.rows import Feature
from interpret_core.data.source import Source
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError, listing
from interpret_core.methods.compare.findings import compare_findings
from interpret_core.methods.compare.pairing import (
    Side,
    difference,
    effect_changes,
    flips,
    importance_changes,
)
from interpret_core.methods.compare.result import CompareParams, CompareResult, ScoreChange
from interpret_core.methods.scores import column_roles, drawn_outputs, interval
from interpret_core.metrics import Scorer
from interpret_core.metrics.own_losses import how_to_give, metric_advice, own_values
from interpret_core.models.info import ModelInfo
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.plan import Done, Outcome, Plan, _versions
from interpret_core.planning.scope import Scope, WorkLimits
from interpret_core.planning.study import Study

_OF_THE_OTHER = "For the model in 'against': "


class Compare(Plan[CompareParams, CompareResult]):
    """How a model differs from another: in score, decisions, importances and curves."""

    method = "compare"
    params_type = CompareParams
    result_type = CompareResult
    needs_target = True

    def __init__(self, study: Study, params: CompareParams, other: Study, source: Source) -> None:
        super().__init__(study, params)
        self._source, self._names = source, _feature_names(study.scope, other.scope)
        outputs = [drawn_outputs(params, one.scope) for one in (study, other)]
        if len({one and one.scale for one in outputs}) > 1:
            outputs = [None, None]
        metrics = list(params.metrics or ())
        self._new, self._old = Side(study, metrics, outputs[0]), Side(other, metrics, outputs[1])

    @classmethod
    def check_pair(
        cls,
        params: CompareParams,
        info: ModelInfo,
        other: ModelInfo,
        header: Header | None,
        limits: WorkLimits,
    ) -> tuple[CompareParams, Scope, Scope]:
        """`check`, for two models. Features are those of either."""
        _require_same_target(info, other)
        metrics = _shared_metrics(params.metrics, info, other)
        alone = params.model_copy(update={"categorical": (), "metrics": metrics})
        resolved, scope = cls.check(alone, info, header, limits)
        with _about_the_other():
            other_scope = cls.check(alone, other, header, limits)[1]
        names = list(_feature_names(scope, other_scope).values())
        both = info.model_copy(update={"features": names, "n_features": len(names)})
        either = Scope(both, None, limits)
        features, categorical = either.named(params.features), either.named(params.categorical)
        update = {"features": features, "categorical": categorical}
        return resolved.model_copy(update=update), scope, other_scope

    @classmethod
    def resolve(cls, params: CompareParams, scope: Scope) -> dict[str, Any]:
        scope.limits.require("max_repeats", params.n_repeats, "Repeats", "Lower 'n_repeats'.")
        scope.limits.require("max_grid_cells", params.grid_size, "Grid cells", "Lower 'grid_size'.")
        drawn_outputs(params, scope)
        if not params.metrics:
            return {}
        has_positive = scope.positive(params.positive_class) is not None
        return {"metrics": Scorer(params.metrics, scope.info, has_positive).names}

    @classmethod
    def start_pair(
        cls,
        model: Model,
        against: Model,
        source: Source | None,
        params: CompareParams,
        limits: WorkLimits,
        checkpoint: Checkpoint = lambda: None,
    ) -> Self:
        header = source.header if source else None
        params, scope, other_scope = cls.check_pair(
            params, model.info, against.info, header, limits
        )
        assert source is not None
        # The rows follow from the target, `max_rows` and `seed`, so both studies hold the same.
        alone = params.model_copy(update={"categorical": ()})
        study = Study(model, source, scope, alone, True, checkpoint)
        with _about_the_other():
            other = Study(against, source, other_scope, alone, True, checkpoint)
        return cls(study, params, other, source)

    def units(self, done: Done) -> list[str]:
        kinds = ["importance"] * bool(self.params.metrics) + ["effect"] * bool(self._new.outputs)
        return [f"{kind} {number}" for kind in kinds for number in range(len(self._columns))]

    def compute(self, unit: str) -> Outcome:
        kind, number = unit.split()
        column, params, (new, old) = self._columns[int(number)], self.params, self._sides
        name = self._names[column]
        if kind == "importance":
            changes = importance_changes(new, old, column, params.n_repeats, params.seed)
        else:
            try:
                changes = effect_changes(new, old, column, self._feature(column), params.grid_size)
            except InputError as error:
                message = f"{name!r} has no curve. {error}"
                return {"skipped": {"message": message, "features": [name]}}
        return {kind: [{"feature": name} | change for change in changes]}

    def combine(self, done: Done) -> CompareResult:
        new, old = self._sides
        outcomes = [done[unit] for unit in self.units(done)]
        importances = [one for outcome in outcomes for one in outcome.get("importance", ())]
        skipped = [
            Notice(code="feature_skipped", **o["skipped"]) for o in outcomes if "skipped" in o
        ]
        draft = self.result(
            ", ".join(dict.fromkeys([new.engine.name, old.engine.name])),
            [*self._notices(), *skipped],
            engine_fallback=new.study.engine_fallback or old.study.engine_fallback,
            versions=_versions() | old.study.model.versions | new.study.model.versions,
            findings=[],
            scores=list(self._scores()),
            flipped=flips(new, old) if self.scope.info.classes else None,
            added=[name for column, name in self._names.items() if column not in old.positions],
            removed=[name for column, name in self._names.items() if column not in new.positions],
            importances=sorted(importances, key=lambda one: new.metrics.index(one["metric"])),
            scale=new.outputs and new.outputs.scale,
            effects=[one for outcome in outcomes for one in outcome.get("effect", ())],
            **column_roles(self._source),
        )
        return draft.model_copy(update={"findings": compare_findings(draft)})

    @cached_property
    def _sides(self) -> tuple[Side, Side]:
        """Once both are known to work, so that a failure names the right one."""
        _ = self._new.engine, self._new.baseline
        with _about_the_other():
            _ = self._old.engine, self._old.baseline
        return self._new, self._old

    @cached_property
    def _columns(self) -> list[str]:
        by_name = {name: column for column, name in self._names.items()}
        return [by_name[str(name)] for name in self.params.features or ()]

    def _feature(self, column: str) -> Feature:
        """Levels are the dataset's, with those that only one of the models knows."""
        categorical = self._names[column] in self.params.categorical or any(
            side.positions.get(column) in side.study.data.categorical for side in self._sides
        )
        if categorical:
            values = self._source.frame[column].take(self.study.data.rows).reset_index(drop=True)
        else:
            side = next(side for side in self._sides if column in side.positions)
            values = side.study.data.feature(side.positions[column]).values
        feature, limits = Feature(0, values, categorical), self.scope.limits
        if not feature.present.any():
            raise InputError("invalid_data", "It has no values, only gaps.")
        n_points = min(self.params.grid_size, len(values))
        if categorical:
            n_points = len(feature.levels)
            limits.require("max_levels", n_points, "Distinct values", "Its importance still holds.")
        assert self._new.outputs
        limits.require(
            "max_result_values",
            6 * n_points * len(self._new.outputs.labels) * len(self._columns),
            "Numbers in the result, with every curve of this size",
            "Ask for fewer features, outputs or grid points.",
        )
        return feature

    def _scores(self) -> Iterator[ScoreChange]:
        new, old = self._sides
        for metric, first, second in zip(new.metrics, new.baseline, old.baseline, strict=True):
            change = difference(first, second)
            yield ScoreChange(
                metric=metric,
                model=first.values[0],
                against=second.values[0],
                change=change.values[0],
                ci=interval(change, new.truth.shares),
            )

    def _notices(self) -> Iterator[Notice]:
        new, old = self._sides
        yield from fit_notices(new.study, new.engine)
        own = [notice for notice in old.study.notices if notice not in new.study.notices]
        for notice in [*own, *fit_notices(old.study, old.engine)]:
            # Under codes of their own, so that a gate does not blame the candidate for them.
            update = {"code": f"against_{notice.code}", "message": _OF_THE_OTHER + notice.message}
            yield notice.model_copy(update=update)
        if not self.params.metrics:
            message = (
                "No metric suits both models by default, so there are no scores or importances, "
                f"and nothing says which is better. {metric_advice(self.scope.info)}"
            )
            yield Notice(code="no_scores", message=message, features=[])
        if new.outputs is None:
            message = "The two models give no probability or score alike, so there are no curves."
            yield Notice(code="no_effects", message=message, features=[])


def _feature_names(scope: Scope, other: Scope) -> dict[str, str]:
    """For each of the dataset's columns that either model takes, its name in the result."""
    names = dict(zip(scope.columns, scope.names, strict=True))
    for column, name in zip(other.columns, other.names, strict=True):
        if column not in names:
            names[column] = column if name in scope.names else name
    return names


def _shared_metrics(
    wanted: Sequence[str] | None, info: ModelInfo, other: ModelInfo
) -> Sequence[str] | None:
    """Those that mean the same for both models."""

    def is_alike(metric: str) -> bool:
        return own_values(metric, info) == own_values(metric, other)

    if unlike := [metric for metric in wanted or () if not is_alike(metric)]:
        raise InputError(
            "invalid_metric",
            f"The two models would each be scored by another {unlike[0]!r}. "
            + how_to_give(unlike[0]),
        )
    shared = [m for m in info.default_metrics if m in other.default_metrics and is_alike(m)]
    both_means = all(one.statistic == "mean" and one.default_metrics for one in (info, other))
    fallback = ["accuracy" if info.classes else "r2"] if both_means else None
    return wanted or shared or fallback


def _require_same_target(info: ModelInfo, other: ModelInfo) -> None:
    if (info.classes, info.n_outputs) != (other.classes, other.n_outputs):
        first, second = (
            f"the classes {listing(one.classes)}" if one.classes else f"{one.n_outputs} number(s)"
            for one in (info, other)
        )
        raise InputError(
            "incomparable_models",
            f"The model predicts {first}, and the one in 'against' {second}. "
            "Compare models that were fitted to the same target.",
        )


@contextmanager
def _about_the_other() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, _OF_THE_OTHER + error.message) from error
