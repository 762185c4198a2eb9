"""Failing a job as soon as it is clear that it cannot end within the time limit."""

import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cachetools import LRUCache

from interpret_core.errors import InputError
from interpret_core.planning.plan import Done, Plan
from paribus.schemas.records import Fields
from paribus_worker.context import Context

# Units can get quicker. Those of a backward search take at least two thirds of the first's time on
# average, if a fit's time is in proportion to its columns.
_BEST_CASE = 2 / 3
# The pace is that of the quickest of the last chunks, so that a brief slow spell fails no job.
_CHUNKS, _FEWEST_CHUNKS, _SHORTEST_WATCH_SECONDS = 64, 2, 60.0
# What is advised leaves this share of the limit spare.
_SPARE = 0.25

# Each chunk's units and seconds are kept by job and kind of unit, so that short turns add up.
_chunks = LRUCache[str, dict[str, deque[tuple[int, float]]]](256)


class Forecast:
    def __init__(
        self, context: Context, fields: Fields, plan: Plan[Any, Any], began: float
    ) -> None:
        self._context, self._id, self._plan = context, fields["id"], plan
        self._needs = fields["needs"]
        self._limit = context.settings.max_job_seconds
        self._deadline = began + self._limit - int(fields.get("ran", 0)) / 1000

    def check(self, units: Sequence[str], seconds: float, done: Done) -> None:
        """Raise if the job cannot end in time. Leave out a turn's first chunk, which is slow."""
        if seconds * self._plan.total(done) / len(units) < self._deadline - time.monotonic():
            _chunks.pop(self._id, None)
            return
        kind, n_left = self._plan.alike(units[-1], done)
        if self._plan.alike(units[0], done)[0] != kind:
            return
        chunks = _chunks.setdefault(self._id, {}).setdefault(kind, deque(maxlen=_CHUNKS))
        chunks.append((len(units), seconds))
        watched = sum(seconds for _, seconds in chunks)
        is_enough = watched >= min(_SHORTEST_WATCH_SECONDS, self._limit / 20)
        if len(chunks) < _FEWEST_CHUNKS or not (is_enough or len(chunks) == _CHUNKS):
            return
        work = n_left * min(seconds / n_units for n_units, seconds in chunks)
        left = self._deadline - time.monotonic()
        if _BEST_CASE * work <= left:
            return
        processes = self._context.jobs.processes_for(self._needs)
        if processes and _BEST_CASE * work / processes > left:
            each = watched / sum(n_units for n_units, _ in chunks)
            whole = self._limit - left + n_left * each / processes
            raise InputError("time_limit", self._message(n_left, each, processes, whole))

    def _message(self, n_left: int, each: float, processes: int, whole: float) -> str:
        share = (1 - _SPARE) * self._limit / whole
        workers = "one worker process" if processes == 1 else f"{processes} worker processes"
        fitting = self._features_within(share)
        return (
            f"The job cannot end in time, so it was stopped early. {n_left:,} more units at "
            f"{each:.2g} seconds each would make it about {_spelt(whole)} with {workers}, and the "
            f"limit is {_spelt(self._limit)}. At this pace, 1 part in {math.ceil(1 / share):,} of "
            f"the work would fit{f', such as {fitting}' if fitting else ''}. Ask for less, try "
            "fewer rows with 'max_rows', or ask the operator for more workers or for "
            f"PARIBUS_MAX_JOB_SECONDS={math.ceil(whole / (1 - _SPARE))}."
        )

    def _features_within(self, share: float) -> str | None:
        """Say how many features would fit into this share of the work, by the plan's own count."""
        plan, features = self._plan, getattr(self._plan.params, "features", None) or []
        most, n = share * self._units_of(plan.params), len(features)
        with suppress(InputError):  # There may be too few features left to select from.
            while (n := int(0.95 * n)) > 0:
                fewer = plan.params.model_copy(update={"features": features[:n]})
                if self._units_of(fewer) <= most:
                    return f"{n:,} of the {len(features):,} 'features'"
        return None

    def _units_of(self, params: Any) -> int:
        plan = self._plan
        resolved = params.model_copy(update=plan.resolve(params, plan.scope))
        return type(plan)(plan.study, resolved).total({})


def _spelt(seconds: float) -> str:
    for name, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):,g} {name}"
    return f"{round(seconds, 1):g} seconds"
