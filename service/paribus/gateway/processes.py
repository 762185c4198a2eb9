"""Calls that block, hold the interpreter's lock or may never end, in AnyIO's pool of processes.

A process starts when no other is idle, and ends when the gateway does.
"""

import os
import signal
import traceback
from functools import cache
from pkgutil import resolve_name
from typing import Any

from anyio import BrokenWorkerProcess, CapacityLimiter, fail_after, to_process

from paribus.config.logs import silence_output


async def call_in_process(seconds: float, function: str, *arguments: object) -> Any:
    """Call `module:name`, which only the child imports. Callers limit how many run at once.

    Raises TimeoutError once the process is killed, or BrokenWorkerProcess if it fails.
    """
    # This keeps a file in the working folder from standing in for a module.
    os.environ["PYTHONSAFEPATH"] = "1"
    with fail_after(seconds):
        return await to_process.run_sync(
            _call, function, *arguments, cancellable=True, limiter=CapacityLimiter(1)
        )


def _call(function: str, *arguments: object) -> Any:
    replies = _prepare()
    silence_output()  # What a library prints may hold signed addresses, and would mix with replies.
    try:
        return resolve_name(function)(*arguments)
    except Exception as error:  # Its text may quote a row or a secret.
        place = "".join(traceback.format_tb(error.__traceback__))
        raise BrokenWorkerProcess(f"{type(error).__name__} at\n{place}") from None
    finally:
        os.dup2(replies, 1)


@cache
def _prepare() -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)  # Where cores are few, polls go first.
    for name in [name for name in os.environ if name.startswith("PARIBUS_")]:
        del os.environ[name]
    return os.dup(1)
