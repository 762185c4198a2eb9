"""How the units of a report's parts are named, and told apart again."""

import json
from dataclasses import dataclass
from typing import Any, Self

from interpret_core.planning.plan import Done, Outcome


@dataclass(frozen=True)
class Piece:
    """A part of the report, and the positions of the features that were chosen for it."""

    part: str
    chosen: tuple[Any, ...] = ()

    def unit(self, own: str) -> str:
        # The name carries the choice, so a unit needs no other unit's outcome.
        return json.dumps([self.part, self.chosen, own], separators=(",", ":"))

    @classmethod
    def of_unit(cls, unit: str) -> tuple[Self, str]:
        part, chosen, own = json.loads(unit)
        return cls(part, tuple(tuple(c) if isinstance(c, list) else c for c in chosen)), own


def by_piece(done: Done) -> dict[Piece, dict[str, Outcome]]:
    found: dict[Piece, dict[str, Outcome]] = {}
    for unit, outcome in done.items():
        piece, own = Piece.of_unit(unit)
        found.setdefault(piece, {})[own] = outcome
    return found
