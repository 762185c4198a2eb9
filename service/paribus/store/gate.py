"""Storing the gate's decisions. `RecordStore` reads and lists them."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from redis.asyncio import Redis

from interpret_core.errors import InputError
from paribus.schemas.audit import as_details, canonical
from paribus.schemas.gate import GateDecision, StoredDecision
from paribus.store.actors import acting
from paribus.store.records import RecordStore
from paribus.store.scripts import as_fields, key


class DecisionStore:
    def __init__(self, redis: Redis, records: RecordStore) -> None:
        self._redis: Any = redis
        self._records = records

    async def add(
        self,
        tenant: str,
        decision: GateDecision,
        labels: dict[str, str],
        triggers: list[str],
        *,
        write_back: bool,
    ) -> StoredDecision:
        """Store the decision and keep what it rests on. An unchanged case gives the first again."""
        jobs = [check.job for check in decision.checks if check.job]
        file = decision.model and decision.model.sha256
        previous = file and await self._redis.hget(key("decided", tenant), file)
        seconds, microseconds = await self._redis.time()
        decided_at = datetime.fromtimestamp(seconds, UTC).replace(microsecond=microseconds)
        record = decision.model_dump(mode="json", exclude={"sha256"}) | {
            "id": StoredDecision.new_id(),
            "actor": acting.get().name,
            "decided_at": decided_at.isoformat(timespec="milliseconds"),
            "previous": json.loads(previous or "null"),
            "tenant": tenant,
            "labels": labels,
        }
        # These very bytes are the evidence's decision.json, so that their hash holds for ever.
        text = json.dumps(record, indent=1)
        details = {
            "status": decision.status,
            "uri": decision.uri,
            "model": decision.model and decision.model.id,
            "jobs": jobs,
            "rejecting": sorted({one.code for check in decision.checks for one in check.findings}),
            "waived": sorted({one.code for one in decision.waived}),
            "sha256": _sha256(text),
        }
        reply = await self._records.change(
            "add_decision",
            needs_room=True,
            tenant=tenant,
            id=record["id"],
            record=text,
            status=decision.status,
            jobs=jobs,
            triggers=triggers,
            file=file,
            write_back=write_back,
            details=as_details(details),
            **_identity(decision),
        )
        if reply is None:
            raise InputError(
                "changed_meanwhile", "One of the jobs has just been deleted. Ask the gate again."
            )
        return StoredDecision.from_fields(as_fields(reply))


def _identity(decision: GateDecision) -> dict[str, str]:
    """Hash what is judged, the facts that the request cannot change, and the request."""
    jobs = [(one.method, one.job, one.detail if not one.job else None) for one in decision.checks]
    standing = decision.model_dump(mode="json", include={"rule", "subscriptions"})
    # A note that waives nothing, such as the number of a build, does not make a new case.
    reasons = [one.reason for one in decision.waived]
    request = [decision.fail_on or ["warning"], decision.allow, decision.status, reasons]
    parts = {"subject": decision.uri or jobs, "facts": [jobs, standing], "asked": request}
    return {name: _sha256(canonical(value)) for name, value in parts.items()}


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
