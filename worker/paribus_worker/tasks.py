"""What a worker's process does with a message.

One process owns a job: it holds the lease and commits the result. Others may help by computing
units. A helper can only make a job faster, since the owner computes whatever a helper drops.
"""

import logging
import time
from functools import partial

from paribus.config import logs
from paribus.schemas.records import Fields, Model
from paribus.store.room import require_small_record
from paribus.store.work.jobs import Payload
from paribus.store.work.queues import Queue
from paribus_worker.context import Context
from paribus_worker.failures import as_problem
from paribus_worker.heartbeat import Heartbeat, Postponed
from paribus_worker.jobs.starting import loaded_job
from paribus_worker.jobs.units import work_through

log = logging.getLogger(__name__)

_QUICK_SECONDS = 2.0


def take_work(context: Context, prefer: Queue) -> None:
    """Take one turn after another, until nothing is left that this worker can do."""
    while not context.stopping.value:
        turn = context.jobs.claim(prefer)
        context.wake_pools()
        if turn is None:
            return
        assignment, fields = turn
        queue: Queue = "quick" if fields["queue"] == "quick" else "long"
        with Heartbeat(context, assignment, queue) as heartbeat:
            (_own if assignment.is_owner else _help)(context, fields, heartbeat)
        prefer = "long" if queue == "quick" else "quick"
    context.jobs.leave()


def _own(context: Context, fields: Fields, heartbeat: Heartbeat) -> None:
    assignment = heartbeat.assignment
    facts: dict[str, object] = {
        f"{fields['kind']}_id": assignment.id,
        "tenant": fields["tenant"],
        "attempt": assignment.attempt,
    }
    log.debug("Work started", extra=logs.fields(**facts))
    work = _inspect if fields["kind"] == Model.kind else _compute
    try:
        payload, engine = heartbeat.persist(partial(work, context, fields, heartbeat))
        commit = partial(context.jobs.succeed, assignment, payload, engine)
        facts |= {"status": "succeeded", "engine": engine}
    except Postponed as wait:
        commit = partial(context.jobs.postpone, assignment, wait.reason, wait.seconds)
        facts |= {"status": "postponed"}
    except Exception as error:
        problem = as_problem(context, error, job_id=assignment.id)
        commit = partial(context.jobs.fail, assignment, problem)
        facts |= {"status": "failed", "code": problem.code}
    if heartbeat.persist(commit):
        seconds = round(time.monotonic() - heartbeat.began, 3)
        log.info("Work ended", extra=logs.fields(**facts, seconds=seconds))


def _help(context: Context, fields: Fields, heartbeat: Heartbeat) -> None:
    try:
        with loaded_job(context, fields, heartbeat) as job:
            work_through(context, fields, job.start_plan(), job.output, heartbeat)
    except (Exception, Postponed) as error:  # The owner meets the same error, and reports it.
        facts = logs.fields(job_id=fields["id"])
        log.info("Stopped helping: %s", type(error).__name__, extra=facts)


def _inspect(context: Context, fields: Fields, heartbeat: Heartbeat) -> tuple[Payload, str | None]:
    opened = context.loader.opened(fields)
    require_small_record(info := opened.model.info.model_dump_json())
    return Payload(info), opened.execution


def _compute(context: Context, fields: Fields, heartbeat: Heartbeat) -> tuple[Payload, str | None]:
    with loaded_job(context, fields, heartbeat) as job:
        plan = job.start_plan()
        if context.quick_only:
            heartbeat.hand_over_after(_QUICK_SECONDS)
        provenance: dict[str, object] = {**job.hashes}
        provenance |= {"prediction_checks": job.check_predictions()}
        result = plan.combine(work_through(context, fields, plan, job.output, heartbeat))
        job.output.store_rows(plan)
        provenance["warnings"] = [*result.warnings, *job.servers.notices()]
    return job.output.store(result.model_copy(update=provenance)), result.engine
