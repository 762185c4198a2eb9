"""What the methods that draw an effect by segment share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from interpret_core.data.grids import nearest, spread_points
from interpret_core.data.rows import Feature
from interpret_core.engines.base import Change, Swap
from interpret_core.errors import InputError
from interpret_core.methods.cuts import Cut, cut
from interpret_core.methods.effects.base import Curve, EffectPlan, R, Segment
from interpret_core.methods.effects.segment_search import RowCurves, find_segments
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.params import FeatureRef, SegmentParams
from interpret_core.planning.scope import Scope
from interpret_core.rounding import rounding
from interpret_core.types import Floats, Mask

S = TypeVar("S", bound=SegmentParams)

# A named column is cut into so many intervals or levels, and rarer levels than this are pooled.
_INTERVALS, _MOST_LEVELS, _FEWEST_ROWS = 4, 30, 5
# The search draws so many rows' curves at so many points, and tries so many thresholds.
_SEARCHED_ROWS, _SEARCHED_POINTS, _THRESHOLDS = 2_000, 12, 64


class SegmentedPlan(EffectPlan[S, R]):
    @classmethod
    def resolve(cls, params: S, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        if (by := params.by) is None:
            return resolved
        scope.require_dataset("'by'")
        if isinstance(by, Mapping):
            by = {scope.named([name])[0]: _resolve_column(own, scope) for name, own in by.items()}
            if stray := [name for name in by if name not in resolved["features"]]:
                message = f"'by' names {stray[0]!r}, which gets no curve. Add it to 'features'."
                raise InputError("invalid_params", message, option="by")
        elif any(isinstance(entry, tuple) for entry in resolved["features"]):
            message = "A pair's surface cannot be drawn by segment. Leave out 'by' or the pairs."
            raise InputError("invalid_params", message, option="by")
        else:
            by = _resolve_column(by, scope)
        return resolved | {"by": by}

    @abstractmethod
    def segment_curves(self, column: int, segments: list[Segment]) -> list[Curve]:
        """Gives the curve of all rows, and then each segment's on the same grid."""

    def curves(self, columns: list[int]) -> list[Curve]:
        if len(columns) == 1 and (segments := self._segments(columns[0])):
            return self.segment_curves(columns[0], segments)
        return super().curves(columns)

    def prepare(self) -> str:
        if self.params.by is not None:  # An error here is no single feature's fault.
            self.study.start_engine([self.outputs.scale, self._searched_outputs.scale])
        return super().prepare()

    def _segments(self, column: int) -> list[Segment]:
        by, name = self.params.by, self.scope.names[column]
        by = by.get(name) if isinstance(by, Mapping) else by
        if by is None:
            return []
        if by == "auto":
            return [one for one in self._found_segments(column) if len(one.rows)]
        if (other := self.scope.any_columns([by], "'by'")[0]) == name:
            return []
        own = cut(self.study.column(other), _INTERVALS, _MOST_LEVELS, _FEWEST_ROWS)
        return [Segment([one], np.flatnonzero(own.codes == i)) for i, one in enumerate(own.groups)]

    def _found_segments(self, column: int) -> Iterator[Segment]:
        if (found := self._row_curves(self.feature(column))) is None:
            return
        curves, kept = found
        others = {
            other: replace(own, codes=own.codes[kept])
            for other, own in self._sampled_cuts.items()
            if other != column
        }
        choices = find_segments(curves, others)
        cuts = {other: self._fine_cut(other) for other in {c for one in choices for c in one}}
        for choice in choices:
            inside = [np.isin(cuts[other].codes, groups) for other, groups in choice.items()]
            conditions = [cuts[other].condition(groups) for other, groups in choice.items()]
            yield Segment(conditions, np.flatnonzero(np.logical_and.reduce(inside)))

    def _row_curves(self, feature: Feature) -> tuple[RowCurves, Mask] | None:
        """Gives the curves of the sampled rows that have a value, and which of them these are."""
        sample = self.study.data.sample(_SEARCHED_ROWS)
        if feature.categorical:
            counts = np.bincount(feature.codes[feature.present])
            common = np.sort(np.argsort(-counts, kind="stable")[:_SEARCHED_POINTS])
            kept, points = np.isin(feature.codes[sample], common), feature.levels.take(common)
            places = common.searchsorted(feature.codes[sample[kept]])
        else:
            numbers, kept = (
                spread_points(feature.ordered, _SEARCHED_POINTS),
                feature.present[sample],
            )
            points, places = feature.like(numbers), nearest(feature.numbers[sample[kept]], numbers)
        if len(points) < 2 or not kept.any():
            return None
        outputs, rows = self._searched_outputs, sample[kept]
        change = Change((Swap(feature.position, np.arange(len(points))[:, None], points),), rows)
        values = outputs.take(np.concatenate([*self.engine.blocks(change, outputs.scale)]))
        shares = self.shares[rows] / self.shares[rows].sum()
        values = np.ascontiguousarray(values.swapaxes(0, 1)) / self._spreads
        return RowCurves(values, places, shares), kept

    @cached_property
    def _searched_outputs(self) -> Outputs:
        # A link function alone would make an additive model's curves differ from row to row.
        by = self.params.by
        searches = "auto" in (by.values() if isinstance(by, Mapping) else [by])
        is_raw = searches and "raw" in self.scope.info.abilities
        return replace(self.outputs, scale="raw") if is_raw else self.outputs

    @cached_property
    def _spreads(self) -> Floats:
        """These make the outputs' variances add up to one. Targets need not share their units."""
        outputs, shares = self._searched_outputs, self.study.data.shares
        answers = self.engine.baseline([outputs.scale])[outputs.scale]
        values = outputs.take(answers)
        # Rounding errors must not pass for differences where the predictions hardly vary.
        noise = 100 * np.abs(outputs.take(np.array([rounding(one) for one in answers.T])))
        variances = np.maximum(shares @ (values - shares @ values) ** 2, noise**2).clip(1e-300)
        totals = variances.sum() if self.scope.info.classes else variances * len(variances)
        return np.asarray(np.sqrt(totals))

    def _fine_cut(self, column: int) -> Cut:
        data = self.study.data
        fewest = max(_FEWEST_ROWS, len(data) // _SEARCHED_ROWS)
        return cut(data.feature(column), _THRESHOLDS, _MOST_LEVELS, fewest)

    @cached_property
    def _sampled_cuts(self) -> dict[int, Cut]:
        sample, cuts = self.study.data.sample(_SEARCHED_ROWS), {}
        for column in range(len(self.scope.names)):
            self.study.checkpoint()
            if len((own := self._fine_cut(column)).groups) > 1:
                cuts[column] = replace(own, codes=own.codes[sample])
        return cuts


def _resolve_column(by: FeatureRef, scope: Scope) -> FeatureRef:
    if by == "auto":
        return by
    (name,) = scope.any_columns([by], "'by'")
    # A column that is called "auto" can be named only by its position.
    return by if name == "auto" else name
