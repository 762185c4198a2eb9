"""Why work that was accepted is not running."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

# A lane's name joins a queue and its work's needs, as in 'long+runtime=risk+sandboxes'.
SEPARATOR, RUNTIME = "+", "runtime="


class Waiting(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    reason: Literal["turn", "no_worker", "postponed"]
    """`turn` while the workers are busy, `no_worker` if no live one can serve it, and `postponed`
    while something that it needs is away, such as its model's server."""
    detail: str
    position: int | None = None
    """The work's place among your own work that waits for the same workers, from 1. Tenants take
    turns, so the length of another tenant's queue does not matter."""
    next_attempt_at: datetime | None = None

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> Self | None:
        if "postponed" in fields:
            when = datetime.fromtimestamp(int(fields["resumes"]) / 1000, UTC)
            return cls(reason="postponed", detail=fields["postponed"], next_attempt_at=when)
        if fields["status"] != "queued":
            return None
        position = int(fields["position"]) if "position" in fields else None
        if "unserved" in fields:
            return cls(reason="no_worker", detail=no_worker(fields["unserved"]), position=position)
        place = f"It is number {position:,} in your queue." if position else "It is in your queue."
        return cls(reason="turn", detail=place, position=position)


def no_worker(lane: str) -> str:
    queue, *needs = lane.split(SEPARATOR)
    kinds = [need for need in needs if not need.startswith(RUNTIME)]
    runtimes = [repr(need.removeprefix(RUNTIME)) for need in needs if need.startswith(RUNTIME)]
    served = " and ".join([*kinds, *(f"the runtime {name}" for name in runtimes)])
    return (
        f"No live worker {'that takes long jobs ' * (queue == 'long')}serves {served}. Ask the "
        f"operator to start `paribus worker --serves {','.join(kinds)}`"
        + (f" with {' and '.join(runtimes)} in PARIBUS_RUNTIMES." if runtimes else ".")
    )
