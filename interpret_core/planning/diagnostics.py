"""Warnings about the data and the model that hold whichever method is used."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from interpret_core.data.align import has_target
from interpret_core.data.association import unseen_share
from interpret_core.display.text import named
from interpret_core.engines.base import Engine
from interpret_core.errors import InputError, counted, listing
from interpret_core.metrics import Scorer, Scores, Truth, skill
from interpret_core.metrics.words import as_read, metric_words
from interpret_core.notices import Notice
from interpret_core.planning.labelled import Labelling, every_row
from interpret_core.planning.study import Study
from interpret_core.rounding import shared_digits
from interpret_core.types import Array, Floats, Predictions

_FAR_FROM_DATA = 0.25
_FAR_FROM_MEAN = 0.2
_NO_SKILL = 1e-9
_CLEAR_ERRORS = 2.33
# Predictions that vary by less than this share of the target's variance are all but a constant.
_LEAST_CLAIM = 0.01


def feature_notices(
    study: Study,
    columns: Sequence[int],
    advice: str | None,
    leaves_data: bool = False,
    groups: Sequence[Collection[int]] | None = None,
) -> Iterator[Notice]:
    """Gives the warnings of a method that changes each column, or each group, by itself.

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
        cells = counted(n_cells, "cell", "are")
        message = f"In {listing(infinite)}, {cells} infinite. Grids leave infinities out."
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
    for place, group in enumerate([*found.groups, *found.loose_pairs]):
        members = set(group)
        split = [c for c in group if any(not members.issubset(s) for s in touching.get(c, ()))]
        if not split:
            continue
        # The closest pair of a group is each other's partner, unless a closer one lies outside.
        inner = [c for c in group if found.partner[c] in members]
        first = max(inner or group, key=lambda c: (round(float(found.strength[c]), 9), c in split))
        second = int(found.partner[first]) if inner else next(c for c in group if c != first)
        pair = f"{names[first]!r} and {names[second]!r}"
        size = f" ({found.strength[first]:.2f})" if inner else ""
        others = [names[column] for column in group if column not in (first, second)]
        linked = f", and both with {named(others)}" if others else ""
        is_loose = place >= len(found.groups) and len(touching.get(second, [[]])[0]) > 1
        apart = f"{names[first]!r} is not in the other's group, as it does not go with all of it."
        yield Notice(
            code="associated_features",
            message=f"{pair} are strongly associated{size}{linked}. "
            + (apart if is_loose else advice),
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
    """Warns if the model does not suit these rows at all."""
    y, info = study.data.y, study.model.info
    if y is None or not info.default_metrics or not study.data.shares[has_target(y)].any():
        return
    rows = np.flatnonzero(has_target(y))
    truth, scorer = study.truth(rows), Scorer(info.default_metrics[:1], info, has_positive=True)
    predictions = {name: v[:, rows] for name, v in engine.scored(None, scorer.responses).items()}
    yield from _no_skill(study, scorer, truth, predictions)
    if info.statistic == "mean":
        for response in predictions.keys() - {"label"}:
            predicted = predictions[response][0]
            yield from _mean_mismatch(truth.shares, truth.outcomes, predicted, info.classes)


def _no_skill(
    study: Study, scorer: Scorer, truth: Truth, predictions: Predictions
) -> Iterator[Notice]:
    metric = scorer.names[0]
    try:
        (measured,) = scorer(truth, predictions)
    except InputError:  # the default metric need not be defined on rows scored by another
        return
    own, null = measured.values[0], scorer.of_constant(truth, metric)
    if null is None or skill(metric, own, null) > _NO_SKILL:
        return
    scores = (
        f"On these rows the model's {metric_words(metric)} is {as_read(metric, own):.4g}, and a "
        f"constant's is {as_read(metric, null):.4g}."
    )
    if _are_picked_alike(study, truth) and not _clearly_loses(scorer, truth, measured):
        advice = (
            "But the prediction affects which rows have a target, and on rows with like "
            "predictions even a true model does little better. "
            "So this neither blames nor clears it."
        )
        yield Notice(code="skill_unknown", message=f"{scores} {advice}", features=[])
    elif _ranks_well(truth, predictions):
        advice = "It puts the rows in a better order than chance, so its level or scale is off."
        yield Notice(code="miscalibrated", message=f"{scores} {advice}", features=[])
    else:
        advice = "Nor does it clearly rank the rows, so it does not predict this target."
        yield Notice(code="no_better_than_constant", message=f"{scores} {advice}", features=[])


def _are_picked_alike(study: Study, truth: Truth) -> bool:
    """Whether the rows with a target were picked by predictions that vary among all the rows."""
    everyone = every_row(study, study.params)
    labelling = Labelling(everyone)
    if not labelling.is_selective:
        return False
    if study.model.responses[0] in ("label", "raw"):  # These are not in the target's units.
        return True
    claimed = _variance(labelling.predictions, everyone.data.shares)
    return claimed > _LEAST_CLAIM * _variance(truth.outcomes, truth.shares)


def _variance(values: Floats, shares: Floats) -> float:
    return float((shares @ (values - shares @ values) ** 2).mean())


def _clearly_loses(scorer: Scorer, truth: Truth, own: Scores) -> bool:
    """Whether the constant wins by more than chance. It always wins if all targets are alike."""
    null = scorer.constant_scores(truth, scorer.names[0])
    assert null is not None
    if own.influence is None or null.influence is None or not np.ptp(truth.y):
        return False
    paired = null.influence[0] - own.influence[0]
    terms = truth.shares * (paired - truth.mean(paired))
    return bool(null.values[0] - own.values[0] > _CLEAR_ERRORS * np.sqrt(terms @ terms))


def _ranks_well(truth: Truth, predictions: Predictions) -> bool:
    """Whether the ranks of predictions and of outcomes go together, beyond chance."""
    response, (predicted,) = next(iter(predictions.items()))
    if response == "label":
        predicted = np.eye(truth.n_classes)[predicted[:, 0]]
    outcomes = truth.outcomes[:, -1:] if truth.n_classes == 2 else truth.outcomes
    ours, theirs = (rankdata(own, axis=0) for own in (predicted[:, -outcomes.shape[1] :], outcomes))
    if not np.ptp(ours, axis=0).any() or not np.ptp(theirs, axis=0).any():
        return False
    ours, theirs = ours - truth.shares @ ours, theirs - truth.shares @ theirs
    terms = truth.shares * (ours * theirs).sum(axis=1)
    return bool(terms.sum() > _CLEAR_ERRORS * np.sqrt(terms @ terms))


def _mean_mismatch(
    shares: Floats, actual: Array, predicted: Array, classes: Sequence[object] | None
) -> Iterator[Notice]:
    mean, errors = shares @ actual, predicted - actual
    bias = shares @ errors
    variance = shares**2 @ (errors - bias) ** 2
    # Rows that hold fewer events than predicted also show less spread than chance gives.
    if classes:
        variance = np.maximum(variance, shares**2 @ (predicted * (1 - predicted)))
    else:
        has_events = (actual.min(axis=0) == 0) & (mean > 0)
        unseen = np.divide(bias.clip(0), mean, out=np.zeros(len(mean)), where=has_events)
        variance += unseen * (shares**2 @ (actual - mean) ** 2)
    standard_error = np.sqrt(variance)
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
