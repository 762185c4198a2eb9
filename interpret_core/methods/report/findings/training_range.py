"""Probing a model beyond the rows' values, to learn whether they lie outside its training data."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from interpret_core.data.rows import Feature
from interpret_core.engines.base import Change, Swap
from interpret_core.errors import InputError
from interpret_core.planning.study import Study
from interpret_core.rounding import rounding
from interpret_core.types import Floats

_PROBED_ROWS, _MOST_PROBED, _MOST_SLOWLY_PROBED = 100, 100, 20


def sides_beyond(study: Study, idle: Iterable[str]) -> dict[str, str]:
    """Say for each idle feature whether its rows lie "above" or "below" all values that matter."""
    features = map(study.data.feature, study.scope.positions(idle))
    numeric = [one for one in features if not one.categorical and len(one.ordered)]
    most = _MOST_PROBED if study.model.final.has_trees else _MOST_SLOWLY_PROBED
    return {one.name: side for one in numeric[:most] if (side := _side_beyond(study, one))}


def _side_beyond(study: Study, feature: Feature) -> str | None:
    ordered = feature.ordered
    low, high = float(ordered[0]), float(ordered[-1])
    # A column that is nearly always 0 and a flag that is always set are merely short of rows.
    is_mostly_low = ordered[len(ordered) // 2] == low
    if is_mostly_low and (low < high or low <= 1):
        return None
    steps = (high - low or 1) * 4.0 ** np.arange(-1, 8)
    steps = np.ceil(steps) if (ordered == np.round(ordered)).all() else steps
    if _moves(study, feature, np.array([low, high])):
        return None
    lower, higher = low - steps, high + steps
    # A model may refuse values below zero, and dates far away.
    tries = [lower[lower > 0], lower[:4], lower], [higher[:4], higher]
    below, above = (any(_moves(study, feature, one) for one in own if len(one)) for own in tries)
    if below == above:
        return None
    return "above" if below else "below" if low < high else None


def _moves(study: Study, feature: Feature, points: Floats) -> bool:
    """Whether some rows' answers change at any of the points."""
    response, rows = study.model.responses[0], study.data.sample(_PROBED_ROWS)
    rows, engine = rows[feature.present[rows]], study.start_engine([response])
    with suppress(InputError, OverflowError, ValueError):
        picks = np.arange(len(points))[:, None]
        change = Change((Swap(feature.position, picks, feature.like(points)),), rows)
        own = engine.baseline([response])[response].astype(float)
        gaps = np.abs(engine.predict(change, [response])[response] - own[rows])
        return bool(gaps.max() > max(1e-6 * np.ptp(own), rounding(own)))
    return False
