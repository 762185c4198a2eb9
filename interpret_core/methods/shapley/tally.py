"""Counting how often each reason is given, over all of a table's rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from interpret_core.display.text import named
from interpret_core.errors import counted
from interpret_core.methods.shapley.reasons import Reasoner
from interpret_core.notices import Notice
from interpret_core.planning.plan import Outcome
from interpret_core.types import Array, Floats, Indices


def tally(reasoner: Reasoner, values: Floats, decisions: Indices | None) -> dict[str, Array]:
    """Gives one unit's counts, which add up over units. They are of the first output's reasons."""
    leading, _ = reasoner.rank(values, decisions, 0)
    letters = leading if reasoner.favourable is None else leading[decisions != reasoner.favourable]
    is_protected = np.array([*map(bool, reasoner.protected), False])

    def by_player(players: Indices) -> Array:
        return np.bincount(players[players >= 0], minlength=len(reasoner.names))

    return {
        "n_counted": np.array(len(letters)),
        "given": by_player(letters),
        "first": by_player(letters[:, 0]),
        "anywhere": by_player(leading),
        "n_protected": np.array(
            [is_protected[one].any(axis=1).sum() for one in (leading, letters)]
        ),
    }


def reason_counts(reasoner: Reasoner, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Gives the result's fields."""
    n_rows, given, first = (_sum(outcomes, name) for name in ("n_counted", "given", "first"))
    counts = [
        names | {"rows": rows, "first": n_first, "share": rows / n_rows}
        for names, rows, n_first in zip(reasoner.names, given, first, strict=True)
        if rows
    ]
    counts.sort(key=lambda one: (-one["rows"], -one["first"]))
    return {"reason_counts": counts, "counted_rows": n_rows}


def reason_notices(reasoner: Reasoner, outcomes: Sequence[Outcome]) -> Iterator[Notice]:
    used = np.flatnonzero(_sum(outcomes, "anywhere")).tolist()
    if columns := [name for player in used for name in reasoner.protected[player]]:
        n_rows, n_letters = _sum(outcomes, "n_protected")
        message = f"{counted(n_rows, 'row', 'have')} a reason that rests on {named(columns)}"
        if reasoner.favourable is not None and n_letters < n_rows:
            message += f" ({n_letters:,} of those that lack the favourable outcome)"
        message += (
            ". The model decides by a protected column. Such reasons are flagged and not hidden, "
            "so have them reviewed before any letter goes out."
        )
        yield Notice(code="protected_reason", message=message, features=columns, count=n_rows)
    given = [reasoner.names[player] for player in np.flatnonzero(_sum(outcomes, "given"))]
    if reasoner.has_codes and (bare := [one["feature"] for one in given if one["code"] is None]):
        message = f"Some reasons have no code or text: {named(bare)}. Add them to 'reason_codes'."
        yield Notice(code="uncoded_reason", message=message, features=bare, option="reason_codes")


def _sum(outcomes: Sequence[Outcome], name: str) -> Any:
    return np.sum([one[name] for one in outcomes], axis=0).tolist()
