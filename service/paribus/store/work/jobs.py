"""The workers' side of the store: claims, leases, finished units and commits."""

import json
import os
import secrets
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, NamedTuple

from redis import Redis

from paribus.config.settings import Settings
from paribus.schemas.problems import Problem
from paribus.schemas.records import Fields
from paribus.store.room import redis_has_disk
from paribus.store.scripts import Scripts, as_fields, key
from paribus.store.statistics import JOB_BUCKETS_MS
from paribus.store.work.pools import Pool, joined
from paribus.store.work.queues import POOL_PREFIX, QUEUES, Queue, broker_queue

# A whole worker that goes silent is seldom the fault of the job that it held.
_LAPSES_PER_ATTEMPT = 3
# Only processes of the release that claimed a job compute its units.
_RELEASE = version("paribus")
_SIZE_OF_A_FILES_ENTRY, _MOST_IN_REDIS = 1024, 128 * 1024


@dataclass(frozen=True)
class Assignment:
    """A process's share of one attempt at some work. It is void once that attempt is over."""

    id: str
    attempt: int
    is_owner: bool
    pid: int = field(default_factory=os.getpid)


class Payload(NamedTuple):
    """What a commit puts into Redis, and how many bytes count against the tenant's quota."""

    content: str | bytes
    size: int = 0


class Exchange(NamedTuple):
    outcomes: dict[str, Any]
    claimed: list[str]
    has_free_units: bool


class JobStore:
    """One worker's access to the store. It is made before the worker forks."""

    def __init__(self, redis: Redis, settings: Settings, pool: Pool) -> None:
        self._redis: Any = redis
        self._run = Scripts(redis, "jobs")
        self._lease = int(settings.lease_seconds * 1000)
        self._settings, self._pool = settings, pool
        self._worker = f"{socket.gethostname()}-{secrets.token_hex(4)}"

    def fields(self, record_id: str) -> Fields:
        return dict(self._redis.hgetall(key("item", record_id)))

    def keeps_in_redis(self, tenant: str, size: int) -> bool:
        """Say whether a result or some outcomes of this size go into Redis, and not into a file.

        They stop at half of the tenant's share, which leaves the rest to its records.
        """
        if size <= _SIZE_OF_A_FILES_ENTRY:
            return True
        if size > _MOST_IN_REDIS or not redis_has_disk(self._settings.data_dir):
            return False
        used = int(self._redis.hget(key("counters", tenant), "redis_bytes") or 0)
        return used + size <= self._settings.max_tenant_redis_bytes // 2

    def claim(self, prefer: Queue) -> tuple[Assignment, Fields] | None:
        """End this process's turn, and start its next if there is anything that it can do."""
        reply = self._run("claim", **self._caller(os.getpid()), prefer=prefer)
        if reply is None:
            return None
        fields = as_fields(reply[1])
        return Assignment(fields["id"], int(fields["attempt"]), bool(reply[0])), fields

    def leave(self) -> None:
        """End this process's turn, and start no other."""
        self._run("claim", **self._caller(os.getpid()), is_leaving=True)

    def renew(self, assignment: Assignment, units: Sequence[str], wants_help: bool = False) -> bool:
        return bool(self._run_for(assignment, "renew", units=units, wants_help=wants_help))

    def exchange(
        self,
        assignment: Assignment,
        finished: Mapping[str, Any],
        wanted: Sequence[str],
        most: int,
        total: int,
        may_give_way: bool,
        is_slow: bool,
    ) -> Exchange | None:
        """Save units, fetch others', and claim up to `most`. Return None if the turn is over.

        A job that `is_slow` waits in the long queue if it gives way.
        """
        saved = [text for unit, outcome in finished.items() for text in (unit, json.dumps(outcome))]
        asked = {"wanted": wanted, "most": most, "total": total, "may_give_way": may_give_way}
        reply = self._run_for(assignment, "exchange", *saved, **asked, is_slow=is_slow)
        if reply is None:
            return None
        outcomes = {unit: json.loads(text) for unit, text in as_fields(reply[0]).items()}
        return Exchange(outcomes, reply[1], bool(reply[2]))

    def release_units(self, assignment: Assignment, units: Sequence[str]) -> None:
        self._run_for(assignment, "release_units", units=units)

    def hand_back(self, assignment: Assignment, queue: Queue) -> bool:
        return bool(self._run_for(assignment, "hand_back", queue=queue))

    def postpone(self, assignment: Assignment, reason: str, seconds: float) -> bool:
        most = self._settings.max_job_seconds
        problem = Problem.of(
            "time_limit",
            f"The work could not go on for {most:g} seconds (PARIBUS_MAX_JOB_SECONDS). {reason} "
            "Submit it again once that is mended.",
        )
        wait = {"reason": reason, "delay": seconds * 1000, "max_time": most * 1000}
        return bool(self._run_for(assignment, "postpone", problem.model_dump_json(), **wait))

    def succeed(self, assignment: Assignment, payload: Payload, engine: str | None) -> bool:
        outcome = {"status": "succeeded", "engine": engine, "buckets": JOB_BUCKETS_MS}
        return bool(
            self._run_for(assignment, "commit", payload.content, size=payload.size, **outcome)
        )

    def fail(self, assignment: Assignment, problem: Problem) -> bool:
        return bool(self._run_for(assignment, "commit", problem.model_dump_json(), status="failed"))

    def report_death(self, assignment: Assignment, problem: Problem) -> None:
        """Queue the work again, or fail it with this problem if its attempts are used up."""
        retry = {"cause": problem.code, "most": self._settings.max_attempts}
        self._run_for(assignment, "report_death", problem.model_dump_json(), **retry)

    def _run_for(
        self, assignment: Assignment, script: str, *payload: str | bytes, **arguments: Any
    ) -> Any:
        caller = self._caller(assignment.pid)
        return self._run(script, *payload, **vars(assignment), **caller, **arguments)

    def _caller(self, pid: int) -> dict[str, Any]:
        process = {"pool": self._pool.name, "process": f"{self._worker}-{pid}"}
        return process | {"lease": self._lease, "release": _RELEASE}

    def unwoken_pools(self) -> list[str]:
        """Name the pools that have something to do, and no message that says so."""
        return list(self._run("unwoken", prefix=POOL_PREFIX, release=_RELEASE))

    def processes_for(self, needs: str) -> int:
        """Count the live processes that could work on a long job with these needs."""
        return int(self._run("processes", lane=joined(["long", needs])))

    def sweep(self) -> None:
        """Delete what has expired, take back lost work, and say that this worker is alive."""
        seconds = self._settings.max_job_seconds
        lapses = _LAPSES_PER_ATTEMPT * self._settings.max_attempts
        lost = Problem.of(
            "worker_lost",
            f"The worker went silent in each of {lapses} attempts. The job may need more memory "
            "than its machine has; try fewer rows with 'max_rows'.",
        )
        overdue = Problem.of(
            "time_limit",
            f"The work ran for more than {seconds:g} seconds. Try fewer rows with 'max_rows' or "
            "fewer features, or ask the operator to raise PARIBUS_MAX_JOB_SECONDS.",
        )
        self._run(
            "sweep",
            worker=self._worker,
            pool=self._pool.name,
            processes=self._pool.processes,
            broker_queues=[broker_queue(queue) for queue in QUEUES],
            lease=self._lease,
            max_lapses=lapses,
            max_time=seconds * 1000,
            lost=lost.model_dump_json(),
            overdue=overdue.model_dump_json(),
        )

    def sign_off(self) -> None:
        self._redis.zrem(key("workers"), self._worker)
