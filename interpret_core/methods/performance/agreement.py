"""What was predicted beside what was observed, in any groups of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from interpret_core.methods.performance.schemas import Kind
from interpret_core.metrics import Truth
from interpret_core.models.info import ModelInfo
from interpret_core.planning.intervals import Z_95, share_interval
from interpret_core.types import Floats, Indices, Label, Predictions


class Means(NamedTuple):
    """Each field has one number for each group. A group without weight has NaN."""

    rows: Indices
    weight: Floats
    predicted: Floats
    observed: Floats
    # The standard error of `observed` less `predicted`.
    error: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Agreement:
    """Two numbers for each row, whose means are equal in every group if the model is right."""

    kind: Kind
    output: Label | None
    predicted: Floats
    observed: Floats
    shares: Floats
    # The prediction itself, where `predicted` is something else.
    order: Floats | None = None

    @cached_property
    def is_amount(self) -> bool:
        """Whether the target cannot be negative, so that a ratio means something."""
        return bool(self.observed.min() >= 0 and self.shares @ self.predicted > 0)

    @cached_property
    def _terms(self) -> list[Floats]:
        shares, squares = self.shares, self.shares**2
        gaps = self.observed - self.predicted
        gaps -= shares @ gaps  # a large bias would drown their variance in rounding
        terms = [shares, shares * self.predicted, shares * self.observed, shares * gaps]
        terms += [squares, squares * gaps, squares * gaps**2]
        if self.kind != "mean":
            terms.append(squares * self.predicted * (1 - self.predicted))
        return terms

    def means(self, codes: Indices, n_groups: int) -> Means:
        sums: list[Floats] = [
            np.bincount(codes, t, n_groups)[:n_groups] for t in (None, *self._terms)
        ]
        rows, weight, predicted, observed, gap, squares, first, second, *binomial = sums
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = gap / weight
            variance = (second - 2 * gap * first + gap**2 * squares).clip(0)
            variance *= rows / np.maximum(rows - 1, 1)
            # Where events are rare, a group that happens to have none shows no variance at all.
            if binomial:
                variance = np.maximum(variance, binomial[0])
            elif self.is_amount:
                usual = self._terms[-1].sum() * predicted / self._terms[1].sum()
                variance = np.where(2 * observed < predicted, np.maximum(variance, usual), variance)
            predicted, observed = predicted / weight, observed / weight
            error = np.sqrt(variance) / weight
            if binomial:
                low, high = share_interval(observed, weight**2 / squares)
            else:
                low = (observed - Z_95 * error).clip(0 if self.is_amount else -np.inf)
                high = observed + Z_95 * error
        return Means(rows, weight, predicted, observed, error, low, high)


def calibrated_outputs(info: ModelInfo, truth: Truth, answers: Predictions) -> list[Agreement]:
    """List the outputs that are a mean, a probability or a quantile. Others have no calibration."""
    if info.classes:
        if "probability" not in answers:
            return []
        # The positive class comes first. Of two classes, the other would only mirror it.
        wanted = sorted(range(len(info.classes)), key=lambda i: i != truth.positive)
        wanted = wanted[:1] if len(wanted) == 2 else wanted
        values = answers["probability"][0].astype(float).clip(0, 1)
        return [
            Agreement("probability", info.classes[i], values[:, i], truth.y == i, truth.shares)
            for i in wanted
        ]
    found = []
    for i, (own, y) in enumerate(zip(answers["prediction"][0].T, truth.y.T, strict=True)):
        output = i if info.n_outputs > 1 else None
        if info.statistic == "mean":
            found.append(Agreement("mean", output, own.astype(float), y, truth.shares))
        elif info.statistic == "quantile" and info.quantiles:
            found.append(_coverage(output, info.quantiles[i], own, y, truth.shares))
    return found


def _coverage(
    output: int | None, quantile: float, predicted: Floats, y: Floats, shares: Floats
) -> Agreement:
    """A target that equals its prediction counts as far below it as suits the quantile."""
    tied = np.abs(y - predicted) <= 1e-3 * np.std(y)
    below = (y < predicted) & ~tied
    part = np.clip((quantile - shares @ below) / (shares @ tied or 1), 0, 1)
    wanted = np.full(len(y), quantile)
    return Agreement("coverage", output, wanted, below + part * tied, shares, predicted)


def for_segments(
    outputs: list[Agreement], info: ModelInfo, truth: Truth, answers: Predictions
) -> Agreement | None:
    """The one pair of numbers that a segment shows."""
    if not info.classes or (outputs and truth.positive is not None):
        return outputs[0] if outputs else None
    labels = answers["label"][0, :, 0]
    if truth.positive is not None:
        selected, actual = 1.0 * (labels == truth.positive), truth.y == truth.positive
        return Agreement("selection", info.classes[truth.positive], selected, actual, truth.shares)
    if not outputs:
        return None
    confidence = answers["probability"][0, np.arange(len(labels)), labels].astype(float)
    return Agreement("confidence", None, confidence.clip(0, 1), labels == truth.y, truth.shares)
