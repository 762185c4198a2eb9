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
from paribus.store.jobs import Assignment
from paribus.store.queues import Queue
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat, Interrupted
from paribus_worker.starting import LoadedJob

log = logging.getLogger(__name__)
T = TypeVar("T")

_QUICK_SECONDS = 2.0
# Quick units are claimed several at a time, so that they can share work and trips to Redis.
# A chunk may take a share of the time spent so far, within these bounds.
_CHUNK_SHARE, _SHORTEST_CHUNK_SECONDS, _LONGEST_CHUNK_SECONDS = 0.25, 0.1, 1.0
_POLL_SECONDS = 0.02
_HELPER_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.5


def take_work(context: Context, queue: Queue) -> None:
    fields = None if context.stopping.value else context.jobs.claim(queue)
    if fields is None:
        return
    assignment = Assignment(fields["id"], int(fields["attempt"]), is_owner=True)
    started = time.monotonic()
    facts: dict[str, object] = {
        f"{fields['kind']}_id": assignment.id,
        "tenant": fields["tenant"],
        "attempt": assignment.attempt,
    }
    log.debug("Work started", extra=logs.fields(**facts))
    with Heartbeat(context, assignment, queue) as heartbeat:
        work = _inspect if fields["kind"] == Model.kind else _compute
        try:
            payload, engine = _persist(partial(work, context, fields, heartbeat), heartbeat)
            commit = partial(context.jobs.succeed, assignment, payload, engine)
            facts |= {"status": "succeeded", "engine": engine}
        except Exception as error:
            problem = _as_problem(context, assignment, error)
            commit = partial(context.jobs.fail, assignment, problem)
            facts |= {"status": "failed", "code": problem.code}
        if _persist(commit, heartbeat):
            seconds = round(time.monotonic() - started, 3)
            log.info("Work ended", extra=logs.fields(**facts, seconds=seconds))


def help_with(context: Context, job_id: str) -> None:
    fields = context.jobs.fields(job_id)
    if fields.get("status") != "running" or context.stopping.value or _others_wait(context):
        return
    assignment = Assignment(job_id, int(fields["attempt"]), is_owner=False)
    with Heartbeat(context, assignment, "long") as heartbeat:
        try:
            _work_through(context, LoadedJob(context, fields, heartbeat).start_plan(), heartbeat)
        except Exception as error:  # the owner meets the same error, and reports it
            log.info("Stopped helping: %s", type(error).__name__, extra=logs.fields(job_id=job_id))


def _inspect(context: Context, fields: Fields, heartbeat: Heartbeat) -> tuple[str, str | None]:
    opened = context.loader.opened(fields)
    return opened.model.info.model_dump_json(), opened.execution


def _compute(context: Context, fields: Fields, heartbeat: Heartbeat) -> tuple[str, str | None]:
    job = LoadedJob(context, fields, heartbeat)
    plan = job.start_plan()
    if context.quick_only:
        heartbeat.hand_over_after(_QUICK_SECONDS)
    provenance = job.hashes | {"prediction_checks": job.check_predictions()}
    result = plan.combine(_work_through(context, plan, heartbeat))
    return result.model_copy(update=provenance).model_dump_json(), result.engine


def _work_through(
    context: Context, plan: Plan[Any, Any], heartbeat: Heartbeat
) -> dict[str, Outcome]:
    """Compute units beside any other processes, until all are done or a helper is not needed."""
    assignment, chunk = heartbeat.assignment, 1
    done, unsaved = dict[str, Outcome](), dict[str, Outcome]()
    began = last_busy = time.monotonic()
    while (pending := plan.pending(done)) or unsaved:
        is_idle = time.monotonic() - last_busy > _HELPER_PATIENCE_SECONDS
        is_leaving = not assignment.is_owner and (is_idle or _others_wait(context))
        most, total = 0 if is_leaving else chunk, plan.total(done)
        trade = partial(context.jobs.exchange, assignment, unsaved, pending, most, total)
        reply = _persist(trade, heartbeat)
        if reply is None:
            raise Interrupted
        heartbeat.units, unsaved = reply.claimed, {}
        heartbeat.wants_help = reply.has_free_units and not context.quick_only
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


def _others_wait(context: Context) -> bool:
    return any(n_waiting for n_waiting, _ in context.jobs.backlog().values())


def _persist(call: Callable[[], T], heartbeat: Heartbeat) -> T:
    """Wait out an outage, which is no fault of the work's, for as long as the assignment lasts."""
    has_warned = False
    while True:
        heartbeat.checkpoint()
        try:
            return call()
        except (RedisError, BlobsUnavailable) as error:
            if not has_warned:
                cause = error if isinstance(error, BlobsUnavailable) else type(error).__name__
                facts = logs.fields(job_id=heartbeat.assignment.id)
                log.warning("Waiting for the store: %s", cause, extra=facts)
            has_warned = True
            time.sleep(_RETRY_SECONDS)


def _as_problem(context: Context, assignment: Assignment, error: Exception) -> Problem:
    if isinstance(error, InputError):
        return Problem.of(error.code, error.message)
    if isinstance(error, MemoryError):  # were it to escape, Celery would end the whole worker
        context.loader.clear()
        return Problem.of(
            "out_of_memory", "The worker ran out of memory. Try fewer rows with 'max_rows'."
        )
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return Problem.of("storage_full", "The worker's disk is full. Tell the operator.")
    log.error("An error was not foreseen", exc_info=error, extra=logs.fields(job_id=assignment.id))
    return Problem.of(
        "internal_error",
        f"The worker failed with {type(error).__name__}. Its log has the cause; please report it.",
    )
