"""Warnings about the data and the model that hold whichever method is used."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.data.association import unseen_share
from interpret_core.engines.base import Engine
from interpret_core.errors import InputError, listing
from interpret_core.metrics import Scorer, Truth, skill
from interpret_core.notices import Notice
from interpret_core.planning.study import Study
from interpret_core.rounding import shared_digits
from interpret_core.types import Array, Floats, Predictions

_FAR_FROM_DATA = 0.25
_FAR_FROM_MEAN = 0.2
_NO_SKILL = 1e-9


def feature_notices(
    study: Study,
    columns: Sequence[int],
    advice: str | None,
    leaves_data: bool = False,
    groups: Sequence[Collection[int]] | None = None,
) -> Iterator[Notice]:
    """For a method that changes each of the columns, or each of their groups, by itself.

    `advice` is what to say of associated features, or None if they do not mislead it.
    """
    yield from _column_notices(study, columns)
    if advice:
        changed = groups or [[column] for column in columns]
        yield from association_notices(study, changed, advice, leaves_data)


def _column_notices(study: Study, columns: Collection[int]) -> Iterator[Notice]:
    constant, infinite = [], {}
    for feature in map(study.data.feature, columns):
        if feature.categorical:
            is_constant = feature.values.nunique(dropna=False) == 1
        else:
            low, high = feature.numbers.min(), feature.numbers.max()
            is_constant = bool(low == high or (np.isnan(low) and feature.gaps.all()))
            if not np.isfinite([low, high]).all() and (count := np.isinf(feature.numbers).sum()):
                infinite[feature.name] = int(count)
        if is_constant:
            constant.append(feature.name)
    if constant:
        message = f"Every row has the same value of {listing(constant)}, so no effect can show."
        yield Notice(code="constant_column", message=message, features=constant)
    if infinite:
        n_cells = sum(infinite.values())
        message = f"{n_cells:,} cells of {listing(infinite)} are infinite. Grids leave them out."
        yield Notice(code="infinite_values", message=message, features=list(infinite))


def association_notices(
    study: Study, changed: Sequence[Collection[int]], advice: str, leaves_data: bool
) -> Iterator[Notice]:
    """Warn of each associated group that one of the `changed` sets of columns splits."""
    found, names = study.associations, study.scope.names
    touching: dict[int, list[Collection[int]]] = {}
    for columns in changed:
        for column in columns:
            touching.setdefault(column, []).append(columns)
    for group in found.groups:
        members = set(group)
        split = [c for c in group if any(not members.issubset(s) for s in touching.get(c, ()))]
        if not split:
            continue
        first = max(split, key=lambda column: round(float(found.strength[column]), 9))
        second = int(found.partner[first])
        pair = f"{names[first]!r} and {names[second]!r}"
        others = [names[column] for column in group if column not in (first, second)]
        linked = f", and linked to {listing(others)}" if others else ""
        yield Notice(
            code="associated_features",
            message=f"{pair} are strongly associated ({found.strength[first]:.2f}){linked}. "
            + advice,
            features=[names[column] for column in group],
        )
        if leaves_data and (share := unseen_share(study.data, first, second)) >= _FAR_FROM_DATA:
            yield Notice(
                code="extrapolation",
                message=f"About {share:.0%} of the combinations of {pair} that the model was "
                "asked about lie where the dataset has no rows.",
                features=[names[first], names[second]],
            )


def fit_notices(study: Study, engine: Engine) -> Iterator[Notice]:
    """Whether the model suits these rows at all."""
    y, info = study.data.y, study.model.info
    if y is None or not info.default_metrics or not study.data.shares[has_target(y)].any():
        return
    rows = np.flatnonzero(has_target(y))
    truth, scorer = study.truth(rows), Scorer(info.default_metrics[:1], info, has_positive=True)
    predictions = {name: v[:, rows] for name, v in engine.scored(None, scorer.responses).items()}
    yield from _no_skill(scorer, truth, predictions)
    if info.statistic == "mean":
        for response in predictions.keys() - {"label"}:
            predicted = predictions[response][0]
            yield from _mean_mismatch(truth.shares, truth.outcomes, predicted, info.classes)


def _no_skill(scorer: Scorer, truth: Truth, predictions: Predictions) -> Iterator[Notice]:
    metric = scorer.names[0]
    try:
        own = scorer(truth, predictions)[0].values[0]
    except InputError:  # the default metric need not be defined on rows scored by another
        return
    null = scorer.of_constant(truth, metric)
    if null is not None and skill(metric, own, null) <= _NO_SKILL:
        yield Notice(
            code="no_better_than_constant",
            message=f"On these rows the model's {metric} is {own:.4g}, and a constant's "
            f"is {null:.4g}. What is explained does not predict this target.",
            features=[],
        )


def _mean_mismatch(
    shares: Floats, actual: Array, predicted: Array, classes: Sequence[object] | None
) -> Iterator[Notice]:
    mean, errors = shares @ actual, predicted - actual
    bias = shares @ errors
    standard_error = np.sqrt(shares**2 @ (errors - bias) ** 2)
    scale = np.sqrt(shares @ (actual - mean) ** 2)
    scale = np.where(actual.min(axis=0) >= 0, np.minimum(scale, mean), scale)
    far = (np.abs(bias) > np.maximum(4 * standard_error, _FAR_FROM_MEAN * scale)) & (scale > 0)
    if far.any():
        i = np.flatnonzero(far)[-1]
        what = "prediction" if classes is None else f"probability of {classes[i]!r}"
        digits = 4 + shared_digits([mean[i], mean[i] + bias[i]])
        yield Notice(
            code="mean_mismatch",
            message=f"The mean {what} is {mean[i] + bias[i]:.{digits}g}, but the target's mean "
            f"is {mean[i]:.{digits}g}. Check the target's units, the weights and where the rows "
            "come from.",
            features=[],
        )
