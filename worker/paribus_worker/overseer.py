"""The main process's watch over its children, for what they cannot do for themselves."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil
from redis import RedisError

from paribus.store.logs import fields
from paribus.store.problems import Problem
from paribus_worker.board import Note
from paribus_worker.parts import Parts

log = logging.getLogger(__name__)

# Compiled code that keeps the interpreter's lock silences its process's heartbeat.
_SILENT_SECONDS = 1.0
_HAND_BACK_SECONDS = 3.0


class Overseer:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._too_large: set[int] = set()
        self._frozen_since: dict[int, float] = {}

    def watch(self, children: Iterable[int]) -> None:
        self._end_frozen(children)
        for note in self._parts.board.in_use():
            with suppress(RedisError):  # the note stays, for the next look
                self._check(note)

    def drain(self) -> None:
        """At shutdown: hand back the work of children that do not do so in time."""
        board, deadline = self._parts.board, time.monotonic() + _HAND_BACK_SECONDS
        while board.in_use() and time.monotonic() < deadline:
            time.sleep(0.05)
        notes = board.in_use()
        for note in notes:
            _kill(note.pid)
        with suppress(RedisError):
            for note in notes:
                if note.is_owner:
                    self._parts.ledger.hand_back(note.hold, note.queue)
                note.pid = 0

    def _check(self, note: Note) -> None:
        pid, hold, most = note.pid, note.hold, self._parts.settings.max_job_memory_bytes
        if not pid:
            return
        memory = _memory(pid)
        if memory is None:
            self._bury(note, pid)
        elif most and memory > most:
            self._too_large.add(pid)
            _kill(pid)
        elif time.monotonic() - note.beat > _SILENT_SECONDS and pid not in self._frozen_since:
            is_wanted = self._parts.ledger.renew(hold, ())
            if not is_wanted and (note.pid, note.hold) == (pid, hold):
                _kill(pid)

    def _bury(self, note: Note, pid: int) -> None:
        if note.pid != pid:  # it finished its work before it ended
            return
        problem = self._out_of_memory() if pid in self._too_large else self._lost()
        self._parts.ledger.report_death(note.hold, problem)
        log.warning("A process ended at work", extra=fields(job_id=note.hold.id, code=problem.code))
        self._too_large.discard(pid)
        note.pid = 0

    def _end_frozen(self, children: Iterable[int]) -> None:
        now = time.monotonic()
        self._frozen_since = {
            pid: self._frozen_since.get(pid, now) for pid in children if _is_frozen(pid)
        }
        for pid, since in self._frozen_since.items():
            if now - since > self._parts.settings.lease_seconds:
                _kill(pid)

    def _lost(self) -> Problem:
        return Problem.of(
            "worker_lost",
            f"The worker's process died in each of {self._parts.settings.max_attempts} attempts. "
            "The model may crash it or need more memory than it has; try fewer rows with "
            "'max_rows'.",
        )

    def _out_of_memory(self) -> Problem:
        return Problem.of(
            "out_of_memory",
            f"The work needs more than {self._parts.settings.max_job_memory_bytes:,} bytes of "
            "memory. Try fewer rows with 'max_rows', or ask the operator to raise "
            "PARIBUS_MAX_JOB_MEMORY_BYTES.",
        )


def _memory(pid: int) -> int | None:
    """None if the process is dead."""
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
    # A note's process may have ended, and its number gone to a stranger.
    with suppress(psutil.Error):
        if pid and (process := psutil.Process(pid)).ppid() == psutil.Process().pid:
            process.kill()
