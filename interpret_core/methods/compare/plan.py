"""Two models on the same rows, shuffles and grids."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from interpret_core.data.rows import Feature
from interpret_core.errors import InputError, listing
from interpret_core.methods.compare.fairness import fairness_changes, group_flips
from interpret_core.methods.compare.findings import RULES
from interpret_core.methods.compare.pairing import (
    Side,
    difference,
    effect_changes,
    flips,
    importance_changes,
)
from interpret_core.methods.compare.result import CompareResult
from interpret_core.methods.compare.schemas import CompareParams, Flips, GroupFlips, ScoreChange
from interpret_core.methods.findings import NO_SCORES
from interpret_core.methods.performance.groups import groups_of, resolve_groups, wanted_outcome
from interpret_core.methods.summary import column_roles, drawn_outputs
from interpret_core.metrics.own_losses import how_to_give, metric_advice, own_values
from interpret_core.models.info import ModelInfo
from interpret_core.notices import Notice
from interpret_core.planning.cutoffs import check_threshold
from interpret_core.planning.decider import Decider
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import score_interval
from interpret_core.planning.labelled import every_row, labelling_notices
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.results import Role
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.scope import ABOUT, Scope, about
from interpret_core.planning.scoring import Scoring, metric_names
from interpret_core.planning.study import Study


class Compare(Plan[CompareParams, CompareResult]):
    """How a model differs from another: in score, decisions, fairness, importances and curves."""

    models = ("model", "against")
    needs_target = True
    finding_codes = RULES.codes
    example: ClassVar = {"metrics": ["r2"]}

    def __init__(self, study: Study, params: CompareParams) -> None:
        super().__init__(study, params)
        # The rows follow from the target, `max_rows` and `seed`, so both studies hold the same.
        other = study.others["against"]
        self._names = _feature_names(study.scope, other.scope)
        outputs = [drawn_outputs(params, one.scope) for one in (study, other)]
        if len({one and one.scale for one in outputs}) > 1:
            outputs = [None, None]
        metrics = list(params.metrics or ())
        self._new = Side(study, metrics, outputs[0], threshold=params.threshold)
        self._old = Side(other, metrics, outputs[1], threshold=params.threshold)

    @classmethod
    def check_models(cls, infos: Mapping[Role, ModelInfo]) -> None:
        if len({(tuple(one.classes or ()), one.n_outputs) for one in infos.values()}) > 1:
            first, second = (
                f"the classes {listing(one.classes)}"
                if one.classes
                else f"{one.n_outputs} number(s)"
                for one in (infos["model"], infos["against"])
            )
            remedy = "Compare models that were fitted to the same target."
            ours, theirs = (set(infos[role].classes or ()) for role in cls.models)
            if ours and ours == theirs:
                remedy = "Both must have their classes in the same order."
            raise InputError(
                "incomparable_models",
                f"The model predicts {first}, and the one in 'against' {second}. {remedy}",
            )

    @classmethod
    def study_params(cls, params: CompareParams, role: str) -> CompareParams:
        # It may name a feature of the other model, and matters only to the grids that both share.
        return params.model_copy(update={"categorical": ()})

    @classmethod
    def resolve(cls, params: CompareParams, scope: Scope) -> dict[str, Any]:
        other = scope.others["against"]
        metrics = _shared_metrics(params.metrics, scope.info, other.info)
        scope.limits.require("max_repeats", params.n_repeats, "Repeats", "Lower 'n_repeats'.")
        scope.limits.require("max_grid_cells", params.grid_size, "Grid cells", "Lower 'grid_size'.")

        def metrics_for(one: Scope) -> list[str] | None:
            drawn_outputs(params, one)
            return metric_names(metrics, params, one) if metrics else None

        resolved = metrics_for(scope)
        with about("against"):
            check_threshold(params.threshold, params.positive_class, other)
            metrics_for(other)
        names = list(_feature_names(scope, other).values())
        both = scope.info.model_copy(update={"features": names, "n_features": len(names)})
        either = Scope(both, None, scope.limits)
        return {
            "metrics": resolved,
            "features": either.named(params.features),
            "categorical": either.named(params.categorical),
        } | resolve_groups(DecisionRule.of(params), scope)

    def units(self, done: Done) -> list[str]:
        kinds = ["importance"] * bool(self.params.metrics) + ["effect"] * bool(self._new.outputs)
        counts = {"fairness": len(self.params.protected)} | dict.fromkeys(kinds, len(self._columns))
        return [f"{kind} {number}" for kind, count in counts.items() for number in range(count)]

    def alike(self, unit: str, done: Done) -> tuple[str, int]:
        kind = unit.split()[0]
        return kind, sum(other.startswith(kind) for other in self.pending(done))

    def compute(self, unit: str) -> Outcome:
        kind, number = unit.split()
        if kind == "fairness":
            return self._fairness(int(number))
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
        flipped = self._flips
        groups = [GroupFlips(**one) for outcome in outcomes for one in outcome.get("flips", ())]
        if flipped and self._decider and groups:
            wanted = self._decider.outcomes[wanted_outcome(self._decider)]
            flipped = flipped.model_copy(update={"outcome": wanted, "groups": groups})
        draft = self.result(
            ", ".join(dict.fromkeys([new.engine.name, old.engine.name])),
            [*self._notices(), *skipped],
            engine_fallback=new.study.engine_fallback or old.study.engine_fallback,
            findings=[],
            scores=list(self._scores()),
            flipped=flipped,
            fairness=[one for outcome in outcomes for one in outcome.get("fairness", ())],
            added=[name for column, name in self._names.items() if column not in old.positions],
            removed=[name for column, name in self._names.items() if column not in new.positions],
            importances=sorted(importances, key=lambda one: new.metrics.index(one["metric"])),
            scale=new.outputs and new.outputs.scale,
            effects=[one for outcome in outcomes for one in outcome.get("effect", ())],
            **column_roles(self.study),
        )
        return draft.model_copy(update={"findings": RULES.run(draft, draft.warnings)})

    @cached_property
    def _sides(self) -> tuple[Side, Side]:
        """The two models, each tried once so that a failure names the right one."""
        _ = self._new.engine, self._new.baseline
        with about("against"):
            _ = self._old.engine, self._old.baseline
        return self._new, self._old

    @cached_property
    def _everyone(self) -> list[Scoring]:
        """Both models' decisions for all rows, since those without a target can flip too."""
        params, (new, old) = self.study_params(self.params, "model"), self._sides
        both = [Scoring(every_row(new.study, params), (), threshold=params.threshold)]
        with about("against"):
            both.append(Scoring(every_row(old.study, params), (), threshold=params.threshold))
            _ = both[1].unchanged
        return both

    @cached_property
    def _decider(self) -> Decider | None:
        return Decider.of(self.params, self.scope.info)

    def _fairness(self, place: int) -> Outcome:
        (new, old), decider = self._everyone, self._decider
        groups = groups_of(self.params.protected[place], new.study)
        changes = fairness_changes(groups, new, old, decider, self.params.seed)
        flipped = group_flips(groups, new, old, decider) if decider else ()
        return {
            "fairness": [one.model_dump(mode="json") for one in changes],
            "flips": [one.model_dump(mode="json") for one in flipped],
        }

    @cached_property
    def _flips(self) -> Flips | None:
        return flips(*self._everyone)

    @cached_property
    def _columns(self) -> list[str]:
        by_name = {name: column for column, name in self._names.items()}
        return [by_name[str(name)] for name in self.params.features or ()]

    def _feature(self, column: str) -> Feature:
        """Give a column for its grid, with the levels that only one of the models knows."""
        categorical = self._names[column] in self.params.categorical or any(
            side.positions.get(column) in side.study.data.categorical for side in self._sides
        )
        taken = [
            side.study.data.feature(side.positions[column]).values
            for side in self._sides
            if column in side.positions
        ]
        values, source = taken[0], self.study.source
        if categorical:
            given = source.frame[column].take(self.study.data.rows).reset_index(drop=True)
            # A reader may have made booleans or dates of the levels that the models know as text.
            values = _first_filled([*taken, given]) if source.from_file else given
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
                ci=score_interval(change, new.truth.shares),
            )

    def _notices(self) -> Iterator[Notice]:
        new, old = self._sides
        yield from fit_notices(new.study, new.engine)
        yield from labelling_notices(self._everyone[0].study)
        own = [notice for notice in old.study.notices if notice not in new.study.notices]
        for notice in [*own, *fit_notices(old.study, old.engine)]:
            # Under codes of their own, so that a gate does not blame the candidate for them.
            yield notice.under("against", ABOUT["against"])
        if not self.params.metrics:
            message = (
                "No metric suits both models by default, so there are no scores or importances, "
                f"and nothing says which is better. {metric_advice(self.scope.info)}"
            )
            yield NO_SCORES.notice(message)
        flipped = self._flips
        if flipped and not flipped.rows and flipped.is_at_likeliest:
            # At a cut-off that few rows reach, even very different models agree.
            message = f"No decision flips. {flipped.rule_text(self.params.positive_class)}"
            yield Notice(code="no_threshold", message=message, features=[], option="threshold")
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
    """Give the metrics that mean the same for both models, and refuse any other."""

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


compare = as_function(Compare, CompareParams)

__all__ = ["CompareResult", "compare"]


def _first_filled(columns: "list[pd.Series[Any]]") -> "pd.Series[Any]":
    """Take each cell from the first column that has it. A model makes gaps of unknown levels."""
    values = columns[0]
    for other in columns[1:]:
        if (is_lost := values.isna() & other.notna()).any():
            values = values.astype(object).mask(is_lost, other.astype(object))
    return values
