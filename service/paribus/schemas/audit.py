"""Who acts, and the entries of the audit log with the chain of hashes that links them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, field_validator

from paribus.config.roles import AccessRole

ActorType: TypeAlias = Literal["key", "sign_on", "anonymous", "service"]

# The `previous_hash` of a log's first entry.
NO_HASH = "0" * 64
_LONGEST_DETAIL = 32 * 1024


class Actor(NamedTuple):
    name: str
    type: ActorType
    role: AccessRole
    id: str | None = None


class AuditEntry(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: int
    """The entry's number in its tenant's log, from 1 and without gaps."""
    at: datetime
    tenant: str
    actor: str
    """The name of the key or the person, or what the service acted for."""
    actor_type: ActorType
    actor_id: str | None
    """The provider's lasting id (`sub`) of a person or program that signed on."""
    action: str = Field(examples=["job.created"])
    """What was done. Later releases may add more actions."""
    subject: str
    """What it was done to, which is usually a record's id."""
    details: dict[str, Any]
    previous_hash: str
    """The `hash` of the entry before, or 64 zeros for the first."""
    hash: str
    """The SHA-256 hash of all other fields, as compact ASCII JSON with sorted keys."""


class AuditFilter(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    actor: str | None = None
    action: str | None = None
    subject: str | None = None
    since: datetime | None = Field(default=None, examples=["2026-03-01T00:00:00Z"])
    """At this time or later. A date means its start, and a time without a zone is UTC."""
    before: datetime | None = None
    """Before this time."""

    @field_validator("since", "before")
    @classmethod
    def _with_zone(cls, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=time.tzinfo or UTC)

    @property
    def equal(self) -> dict[str, str]:
        """The fields that must have a certain value."""
        return self.model_dump(include={"actor", "action", "subject"}, exclude_none=True)

    def select(self, lines: list[str]) -> list[str]:
        """Keep the lines whose entries pass. Most others are dropped without being parsed."""
        for name, value in (equal := self.equal).items():
            text = canonical({name: value})[1:-1]
            lines = [line for line in lines if text in line]
        if not (equal or self.since or self.before):
            return lines

        def passes(entry: dict[str, Any]) -> bool:
            at = datetime.fromisoformat(entry["at"])
            is_outside = (self.since and at < self.since) or (self.before and at >= self.before)
            return not is_outside and equal.items() <= entry.items()

        return [line for line in lines if passes(json.loads(line))]


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def hash_of(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def as_details(details: Mapping[str, Any]) -> str:
    """Spell an entry's details for a script. A very long value is replaced by its hash."""

    def bounded(value: Any) -> Any:
        return value if len(canonical(value)) <= _LONGEST_DETAIL else {"sha256": hash_of(value)}

    return canonical({name: bounded(value) for name, value in details.items()})


class BrokenChain(ValueError):
    """An exported log is not as the service wrote it."""


def verify_chain(lines: Iterable[str]) -> tuple[AuditEntry, AuditEntry]:
    """Check an exported log, and return its first entry and its last."""
    first = last = None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            entry = AuditEntry.model_validate(fields)
        except (ValueError, RecursionError):
            raise BrokenChain(f"Line {number} is not an entry in JSON.") from None
        if fields.pop("hash") != hash_of(fields):
            raise BrokenChain(f"Entry {entry.id} does not match its hash, so it was altered.")
        if last and entry.id != last.id + 1:
            raise BrokenChain(
                f"Entry {entry.id} follows entry {last.id}. Entries were removed or moved, or the "
                "export was filtered."
            )
        if last and entry.previous_hash != last.hash:
            raise BrokenChain(f"Entry {entry.id} was written after another entry {last.id}.")
        first, last = first or entry, entry
    if first is None or last is None:
        raise BrokenChain("There are no entries.")
    return first, last
