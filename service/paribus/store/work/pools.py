"""What work needs of a worker, and the pools of workers that serve the same needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

from paribus.schemas.records import Model
from paribus.schemas.waiting import RUNTIME, SEPARATOR

_BY_EXECUTION = {
    "native": "files",
    "converted": "sandboxes",  # each worker converts the pickle for itself
    "sandbox": "sandboxes",
    "endpoint": "endpoints",
}


def needs_of(*models: Model) -> frozenset[str]:
    """Return the kinds of model and the runtimes that a worker must serve to run them all."""
    facts = (model.model_dump(include={"execution", "options"}) for model in models)
    return frozenset(chain.from_iterable(map(recorded_needs, facts)))


def recorded_needs(facts: Mapping[str, Any]) -> frozenset[str]:
    kind = _BY_EXECUTION[facts.get("execution", "native")]
    runtime = facts.get("options", {}).get("runtime")
    is_named = kind == "sandboxes" and runtime not in (None, "default")
    return frozenset([kind, f"{RUNTIME}{runtime}"] if is_named else [kind])


def joined(words: Iterable[str]) -> str:
    return SEPARATOR.join(sorted(words))


@dataclass(frozen=True)
class Pool:
    """The workers that serve the same queues, kinds of model and runtimes."""

    words: frozenset[str]
    processes: int

    @classmethod
    def named(cls, name: str, processes: int) -> Self:
        return cls(frozenset(name.split(SEPARATOR)), processes)

    @property
    def name(self) -> str:
        return joined(self.words)

    def serves(self, needs: Iterable[str]) -> bool:
        """Tell whether the pool serves all of `needs`, which may include a queue."""
        return self.words.issuperset(needs)
