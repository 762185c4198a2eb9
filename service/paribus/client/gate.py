"""The routes of the gate and of its decisions, as methods of `Client`."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from paribus.client.subscriptions import SubscriptionMethods
from paribus.schemas.gate import GateDecision, StoredDecision
from paribus.schemas.records import Job, Page

_PAUSE_SECONDS = 1


class GateMethods(SubscriptionMethods):
    def gate(
        self,
        uri: str | None = None,
        *,
        jobs: Job | str | Sequence[Job | str] | None = None,
        fail_on: Sequence[str] | None = None,
        allow: Sequence[str] = (),
        reason: str | None = None,
        timeout: float | None = None,
    ) -> GateDecision:
        """Wait for the decision on a version or on jobs. It is `pending` if the time runs out."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        named = [jobs] if isinstance(jobs, Job | str) else jobs
        ids = None if named is None else [_id(job) for job in named]
        while True:
            body = {"uri": uri, "jobs": ids, "fail_on": fail_on, "allow": allow, "reason": reason}
            given = {name: value for name, value in body.items() if value is not None}
            decision = self._ask(GateDecision, "POST", "/v1/gate", json=given)
            if decision.status != "pending" or (left := deadline - time.monotonic()) <= 0:
                return decision
            uri = decision.uri  # An alias may move meanwhile.
            time.sleep(min(_PAUSE_SECONDS, left))

    def gate_decisions(self, **filters: Any) -> Iterator[StoredDecision]:
        """List the stored decisions, newest first. `filters` are those of the route."""
        query = {name: value for name, value in filters.items() if value is not None}
        return self._all(Page[StoredDecision], StoredDecision.route(), query)

    def gate_decision(self, decision: GateDecision | str) -> StoredDecision:
        return self._ask(StoredDecision, "GET", _path(decision))

    def save_evidence(self, decision: GateDecision | str, path: str | os.PathLike[str]) -> None:
        """Save the decision's evidence as a zip, which `paribus verify` checks."""
        self._connection.download(f"{_path(decision)}/evidence", {}, Path(path))

    def keep(self, job: Job | str, keep: bool = True) -> Job:
        """Keep a job and its result until an admin releases or deletes it."""
        return self._ask(Job, "PATCH", f"/v1/jobs/{quote(_id(job), safe='')}", json={"keep": keep})


def _id(record: Job | GateDecision | str) -> str:
    found = record if isinstance(record, str) else record.id
    if found is None:
        raise ValueError("A pending decision is not stored. Ask the gate again.")
    return found


def _path(decision: GateDecision | str) -> str:
    return f"{StoredDecision.route()}/{quote(_id(decision), safe='')}"
