"""How the units of a report's stages are named, and told apart again."""

import json
from dataclasses import dataclass
from typing import Any, Self

from interpret_core.planning.plan import Done, Outcome


@dataclass(frozen=True)
class Stage:
    """One method's run within a report, and the positions of the features chosen for it."""

    name: str
    chosen: tuple[Any, ...] = ()

    def unit(self, own: str) -> str:
        # The name carries the choice, so a unit needs no other unit's outcome.
        return json.dumps([self.name, self.chosen, own], separators=(",", ":"))

    @classmethod
    def of_unit(cls, unit: str) -> tuple[Self, str]:
        name, chosen, own = json.loads(unit)
        return cls(name, tuple(tuple(c) if isinstance(c, list) else c for c in chosen)), own


def by_stage(done: Done) -> dict[Stage, dict[str, Outcome]]:
    found: dict[Stage, dict[str, Outcome]] = {}
    for unit, outcome in done.items():
        stage, own = Stage.of_unit(unit)
        found.setdefault(stage, {})[own] = outcome
    return found
