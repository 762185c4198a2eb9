"""Turning an error in a worker into the problem that the client is told."""

import logging

from interpret_core.errors import InputError
from paribus.config import logs
from paribus.schemas.problems import Problem
from paribus.store.blobs import DISK_FULL
from paribus_worker.context import Context

log = logging.getLogger(__name__)


def as_problem(context: Context, error: Exception, **facts: str) -> Problem:
    if isinstance(error, InputError):
        return Problem.of_error(error)
    if isinstance(error, MemoryError):  # If it escaped, Celery would end the whole worker.
        context.loader.clear()
        return Problem.of(
            "out_of_memory", "The worker ran out of memory. Try fewer rows with 'max_rows'."
        )
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return Problem.of("storage_full", "The worker's disk is full. Tell the operator.")
    log.error("An error was not foreseen", exc_info=error, extra=logs.fields(**facts))
    return Problem.of(
        "internal_error",
        f"The worker failed with {type(error).__name__}. Its log has the cause; please report it.",
    )
