"""The main process's watch over its children, for what they cannot do for themselves."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil
from redis import RedisError

from paribus.config.logs import fields
from paribus.schemas.problems import Problem
from paribus_worker.context import Context
from paribus_worker.slots import Slot

log = logging.getLogger(__name__)

# Compiled code that keeps the interpreter's lock silences its process's heartbeat.
_SILENT_SECONDS = 1.0
_HAND_BACK_SECONDS = 3.0


class Watchdog:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._too_large: set[int] = set()
        self._frozen_since: dict[int, float] = {}

    def watch(self, children: Iterable[int]) -> None:
        self._end_frozen(children)
        for slot in self._context.slots.in_use():
            with suppress(RedisError):  # The slot stays, and is checked again.
                self._check(slot)

    def ask_to_stop(self, **_: object) -> None:
        self._context.stopping.value = True

    def drain(self) -> None:
        """At shutdown, hand back the work of the children that do not do so in time."""
        self.ask_to_stop()
        deadline = time.monotonic() + _HAND_BACK_SECONDS
        while (slots := self._context.slots.in_use()) and time.monotonic() < deadline:
            time.sleep(0.05)
        for slot in slots:
            _kill(slot.pid)
        with suppress(RedisError):
            for slot in slots:
                if slot.is_owner:
                    self._context.jobs.hand_back(slot.assignment, slot.queue)
                slot.pid = 0

    def _check(self, slot: Slot) -> None:
        pid, assignment = slot.pid, slot.assignment
        most = self._context.settings.max_job_memory_bytes
        if not pid:
            return
        if (memory := _memory(pid)) is None:
            self._report_death(slot, pid)
        elif most and memory > most:
            self._too_large.add(pid)
            _kill(pid)
        elif time.monotonic() - slot.beat > _SILENT_SECONDS and pid not in self._frozen_since:
            is_wanted = self._context.jobs.renew(assignment, ())
            if not is_wanted and (slot.pid, slot.assignment) == (pid, assignment):
                _kill(pid)

    def _report_death(self, slot: Slot, pid: int) -> None:
        if slot.pid != pid:  # It finished its work before it ended.
            return
        problem = self._out_of_memory() if pid in self._too_large else self._lost()
        self._context.jobs.report_death(slot.assignment, problem)
        facts = fields(job_id=slot.assignment.id, code=problem.code)
        log.warning("A process ended at work", extra=facts)
        self._too_large.discard(pid)
        slot.pid = 0

    def _end_frozen(self, children: Iterable[int]) -> None:
        now = time.monotonic()
        self._frozen_since = {
            pid: self._frozen_since.get(pid, now) for pid in children if _is_frozen(pid)
        }
        for pid, since in self._frozen_since.items():
            if now - since > self._context.settings.lease_seconds:
                _kill(pid)

    def _lost(self) -> Problem:
        return Problem.of(
            "worker_lost",
            f"The worker's process died in each of {self._context.settings.max_attempts} attempts. "
            "The model may crash it or need more memory than it has; try fewer rows with "
            "'max_rows'.",
        )

    def _out_of_memory(self) -> Problem:
        return Problem.of(
            "out_of_memory",
            f"The work needs more than {self._context.settings.max_job_memory_bytes:,} bytes of "
            "memory. Try fewer rows with 'max_rows', or ask the operator to raise "
            "PARIBUS_MAX_JOB_MEMORY_BYTES.",
        )


def _memory(pid: int) -> int | None:
    """Return the process's resident bytes, or None if it is dead."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return int(process.memory_info().rss)
    return None


def _is_frozen(pid: int) -> bool:
    with suppress(psutil.Error):
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    return False


def _kill(pid: int) -> None:
    # A slot's process may have ended, and its number gone to a stranger.
    with suppress(psutil.Error):
        if pid and (process := psutil.Process(pid)).ppid() == psutil.Process().pid:
            process.kill()
