"""One process's turn at a job's units, beside any others that work on it."""

import time
from functools import partial
from typing import Any

from interpret_core.planning.plan import Outcome, Plan
from paribus.schemas.records import Fields
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat, Interrupted
from paribus_worker.jobs.forecast import Forecast
from paribus_worker.jobs.storing import JobOutput

# Quick units are claimed several at a time, so that they can share work and trips to Redis.
# A chunk may take a share of the time spent so far, within these bounds.
_CHUNK_SHARE, _SHORTEST_CHUNK_SECONDS, _LONGEST_CHUNK_SECONDS = 0.25, 0.1, 1.0
_POLL_SECONDS = 0.02
# A job is slow if its last chunk's pace, with the saving, leaves it this long to go.
_SLOW_SECONDS = 4.0
_HELPER_PATIENCE_SECONDS = 1.0
# Every turn pays for its start again, so one that is slow to start lasts a multiple of that.
_FREE_START_SECONDS, _TURN_PER_START = 0.25, 5


def work_through(
    context: Context, fields: Fields, plan: Plan[Any, Any], output: JobOutput, heartbeat: Heartbeat
) -> dict[str, Outcome]:
    """Return all the outcomes, or raise `Interrupted` if this process's turn ends before that."""
    assignment, chunk, clock = heartbeat.assignment, 1, _Clock(heartbeat.began)
    done, unsaved = dict[str, Outcome](), dict[str, Outcome]()
    forecast, started = Forecast(context, fields, plan, heartbeat.began), time.monotonic()
    while (pending := plan.pending(done)) or unsaved:
        # An owner computes something in every turn, so that its job always advances.
        may_give_way = clock.has_paid_for_start if clock.n_units else not assignment.is_owner
        saved = heartbeat.persist(partial(output.saved, unsaved))
        total = plan.total(done)
        each = (time.monotonic() - started) / len(unsaved) if unsaved else 0
        is_slow = each * (total - len(done)) > _SLOW_SECONDS
        asked = (saved, pending, chunk, total, may_give_way, is_slow)
        reply = heartbeat.persist(partial(context.jobs.exchange, assignment, *asked))
        heartbeat.units, unsaved = reply.claimed if reply else (), {}
        if reply is None:
            raise Interrupted
        heartbeat.wants_help = reply.has_free_units and not context.quick_only
        done |= heartbeat.persist(partial(output.loaded, reply.outcomes))
        if lost := [unit for unit in reply.outcomes if unit not in done]:
            done |= plan.compute_all(lost)
        if reply.claimed:
            started = time.monotonic()
            unsaved = plan.compute_all(reply.claimed)
            done |= unsaved
            if clock.n_units and assignment.is_owner:
                seconds = time.monotonic() - started
                heartbeat.persist(partial(forecast.check, reply.claimed, seconds, done))
            chunk = min(clock.next_chunk(len(unsaved), started), 4 * chunk)
        elif pending and not reply.outcomes:
            if not assignment.is_owner and clock.idle_seconds > _HELPER_PATIENCE_SECONDS:
                raise Interrupted
            time.sleep(_POLL_SECONDS)
    heartbeat.wants_help = False
    return done


class _Clock:
    """Tracks how much of a turn went into starting, and how much into units."""

    def __init__(self, began: float) -> None:
        self.n_units = 0
        self._began = began
        self._last_busy = self._ready = time.monotonic()
        self._start_seconds = self._first_seconds = 0.0

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self._last_busy

    @property
    def has_paid_for_start(self) -> bool:
        least = _TURN_PER_START * (self._start_seconds - _FREE_START_SECONDS)
        return time.monotonic() - self._began > least

    def next_chunk(self, n_units: int, started: float) -> int:
        """Note a chunk that has just ended, and return the size of the next."""
        self._last_busy = now = time.monotonic()
        each = max(now - started, 1e-6) / n_units
        if not self.n_units:
            self._start_seconds, self._first_seconds = started - self._began, each
        elif self._first_seconds:  # The first unit also started the engine.
            self._start_seconds += max(self._first_seconds - each, 0)
            self._first_seconds = 0
        self.n_units += n_units
        seconds = max(_CHUNK_SHARE * (now - self._ready), _SHORTEST_CHUNK_SECONDS)
        return max(1, int(min(seconds, _LONGEST_CHUNK_SECONDS) / each))
