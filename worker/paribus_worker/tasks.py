"""What a worker's process does with a message.

One process owns a job: it holds the lease and commits the result. Others may help by computing
units. A helper can only make a job faster, since the owner computes whatever a helper drops.
"""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from redis import RedisError

from interpret_core.errors import InputError
from interpret_core.planning.plan import Outcome, Plan
from paribus.config import logs
from paribus.schemas.problems import Problem
from paribus.schemas.records import Fields, Model
from paribus.store.blobs import DISK_FULL, BlobsUnavailable
from paribus.store.jobs import Hold
from paribus.store.queues import Queue
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat, Interrupted
from paribus_worker.signature import signed_model
from paribus_worker.starting import LoadedJob

log = logging.getLogger(__name__)
T = TypeVar("T")

_QUICK_SECONDS = 2.0
# Quick units are claimed several at a time, so that they can share work and trips to Redis.
# A chunk may take a part of the time spent so far, within these bounds.
_CHUNK_SHARE, _SHORTEST_CHUNK_SECONDS, _LONGEST_CHUNK_SECONDS = 0.25, 0.1, 1.0
_POLL_SECONDS = 0.02
_HELPER_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.5


def take_work(parts: Context, queue: Queue) -> None:
    fields = None if parts.stopping.value else parts.ledger.claim(queue)
    if fields is None:
        return
    hold, started = Hold(fields["id"], int(fields["attempt"]), is_owner=True), time.monotonic()
    facts: dict[str, object] = {
        f"{fields['kind']}_id": hold.id,
        "tenant": fields["tenant"],
        "attempt": hold.attempt,
    }
    log.debug("Work started", extra=logs.fields(**facts))
    with Heartbeat(parts, hold, queue) as heartbeat:
        work = _inspect if fields["kind"] == Model.kind else _compute
        try:
            payload, engine = _persist(partial(work, parts, fields, heartbeat), heartbeat)
            commit = partial(parts.ledger.succeed, hold, payload, engine)
            facts |= {"status": "succeeded", "engine": engine}
        except Exception as error:
            problem = _as_problem(parts, hold, error)
            commit = partial(parts.ledger.fail, hold, problem)
            facts |= {"status": "failed", "code": problem.code}
        if _persist(commit, heartbeat):
            seconds = round(time.monotonic() - started, 3)
            log.info("Work ended", extra=logs.fields(**facts, seconds=seconds))


def help_with(parts: Context, job_id: str) -> None:
    fields = parts.ledger.fields(job_id)
    if fields.get("status") != "running" or parts.stopping.value or _others_wait(parts):
        return
    hold = Hold(job_id, int(fields["attempt"]), is_owner=False)
    with Heartbeat(parts, hold, "long") as heartbeat:
        try:
            _work_through(parts, LoadedJob(parts, fields, heartbeat).start_plan(), heartbeat)
        except Exception as error:  # the owner meets the same error, and reports it
            log.info("Stopped helping: %s", type(error).__name__, extra=logs.fields(job_id=job_id))


def _inspect(parts: Context, fields: Fields, heartbeat: Heartbeat) -> tuple[str, str | None]:
    return signed_model(parts.loader, fields).info.model_dump_json(), None


def _compute(parts: Context, fields: Fields, heartbeat: Heartbeat) -> tuple[str, str | None]:
    job = LoadedJob(parts, fields, heartbeat)
    plan = job.start_plan()
    if parts.quick_only:
        heartbeat.hand_over_after(_QUICK_SECONDS)
    provenance = job.hashes | {"prediction_checks": job.check_predictions()}
    result = plan.combine(_work_through(parts, plan, heartbeat))
    return result.model_copy(update=provenance).model_dump_json(), result.engine


def _work_through(parts: Context, plan: Plan[Any, Any], heartbeat: Heartbeat) -> dict[str, Outcome]:
    """Compute units beside any other processes, until all are done or a helper is not needed."""
    hold, done, unsaved, chunk = heartbeat.hold, dict[str, Outcome](), dict[str, Outcome](), 1
    began = last_busy = time.monotonic()
    while (pending := plan.pending(done)) or unsaved:
        is_idle = time.monotonic() - last_busy > _HELPER_PATIENCE_SECONDS
        is_leaving = not hold.is_owner and (is_idle or _others_wait(parts))
        trade = partial(
            parts.ledger.exchange,
            hold,
            unsaved,
            pending,
            0 if is_leaving else chunk,
            plan.total(done),
        )
        reply = _persist(trade, heartbeat)
        if reply is None:
            raise Interrupted
        heartbeat.units, unsaved = reply.claimed, {}
        heartbeat.wants_help = reply.has_free_units and not parts.quick_only
        done |= reply.outcomes
        if is_leaving:
            break
        if reply.claimed:
            started = time.monotonic()
            unsaved = plan.compute_all(reply.claimed)
            done |= unsaved
            last_busy = time.monotonic()
            rate = len(unsaved) / max(last_busy - started, 1e-6)
            seconds = max(_CHUNK_SHARE * (last_busy - began), _SHORTEST_CHUNK_SECONDS)
            chunk = max(1, min(int(rate * min(seconds, _LONGEST_CHUNK_SECONDS)), 4 * chunk))
        elif pending and not reply.outcomes:
            time.sleep(_POLL_SECONDS)
    heartbeat.wants_help = False
    return done


def _others_wait(parts: Context) -> bool:
    return any(n_waiting for n_waiting, _ in parts.ledger.backlog().values())


def _persist(call: Callable[[], T], heartbeat: Heartbeat) -> T:
    """Wait out an outage, which is no fault of the work's, for as long as the hold lasts."""
    has_warned = False
    while True:
        heartbeat.checkpoint()
        try:
            return call()
        except (RedisError, BlobsUnavailable) as error:
            if not has_warned:
                cause = error if isinstance(error, BlobsUnavailable) else type(error).__name__
                log.warning(
                    "Waiting for the store: %s", cause, extra=logs.fields(job_id=heartbeat.hold.id)
                )
            has_warned = True
            time.sleep(_RETRY_SECONDS)


def _as_problem(parts: Context, hold: Hold, error: Exception) -> Problem:
    if isinstance(error, InputError):
        return Problem.of(error.code, error.message)
    if isinstance(error, MemoryError):  # were it to escape, Celery would end the whole worker
        parts.loader.clear()
        return Problem.of(
            "out_of_memory", "The worker ran out of memory. Try fewer rows with 'max_rows'."
        )
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return Problem.of("storage_full", "The worker's disk is full. Tell the operator.")
    log.error("An error was not foreseen", exc_info=error, extra=logs.fields(job_id=hold.id))
    return Problem.of(
        "internal_error",
        f"The worker failed with {type(error).__name__}. Its log has the cause; please report it.",
    )
