"""The workers' side of the store: claims, leases, finished units and commits."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

from redis import Redis

from paribus.config.settings import Settings
from paribus.schemas.problems import Problem
from paribus.schemas.records import Fields
from paribus.store.queues import QUEUES, Queue, broker_queue
from paribus.store.scripts import Scripts, as_fields, key
from paribus.store.statistics import JOB_BUCKETS_MS

# A whole worker that goes silent is seldom the fault of the job that it held.
_LAPSES_PER_ATTEMPT = 3
_RELEASE = version("paribus")


@dataclass(frozen=True)
class Assignment:
    """A process's share of one attempt at some work. It is void once that attempt is over."""

    id: str
    attempt: int
    is_owner: bool


class Exchange(NamedTuple):
    outcomes: dict[str, Any]
    claimed: list[str]
    has_free_units: bool


class JobStore:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self._redis: Any = redis
        self._run = Scripts(redis, "jobs")
        self._lease = int(settings.lease_seconds * 1000)
        self._settings = settings

    def fields(self, record_id: str) -> Fields:
        return dict(self._redis.hgetall(key("item", record_id)))

    def claim(self, queue: Queue) -> Fields | None:
        reply = self._run("claim", queue=queue, lease=self._lease, release=_RELEASE)
        return None if reply is None else as_fields(reply)

    def renew(self, assignment: Assignment, units: Sequence[str]) -> bool:
        return bool(self._run_for(assignment, "renew", units=units))

    def exchange(
        self,
        assignment: Assignment,
        finished: Mapping[str, Any],
        wanted: Sequence[str],
        most: int,
        total: int,
    ) -> Exchange | None:
        """Save units, fetch others', and claim up to `most`. None if the assignment is void."""
        saved = [text for unit, outcome in finished.items() for text in (unit, json.dumps(outcome))]
        reply = self._run_for(assignment, "exchange", *saved, wanted=wanted, most=most, total=total)
        if reply is None:
            return None
        outcomes = {unit: json.loads(text) for unit, text in as_fields(reply[0]).items()}
        return Exchange(outcomes, reply[1], bool(reply[2]))

    def release_units(self, assignment: Assignment, units: Sequence[str]) -> None:
        self._run_for(assignment, "release_units", units=units)

    def hand_back(self, assignment: Assignment, queue: Queue) -> bool:
        return bool(self._run_for(assignment, "hand_back", queue=queue))

    def succeed(self, assignment: Assignment, payload: str, engine: str | None) -> bool:
        outcome = {"status": "succeeded", "engine": engine, "buckets": JOB_BUCKETS_MS}
        return bool(self._run_for(assignment, "commit", payload, **outcome))

    def fail(self, assignment: Assignment, problem: Problem) -> bool:
        return bool(self._run_for(assignment, "commit", problem.model_dump_json(), status="failed"))

    def report_death(self, assignment: Assignment, problem: Problem) -> None:
        """The work runs again, or fails with this problem if its attempts are used up."""
        retry = {"cause": problem.code, "most": self._settings.max_attempts}
        self._run_for(assignment, "report_death", problem.model_dump_json(), **retry)

    def _run_for(self, assignment: Assignment, script: str, *payload: str, **arguments: Any) -> Any:
        return self._run(script, *payload, **vars(assignment), lease=self._lease, **arguments)

    def backlog(self) -> dict[Queue, tuple[int, int]]:
        """For each queue, how much work waits and how many messages do."""
        pipeline = self._redis.pipeline(transaction=False)  # a full Redis refuses transactions
        for queue in QUEUES:
            pipeline.zcard(key("waiting", queue)).llen(broker_queue(queue))
        counts = pipeline.execute()
        return dict(zip(QUEUES, zip(counts[::2], counts[1::2], strict=True), strict=True))

    def sweep(self, worker: str) -> None:
        """Also says that this worker is alive."""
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
            worker=worker,
            lease=self._lease,
            max_lapses=lapses,
            max_time=seconds * 1000,
            lost=lost.model_dump_json(),
            overdue=overdue.model_dump_json(),
        )

    def sign_off(self, worker: str) -> None:
        self._redis.zrem(key("workers"), worker)
