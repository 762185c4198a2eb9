"""Sending the outbox's deliveries, each until it succeeds or is too old. Any gateway may."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeAlias

from redis import RedisError

from interpret_core.errors import InputError
from paribus.config import logs
from paribus.schemas.problems import Problem, Unavailable
from paribus.schemas.records import DeliveryKind, Fields
from paribus.store.outbox import Attempt, Outbox

log = logging.getLogger(__name__)

Action: TypeAlias = Callable[[Fields], Awaitable[None]]

_LOOK_AGAIN_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 300
_PATIENCE_MS = 3 * 24 * 3600 * 1000


class PermanentFailure(InputError):
    """A failure that no later attempt would mend."""


async def send_deliveries(outbox: Outbox, kind: DeliveryKind, action: Action, at_once: int) -> None:
    places = asyncio.Semaphore(at_once)
    async with asyncio.TaskGroup() as tasks:
        while True:
            await places.acquire()
            attempt = None
            with suppress(RedisError, OSError):  # Requests and probes report that.
                attempt = await outbox.claim(kind)
            if attempt:
                task = tasks.create_task(_send_under_lease(outbox, attempt, action))
                task.add_done_callback(lambda _: places.release())
            else:
                places.release()
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)


async def _send_under_lease(outbox: Outbox, attempt: Attempt, action: Action) -> None:
    """If the outcome cannot be stored, the lease runs out and the delivery is sent again."""
    work = asyncio.create_task(_failure_of(action, attempt))
    try:
        while not (await asyncio.wait([work], timeout=outbox.lease_seconds / 3))[0]:
            with suppress(RedisError, OSError):
                if not await outbox.renew(attempt):
                    return
        with suppress(RedisError, OSError):
            await _settle(outbox, attempt, work.result())
    finally:
        work.cancel()


async def _failure_of(action: Action, attempt: Attempt) -> InputError | Unavailable | None:
    try:
        await action(attempt.fields)
    except (InputError, Unavailable) as error:
        return error
    except (RedisError, OSError):
        return Unavailable("The service's store is full or does not answer.")
    except Exception:
        log.exception("An error was not foreseen")
        return Unavailable("The gateway failed. Its log has the cause.", "internal_error")
    return None


def _is_overdue(attempt: Attempt, outbox: Outbox) -> bool:
    """A pending delivery keeps its record from expiring, so none may be tried for ever."""
    since = int(attempt.fields.get("finished", attempt.fields["created"]))
    # What goes to MLflow is of use for as long as a job is.
    patience = max(_PATIENCE_MS, 0 if attempt.kind == "callback" else outbox.job_ttl_ms)
    return time.time() * 1000 > since + patience


async def _settle(outbox: Outbox, attempt: Attempt, error: InputError | Unavailable | None) -> None:
    problem = None if error is None else Problem.of(error.code, error.message)
    fields = attempt.fields
    facts = logs.fields(
        **{f"{fields['kind']}_id": fields["id"]},
        tenant=fields["tenant"],
        delivery=attempt.kind,
        attempt=attempt.number,
        code=problem and problem.code,
    )
    if problem is None or isinstance(error, PermanentFailure) or _is_overdue(attempt, outbox):
        await outbox.end(attempt, problem)
        log.log(logging.WARNING if problem else logging.INFO, "Delivery ended", extra=facts)
    else:
        pause = min(2 ** min(attempt.number - 1, 10), _LONGEST_PAUSE_SECONDS)
        await outbox.postpone(attempt, problem, pause * random.uniform(0.75, 1))
        log.warning("Delivery postponed", extra=facts)
