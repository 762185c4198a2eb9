"""Running a plan to its end in the library: by itself, under a progress bar, or in processes."""

import threading
import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from joblib import Parallel, delayed, effective_n_jobs

from interpret_core.planning.plan import Outcome, Plan, R
from interpret_core.planning.progress import Progress

# Units can share work, so quick ones go together, in chunks of about this length.
_CHUNK_SECONDS = 0.5
_CHUNKS_PER_PROCESS = 4

# The plan that a helping process or thread last started, with the key of its run.
_latest = threading.local()


def run_alone(plan: Plan[Any, R], progress: Progress) -> R:
    if not progress.is_shown:
        return plan.run()
    done: dict[str, Outcome] = {}
    size = 1
    while pending := plan.pending(done):
        progress.move(len(done), plan.total(done))
        chunk, began = pending[:size], time.perf_counter()
        done |= plan.compute_all(chunk)
        each = max(time.perf_counter() - began, 1e-6) / len(chunk)
        size = max(1, min(int(_CHUNK_SECONDS / each), 8 * size))
    progress.move(len(done), len(done))
    return plan.combine(done)


def run_together(
    plan: Plan[Any, R], start: Callable[[], Plan[Any, R]], n_jobs: int, progress: Progress
) -> R:
    """Each process calls `start` once, since a plan that is under way cannot be pickled."""
    done: dict[str, Outcome] = {}
    key, n_chunks = uuid4().hex, _CHUNKS_PER_PROCESS * effective_n_jobs(n_jobs)
    with Parallel(n_jobs, return_as="generator_unordered", batch_size=1) as parallel:
        while pending := plan.pending(done):
            progress.move(len(done), total := plan.total(done))
            size = -(-len(pending) // n_chunks)
            chunks = (pending[i : i + size] for i in range(0, len(pending), size))
            for outcomes in parallel(delayed(_compute)(key, start, chunk) for chunk in chunks):
                done |= outcomes
                progress.move(len(done), total)
    return plan.combine(done)


def _compute(key: str, start: Callable[[], Plan[Any, Any]], units: list[str]) -> dict[str, Outcome]:
    if getattr(_latest, "key", None) != key:
        _latest.plan, _latest.key = start(), key
    plan: Plan[Any, Any] = _latest.plan
    return plan.compute_all(units)
