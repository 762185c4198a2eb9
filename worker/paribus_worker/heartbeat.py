"""The thread that keeps an assignment alive while its process computes."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self, TypeVar

from redis import RedisError

from paribus.config.logs import fields
from paribus.store.blobs import BlobsUnavailable
from paribus.store.work.jobs import Assignment
from paribus.store.work.queues import Queue
from paribus_worker.context import Context

log = logging.getLogger(__name__)
T = TypeVar("T")

_BEAT_SECONDS, _RETRY_SECONDS = 0.25, 0.5
# How long a fit or a prediction that is no longer wanted may go on before its process is ended.
_GRACE_SECONDS = 2.0


class Interrupted(BaseException):
    """The assignment is over. It is no Exception, so no handler of a model's errors takes it."""


class Postponed(BaseException):
    """Something that the work needs is away, so it should wait without a worker.

    It keeps its saved units and loses no attempt. `reason` is a sentence for the user. The wait is
    at least `seconds`, and grows for as long as the work does not advance.
    """

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.reason, self.seconds = reason, seconds


class Heartbeat:
    def __init__(self, context: Context, assignment: Assignment, queue: Queue) -> None:
        self.assignment = assignment
        # These say which units this process is computing, and whether more are free for helpers.
        self.units: Sequence[str] = ()
        self.wants_help = False
        self.began = time.monotonic()
        self._context, self._queue = context, queue
        self._ended, self._void = threading.Event(), threading.Event()
        self._deadline = float("inf")
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._slot = self._context.slots.occupy(self.assignment, self._queue)
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._ended.set()
        self._thread.join()
        self._slot.pid = 0
        if self.units and not self.assignment.is_owner:
            with suppress(RedisError):
                self._context.jobs.release_units(self.assignment, self.units)
        return isinstance(error, Interrupted)

    def checkpoint(self) -> None:
        if self._void.is_set():
            raise Interrupted

    def persist(self, call: Callable[[], T]) -> T:
        """Wait out an outage, which is no fault of the work's, while the assignment lasts."""
        has_warned = False
        while True:
            self.checkpoint()
            try:
                return call()
            except (RedisError, BlobsUnavailable) as error:
                if not has_warned:
                    cause = error if isinstance(error, BlobsUnavailable) else type(error).__name__
                    facts = fields(job_id=self.assignment.id)
                    log.warning("Waiting for the store: %s", cause, extra=facts)
                has_warned = True
                time.sleep(_RETRY_SECONDS)

    def hand_over_after(self, seconds: float) -> None:
        """Move the job to the long queue if it is still running then."""
        self._deadline = time.monotonic() + seconds

    def _beat(self) -> None:
        while not self._ended.wait(_BEAT_SECONDS):
            self._slot.beat = time.monotonic()
            with suppress(RedisError):  # No lease runs out during an outage.
                if not self._keep():
                    break
        else:
            return
        self._slot.beat = time.monotonic() + _GRACE_SECONDS
        self._void.set()
        if not self._ended.wait(_GRACE_SECONDS):
            facts = fields(job_id=self.assignment.id)
            log.info("Ending a process that cannot be interrupted", extra=facts)
            self._slot.pid = 0
            os._exit(0)

    def _keep(self) -> bool:
        context = self._context
        is_overdue = time.monotonic() > self._deadline
        if is_overdue or context.stopping.value:
            queue = "long" if is_overdue else self._queue
            if self.assignment.is_owner and context.jobs.hand_back(self.assignment, queue):
                context.queues.wake(queue)
            return False
        if not context.jobs.renew(self.assignment, self.units, self.wants_help):
            return False
        if self.wants_help:
            context.wake_pools()
        return True
