"""Putting options into the table's own words."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from interpret_core.engines.counterfactuals.base import Option, Rows
from interpret_core.methods.counterfactuals.adviser import Adviser
from interpret_core.methods.shapley.cells import cells_of
from interpret_core.planning.study import Study
from interpret_core.types import Indices


class Worded(NamedTuple):
    # The fields of the result's `Option`.
    option: dict[str, Any]
    # For each change, the `feature`, `change` and `level` of the result's `Advice`.
    advice: list[list[Any]]
    # Two features whose values do not go together in the changed row, or none.
    far: list[str]


def worded(
    adviser: Adviser,
    study: Study,
    reference: Study,
    rows: Rows,
    origins: Indices,
    options: Sequence[Option],
) -> Iterator[Worded]:
    """There is one option for each of the rows, which stand at `origins` in the caller's table."""
    space, names = adviser.space, study.scope.names
    donors, places = adviser.moves(rows, [option.picks for option in options])
    values = {c.values.feature.position: c.values for p in space.players for c in p.columns}
    changes: list[list[tuple[int, dict[str, Any], list[Any]]]] = [[] for _ in options]
    for position, own in donors.items():
        moved, name = np.flatnonzero(own >= 0), names[position]
        olds = cells_of(study, position, origins[moved])
        news = cells_of(reference, position, space.reference.rows[own[moved]])
        for at, old, new in zip(moved.tolist(), olds, news, strict=True):
            place = places[at, position]
            if values[position].feature.categorical:
                advice = [name, "level", new]
            else:
                direction = "increase" if values[position].codes[own[at]] > place else "decrease"
                advice = [name, "fill" if place == -1 else direction, None]
            changes[at].append((position, {"feature": name, "old": old, "new": new}, advice))
    changed = rows.changed(space.reference, donors).frame
    pairs = adviser.plausibility.far_pairs(changed, [[c[0] for c in own] for own in changes])
    for option, parts, pair in zip(options, changes, pairs, strict=True):
        fields = {
            "cost": option.cost,
            "prediction": known(option.prediction),
            "changes": [part[1] for part in parts],
            "extrapolation": pair is not None,
        }
        yield Worded(fields, [part[2] for part in parts], [names[one] for one in pair or ()])


def known(prediction: float) -> float | None:
    return None if np.isnan(prediction) else prediction
