"""Asking two models the same questions, so that their answers can be subtracted row by row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from interpret_core.data.grids import count_nearest, curve_points
from interpret_core.data.rows import Feature
from interpret_core.engines.base import Change, Engine, Swap
from interpret_core.methods.compare.schemas import Flips
from interpret_core.methods.effects.distribution import distribution_of
from interpret_core.methods.importance.shuffling import Tally, draw_shuffles
from interpret_core.metrics import Scores
from interpret_core.planning.cutoffs import cutoff_of
from interpret_core.planning.intervals import mean_of_parts, share_interval
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.scoring import Scoring
from interpret_core.types import Floats, Indices, Response, as_points


@dataclass
class Side(Scoring):
    """One of the two models. Features go by the dataset's names, which both models share."""

    outputs: Outputs | None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column: position for position, column in enumerate(self.study.scope.columns)}

    @cached_property
    def engine(self) -> Engine:
        responses: set[Response] = set(self.scorer.responses) if self.metrics else set()
        if self.outputs:
            responses.add(self.outputs.scale)
        return self.study.start_engine(responses)

    def shuffled(self, column: str, donors: Indices) -> list[Scores]:
        if column not in self.positions:
            return [_repeated(scores, len(donors)) for scores in self.baseline]
        return self.scores(Change((Swap(self.positions[column], donors),)))

    def part_sums(self, column: str, holders: Indices) -> Floats:
        """Sum the predictions with each holder's value in the column: (points, parts, outputs)."""
        assert self.outputs
        scale, engine = self.outputs.scale, self.engine
        if column in self.positions:
            change = Change((Swap(self.positions[column], holders[:, None]),))
            return self.outputs.take(engine.part_sums([change], scale)[0])
        unchanged = self.outputs.take(engine.sum_parts(engine.baseline([scale])[scale][None]))
        return unchanged.repeat(len(holders), axis=0)


def _repeated(scores: Scores, n: int) -> Scores:
    influence = None if scores.influence is None else scores.influence.repeat(n, axis=0)
    return Scores(scores.values.repeat(n), influence)


def difference(first: Scores, second: Scores) -> Scores:
    """Subtract two scores, and each row's influence on them, which pairs the interval by row."""
    if first.influence is None or second.influence is None:
        return Scores(first.values - second.values, None)
    return Scores(first.values - second.values, first.influence - second.influence)


def importance_changes(
    new: Side, old: Side, column: str, n_repeats: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Yield the change for each metric, from the shuffles that `permutation_importance` draws."""
    shares = new.truth.shares
    tallies = [Tally(one, shares) for one in map(difference, new.baseline, old.baseline)]
    drops = np.zeros((2, len(tallies)))
    size = min(side.engine.copies_per_block(len(shares)) for side in (new, old))
    for donors in draw_shuffles(len(shares), n_repeats, seed, size):
        new.study.checkpoint()
        scores = [side.shuffled(column, donors) for side in (new, old)]
        for tally, paired in zip(tallies, map(difference, *scores), strict=True):
            tally.add(paired, donors)
        for own, side, after in zip(drops, (new, old), scores, strict=True):
            own += [(b.values - a.values).sum() for b, a in zip(side.baseline, after, strict=True)]
    means = (drops / n_repeats).T.tolist()
    for metric, tally, (model, against) in zip(new.metrics, tallies, means, strict=True):
        change, half_width = model - against, tally.half_width(None)
        ci = None if half_width is None else [change - half_width, change + half_width]
        yield {"metric": metric, "model": model, "against": against, "change": change, "ci": ci}


def effect_changes(
    new: Side, old: Side, column: str, feature: Feature, grid_size: int
) -> Iterator[dict[str, Any]]:
    """Yield both models' partial dependence on the column, for each output."""
    assert new.outputs
    holders, counts = _grid(feature, grid_size)
    first, second = (side.part_sums(column, holders) for side in (new, old))
    change, half_width = mean_of_parts(first - second, new.study.data.part_shares)
    grid = feature.values.take(holders)
    distribution = distribution_of(feature, grid, new.study.data.weights)
    for i, label in enumerate(new.outputs.labels):
        yield {
            "output": label,
            "grid": as_points(grid),
            "categorical": feature.categorical,
            "counts": counts.tolist(),
            "distribution": distribution,
            "model": first.sum(axis=1)[:, i].tolist(),
            "against": second.sum(axis=1)[:, i].tolist(),
            "change": change[:, i].tolist(),
            "ci": np.column_stack([(change + s * half_width)[:, i] for s in (-1, 1)]).tolist(),
        }


def _grid(feature: Feature, size: int) -> tuple[Indices, Indices]:
    """For each grid point, give a row that holds it and the number of rows near it.

    A point is a row and not a value, because each model reads a row in its own way.
    """
    rows = np.flatnonzero(feature.present)
    if feature.categorical:
        _, first, counts = np.unique(feature.codes[rows], return_index=True, return_counts=True)
        return rows[first], counts
    points = curve_points(feature.ordered, size)
    distinct, first = np.unique(feature.numbers[rows], return_index=True)
    return rows[first[np.searchsorted(distinct, points)]], count_nearest(feature.ordered, points)


def flips(new: Scoring, old: Scoring) -> Flips | None:
    """Count the rows that the models decide differently. A regressor needs a threshold."""
    cutoff, against = (
        cutoff_of(one.unchanged, one.study.positive, one.threshold) for one in (new, old)
    )
    if cutoff is None:
        return None
    first, second = (
        one.unchanged["label"][0, :, 0]
        if "label" in one.unchanged
        else one.unchanged["prediction"][0, :, 0] >= one.threshold
        for one in (new, old)
    )
    shares, differ = new.study.data.shares, first != second
    share = min(float(shares @ differ), 1.0)
    low, high = share_interval(share, 1 / (shares @ shares))
    return Flips(
        rows=int(differ.sum()),
        n_rows=len(differ),
        share=share,
        ci=(float(low), float(high)),
        cutoff=cutoff,
        against_cutoff=against,
    )
