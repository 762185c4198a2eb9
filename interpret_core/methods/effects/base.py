"""What the methods that draw a feature's effect share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from interpret_core.data.rows import Feature
from interpret_core.errors import InputError
from interpret_core.methods.cuts import Condition
from interpret_core.methods.effects.distribution import distribution_of
from interpret_core.methods.effects.result import EffectResult
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import feature_notices, fit_notices
from interpret_core.planning.outputs import OutputPlan, Outputs
from interpret_core.planning.params import EffectParams, FeatureRef, IntervalParams
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.scope import Scope
from interpret_core.types import Floats, Indices, Label, as_points

E = TypeVar("E", bound=EffectParams)
R = TypeVar("R", bound=EffectResult)

_FEW_ROWS = 5


class Segment(NamedTuple):
    conditions: list[Condition]
    # These are positions among the study's rows.
    rows: Indices

    def of(self, feature: Feature) -> Feature:
        return Feature(feature.position, feature.values.take(self.rows), feature.categorical)


@dataclass
class Curve:
    """One feature's or pair's effect on all the outputs, which run along the last axis."""

    grid: "list[pd.Series[Any]]"
    categorical: list[bool]
    values: Floats
    half_width: Floats | None = None
    counts: Indices | None = None
    ice_rows: Indices | None = None
    ice: Floats | None = None
    n_gaps: int = 0
    gap_value: Floats | None = None
    notices: list[Notice] = field(default_factory=list)
    # The dataset's column, for a single feature.
    feature: Feature | None = None
    # If there is a segment, `feature` holds only its rows.
    segment: Segment | None = None

    def effects(
        self,
        features: list[str],
        labels: Sequence[Label | None],
        weights: Floats | None,
        bounds: tuple[float, float],
    ) -> Iterator[dict[str, Any]]:
        grid = [as_points(axis) for axis in self.grid]
        segment = {}
        if self.segment:
            conditions, rows = self.segment
            weights = None if weights is None or not weights[rows].any() else weights[rows]
            segment = {"segment": [c.model_dump() for c in conditions], "segment_rows": len(rows)}
        distribution = self.feature and distribution_of(self.feature, self.grid[0], weights)
        for i, label in enumerate(labels):
            values = self.values[..., i]
            band = ice = missing = None
            if self.half_width is not None:
                width = self.half_width[..., i]
                # Rounding can put a value just past a bound, and the band must still hold it.
                low, high = np.minimum(values, bounds[0]), np.maximum(values, bounds[1])
                low, high = np.maximum(values - width, low), np.minimum(values + width, high)
                band = {"low": low.tolist(), "high": high.tolist()}
            if self.ice is not None and self.ice_rows is not None:
                ice = {"rows": self.ice_rows.tolist(), "values": self.ice[..., i].tolist()}
            if self.n_gaps:
                value = None if self.gap_value is None else float(self.gap_value[i])
                missing = {"rows": self.n_gaps, "value": value}
            yield {
                "features": features,
                "output": label,
                "grid": grid,
                "categorical": self.categorical,
                "values": values.tolist(),
                "band": band,
                "counts": None if self.counts is None else self.counts.tolist(),
                "distribution": distribution,
                "ice": ice,
                "missing": missing,
                **segment,
            }


class EffectPlan(OutputPlan[E, R]):
    takes_pairs: ClassVar[bool] = True
    # What to say about associated features; None where the method is not misled by them.
    advice: ClassVar[str | None] = None
    leaves_data: ClassVar[bool] = False

    @classmethod
    def resolve(cls, params: E, scope: Scope) -> dict[str, Any]:
        entries = scope.names if params.features is None else params.features
        features = list(dict.fromkeys(cls._resolve_entry(entry, scope) for entry in entries))
        outputs = _outputs(params, scope)
        resolved: dict[str, Any] = {
            "features": features,
            "response": "raw" if outputs.scale == "raw" else "auto",
            "outputs": None if outputs.labels == [None] else outputs.labels,
        }
        if isinstance(params, IntervalParams):
            scope.limits.require("max_grid_cells", params.n_bins, "Intervals", "Lower 'bins'.")
            resolved["bins"] = params.n_bins
        return resolved

    @classmethod
    def _resolve_entry(
        cls, entry: FeatureRef | tuple[FeatureRef, FeatureRef], scope: Scope
    ) -> str | tuple[str, ...]:
        if not isinstance(entry, tuple):
            return scope.names[scope.position(entry)]
        pair = tuple(scope.named(entry))
        if len(pair) < 2:
            raise InputError(
                "invalid_params", f"{pair[0]!r} is paired with itself. Name two different features."
            )
        if not cls.takes_pairs:
            raise InputError(
                "invalid_params", f"{cls.method} takes no pairs. Use ale or partial_dependence."
            )
        return pair

    @abstractmethod
    def curve(self, columns: list[int]) -> Curve: ...

    def curves(self, columns: list[int]) -> list[Curve]:
        return [self.curve(columns)]

    def units(self, done: Done) -> list[str]:
        return [str(number) for number in range(len(self.subjects))]

    def compute(self, unit: str) -> Outcome:
        self.prepare()
        columns = self.subjects[int(unit)]
        names = [self.scope.names[column] for column in columns]
        try:
            curves = self.curves(columns)
        except InputError as error:
            message = f"{' and '.join(map(repr, names))} cannot be explained. {error}"
            skipped = {"code": "feature_skipped", "message": message, "features": names}
            return {"effects": [], "warnings": [skipped], "refusal": error.code}
        weights = self.study.data.weights if self.study.has_data else None
        labels, bounds = self.outputs.labels, self._bounds()
        effects = [one for curve in curves for one in curve.effects(names, labels, weights, bounds)]
        return {"effects": effects, "warnings": [one.model_dump() for one in curves[0].notices]}

    def combine(self, done: Done) -> R:
        outcomes = [done[unit] for unit in self.units(done)]
        effects = [effect for outcome in outcomes for effect in outcome["effects"]]
        if not effects:
            raise InputError(outcomes[0]["refusal"], outcomes[0]["warnings"][0]["message"])
        own = [Notice(**notice) for outcome in outcomes for notice in outcome["warnings"]]
        engine = self.prepare()
        return self.result(
            engine, [*own, *self.notices()], scale=self.outputs.scale, effects=effects
        )

    def is_change(self) -> bool:
        """Whether the curves show changes in the prediction, and not the prediction itself."""
        return False

    def _bounds(self) -> tuple[float, float]:
        """Gives the least and the greatest value that a curve can have."""
        scale, link = self.outputs.scale, self.study.model.final.link
        if scale == "probability":
            return -1 if self.is_change() else 0, 1
        is_positive = scale == "prediction" and link is not None and link.kind == "log"
        return 0 if is_positive and not self.is_change() else -np.inf, np.inf

    def prepare(self) -> str:
        """Raises the errors that are no single feature's fault, and gives the engine's name."""
        return self.engine.name

    def notices(self) -> Iterator[Notice]:
        # The two features of a pair are set apart from each other, so they do not count as one.
        columns = sorted({column for subject in self.subjects for column in subject})
        yield from feature_notices(self.study, columns, self.advice, self.leaves_data)
        yield from fit_notices(self.study, self.engine)

    @cached_property
    def subjects(self) -> list[list[int]]:
        entries = self.params.features or ()
        return [self.scope.positions(e if isinstance(e, tuple) else [e]) for e in entries]

    @cached_property
    def outputs(self) -> Outputs:
        return _outputs(self.params, self.scope)

    @cached_property
    def shares(self) -> Floats:
        """A share is never zero, so an interval whose rows weigh nothing gets their plain mean."""
        return np.maximum(self.study.data.shares, 1e-40)

    def feature(self, column: int) -> Feature:
        """Gives the column, or refuses it if no grid can be laid over it."""
        feature = self.study.data.feature(column)
        if not feature.present.any():
            raise InputError("invalid_data", "It has no values, only gaps.")
        if feature.categorical:
            self.scope.limits.require(
                "max_levels",
                len(feature.levels),
                f"Distinct values of {feature.name!r}",
                "Free text and identifiers have no effect to draw; use permutation_importance.",
            )
        return feature

    def require_room(self, shape: Sequence[int], numbers_per_cell: int = 4) -> None:
        limits, cells = self.scope.limits, prod(shape)
        limits.require("max_grid_cells", cells, "Grid cells", "Ask for a coarser grid.")
        limits.require(
            "max_result_values",
            cells * numbers_per_cell * len(self.outputs.labels) * len(self.subjects),
            "Numbers in the result, with every effect of this size",
            "Ask for fewer features, outputs, grid points or ICE rows.",
        )


def _outputs(params: EffectParams, scope: Scope) -> Outputs:
    return Outputs.choose(scope, params.response == "raw", params.outputs, params.positive_class)


def sparse_notices(names: list[str], counts: Indices, what: str) -> list[Notice]:
    n_empty, n_sparse = int((counts == 0).sum()), int((counts < _FEW_ROWS).sum())
    if not n_sparse:
        return []
    empty = f", and {n_empty} hold{'s' * (n_empty == 1)} none" if n_empty else ""
    message = (
        f"{n_sparse} of the {counts.size} {what} of {' and '.join(map(repr, names))} "
        f"hold{'s' * (n_sparse == 1)} fewer than {_FEW_ROWS} rows{empty}. "
        "The effect there is uncertain, whatever its band shows."
    )
    return [Notice(code="sparse_bins", message=message, features=names)]


def weighted_means(groups: Indices, values: Floats, shares: Floats, n_groups: int) -> Floats:
    """Averages (rows, outputs) within each group. An empty group gets zero."""
    totals = np.bincount(groups, shares, n_groups)
    sums = np.column_stack([np.bincount(groups, column * shares, n_groups) for column in values.T])
    return np.asarray(sums / np.where(totals > 0, totals, 1)[:, None])
