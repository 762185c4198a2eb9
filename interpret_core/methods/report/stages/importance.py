"""The stages that rank the features, and so choose what the later stages look at."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from interpret_core.display.sections import MOST_BARS, Section, left_out
from interpret_core.display.text import named
from interpret_core.methods.effects.partial_dependence import PartialDependence
from interpret_core.methods.importance.permutation import PermutationImportance, PermutationResult
from interpret_core.methods.report import ranking
from interpret_core.methods.report.notices import FEATURES_LEFT_OUT
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.sizing import MOST_RANKED_OUTPUTS, Share
from interpret_core.methods.report.stages.base import Context, Earlier, Run, Stage, is_scored
from interpret_core.planning.results import Importance
from interpret_core.planning.scope import Scope

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult


_FEWEST_OF_CLASS, _FEWEST_REPEATS, _SCREENING_POINTS = 20, 2, 10
_LONGEST_LABEL = 46
_OWN_LABELS = " With no target, accuracy is the share of rows that keep the model's own label."


class _Grouped(Stage):
    """Measures permutation importance, with associated columns shuffled together."""

    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        return self.method.resolve(self.params(params), scope) if is_scored(params, scope) else {}

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        return None if _needs_screening(context) else self._sized(context, ())

    def field(self, context: Context, result: Any) -> Any:
        if result:
            return result
        plan = self.method(context.study, self.params(context.params))
        return plan.result(context.study.start_engine([]).name, [], baseline={}, importances=[])

    def sections(self, part: PermutationResult, report: "ReportResult") -> Iterator[Section]:
        singles = report.single_importances()
        renamed = [_strongest_first(one, singles) for one in part.importances]
        sample = f" This is measured on {part.n_rows:,} random rows." * (
            part.n_rows != report.n_rows
        )
        for one in islice(part.model_copy(update={"importances": renamed}).sections(), 1):
            yield replace(one, note=one.note + sample + _OWN_LABELS * (not report.scores))

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        if not report.scores:
            yield "leaks, calibration and weak spots (no score)"
        if names := report.warned_of(FEATURES_LEFT_OUT):
            yield f"{named(names)} (not in 'features')"

    def _sized(self, context: Context, chosen: tuple[int, ...]) -> Run:
        params, sizing, share = context.params, context.sizing, self.share
        assert share
        # Each member of a group is shuffled twice: with the group, and alone.
        n_shuffled = len(params.features or ()) + len(context.study.associations.groups)
        fewest = max(share.fewest_rows, _rows_for_classes(context))
        rows = sizing.rows(share._replace(fewest_rows=fewest), n_shuffled * params.n_repeats)
        if not sizing.budget:
            return self.run(chosen)
        affordable = int(share.of_budget * sizing.budget / (n_shuffled * (rows or sizing.n_rows)))
        repeats = max(affordable, _FEWEST_REPEATS)
        return self.run(
            chosen, max_rows=rows, n_repeats=repeats if repeats < params.n_repeats else None
        )


class _Ungrouped(_Grouped):
    """Shuffles each member of those groups alone."""

    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        return {}

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        if not (grouped := GROUPED.choose(context, earlier)):
            return None
        plan, names = context.plan(grouped), context.study.scope.names
        assert isinstance(plan, PermutationImportance)
        groups = [g for name, g in plan.subjects.items() if [name] != [names[c] for c in g]]
        members = tuple(sorted({column for group in groups for column in group}))
        return self._sized(context, members) if members else None

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        return {"features": run.chosen, "groups": None}

    def field(self, context: Context, result: Any) -> Any:
        return result

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        return iter(())

    def sections(self, part: PermutationResult, report: "ReportResult") -> Iterator[Section]:
        note = (
            "Each member of a group, shuffled alone. That makes rows unlike the data, so use "
            "these to rank the members, and the group's own importance for their size."
        )
        note += left_out(MOST_BARS, len(ranking.single_importances(part)), "largest")
        note += _OWN_LABELS * (not report.scores)
        for section in islice(part.sections(), 1):
            yield Section("Importance within the groups", note, table=section.table)


class _Screening(Stage):
    """Without a metric, coarse curves rank the features."""

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        if not _needs_screening(context):
            return None
        sizing, columns = context.sizing, context.study.scope.positions(context.params.features)
        rows = sizing.rows(self.share, sizing.n_points(columns, _SCREENING_POINTS))
        return self.run(max_rows=rows, outputs=sizing.liveliest(MOST_RANKED_OUTPUTS))

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        return {"grid_size": _SCREENING_POINTS}


# A report runs either the two kinds of importance or the screening, on this one share.
_SHARE = Share(0.4, 500)
GROUPED = _Grouped(
    "permutation_importance", PermutationImportance, share=_SHARE, topic="importances", place=10
)
UNGROUPED = _Ungrouped("ungrouped_importance", PermutationImportance, share=_SHARE, place=11)
SCREENING = _Screening("screening", PartialDependence, share=_SHARE._replace(fewest_rows=50))
RANKING = (GROUPED, UNGROUPED, SCREENING)


def used_features(context: Context, earlier: Earlier) -> tuple[int, ...]:
    """Give the positions of the features that move the model, from the most important down."""
    if _needs_screening(context):
        names = ranking.widest(earlier[SCREENING]) if earlier[SCREENING] else []
    else:
        ranked = ranking.single_importances(earlier[GROUPED], earlier[UNGROUPED])
        wanted = set(context.params.features or ()) - set(ranking.unmoved(ranked))
        names = [one.feature for one in ranked if one.feature in wanted]
    return tuple(context.study.scope.positions(names))


def leading_features(context: Context, earlier: Earlier) -> tuple[int, ...]:
    """Give the positions of the features that get curves."""
    return used_features(context, earlier)[: context.params.top] if context.sizing.n_outputs else ()


def mattering_features(context: Context, earlier: Earlier) -> tuple[int, ...]:
    """Give the positions of the used features, without those of a negligible importance."""
    used = used_features(context, earlier)
    if not context.params.metrics:
        return used
    names = ranking.mattering(earlier[GROUPED], earlier[UNGROUPED])
    return tuple(column for column in context.study.scope.positions(names) if column in used)


def _needs_screening(context: Context) -> bool:
    return not context.params.metrics and context.sizing.n_outputs > 0


def _rows_for_classes(context: Context) -> int:
    """A sample without the rare class would say nothing, and some metrics would fail on it."""
    y = context.study.data.y
    if y is None or not (context.study.scope.info.classes and context.sizing.budget):
        return 0
    counts = np.sort(np.unique(y, return_counts=True)[1])
    needs_all = any("auc" in name or "average" in name for name in context.params.metrics or ())
    return ceil(_FEWEST_OF_CLASS * len(y) / int((counts if needs_all else counts[-2:])[0]))


def _strongest_first(one: Importance, singles: list[Importance]) -> Importance:
    """Rename a group after its members, from the strongest down."""
    names = [member.feature for member in ranking.members(one, singles)]
    if len(names) < 2 or not ranking.is_named_by_members(one):
        return one
    if len(names) > 3 or (len(names) == 3 and len(one.feature) > _LONGEST_LABEL):
        names[1:] = [f"{len(names) - 1} more"]
    return one.model_copy(update={"feature": " + ".join(names)})
