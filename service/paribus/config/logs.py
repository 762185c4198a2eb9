"""Logs: JSON lines, or plain ones on a terminal.

An error's or a warning's text may quote a row or a secret, so only its type and place are logged.
"""

import json
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_OWN = ("paribus", "paribus_worker")
# This line of Celery's names the signal, which tells a crash from a kill.
_CHILD_ENDED = "Process %r pid:%r exited with %r"


def fields(**values: object) -> dict[str, Any]:
    """Wrap a log line's facts for the logger's `extra=`."""
    return {"fields": values}


def set_up_logging(level: str) -> None:
    # The log gets a descriptor of its own, which `silence_output` leaves open.
    stream = os.fdopen(os.dup(sys.stderr.fileno()), "w", errors="backslashreplace")
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Formatter(as_json=not stream.isatty()))
    logging.basicConfig(handlers=[handler], force=True)
    for package in _OWN:
        logging.getLogger(package).setLevel(level.upper())
    pool = logging.getLogger("multiprocessing")  # Celery keeps it from propagating.
    pool.handlers, pool.propagate = [handler], False
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes bodies.
    logging.raiseExceptions = False  # Otherwise a full disk prints each record's arguments.
    warnings.showwarning, sys.excepthook = _log_warning, _log_crash


def silence_output() -> None:
    """Drop what a model prints, from compiled code too."""
    with Path(os.devnull).open("wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)


def _log_crash(_: object, error: BaseException, __: object) -> None:
    cause = f": {error}" if isinstance(error, ImportError) else ""  # It quotes no data.
    logging.getLogger(__name__).critical("The process failed%s", cause, exc_info=error)


def _log_warning(
    message: object, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    logging.getLogger(__name__).debug("%s at %s:%d", category.__name__, filename, lineno)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": _message(record),
        }
        rest = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[1]:
            rest["error"] = _causes(record.exc_info[1])
        rest = {name: value for name, value in rest.items() if value is not None}
        if self._as_json:
            return json.dumps(head | {"logger": record.name, "pid": record.process} | rest)
        return " ".join([*head.values(), *(f"{name}={value}" for name, value in rest.items())])


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] in _OWN or record.msg == _CHILD_ENDED:
        return record.getMessage()
    text = record.msg if isinstance(record.msg, str) else str(_masked(record.msg))
    given = record.args
    with suppress(TypeError, ValueError, KeyError):
        if isinstance(given, Mapping):
            text %= {name: _masked(value) for name, value in given.items()}
        elif given:
            text %= tuple(map(_masked, given))
    return text.strip().partition("\n")[0]


def _masked(value: object) -> object:
    return value if isinstance(value, int | float) else f"<{type(value).__name__}>"


def _causes(error: BaseException | None) -> list[dict[str, object]]:
    found: list[dict[str, object]] = []
    while error is not None and len(found) < 5:
        frames = traceback.extract_tb(error.__traceback__)
        stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        found.append({"type": type(error).__name__, "stack": stack})
        error = error.__cause__ or error.__context__
    return found
