"""What Redis can rule out of a list by itself, so that a filter need not parse every record."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any


def entry(name: str, value: object) -> str:
    """Spell a name and its value as a record's JSON does."""
    return json.dumps({name: value})[1:-1]


@dataclass(frozen=True)
class Sieve:
    # The record's hash must have these values.
    equal: Mapping[str, str | None] = field(default_factory=dict)
    # The record's JSON holds at least one of each. That may be chance, so the caller checks again.
    texts: Sequence[Sequence[str]] = ()
    since: datetime | None = None
    before: datetime | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "equal": {name: value for name, value in self.equal.items() if value is not None},
            "texts": self.texts,
            "since": self.since and _milliseconds(self.since),
            "before": self.before and _milliseconds(self.before),
        }


def _milliseconds(time: datetime) -> int:
    since_epoch = time.replace(tzinfo=time.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return ceil(since_epoch / timedelta(milliseconds=1))
