"""Drawing in a process of its own, since it holds the interpreter's lock for seconds.

The process starts on first use, and ends when the gateway does and its input closes. A request is
two lines of JSON: what to draw, and the result. A reply is its length on one line, then its bytes.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, TypeAlias

from anyio import CapacityLimiter, to_thread

from interpret_core.display.page import page
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.store.records import Job

log = logging.getLogger(__name__)

Format: TypeAlias = Literal["html", "svg", "png"]

_PATIENCE_SECONDS = 120


class Renderer:
    def __init__(self) -> None:
        # One at a time. The others wait here, and take no thread from the rest of the gateway.
        self._turn = CapacityLimiter(1)
        self._process: subprocess.Popen[bytes] | None = None

    async def render(self, format: Format, job: Job, result: str) -> bytes:
        request = {"format": format, "method": job.method, "origin": _origin(job)}
        return await to_thread.run_sync(self._ask, request, result, limiter=self._turn)

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _ask(self, request: Mapping[str, object], result: str) -> bytes:
        if self._process is None or self._process.poll() is not None:
            self.close()
            # With -P, no file in the working folder can stand in for a module.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        watchdog = threading.Timer(_PATIENCE_SECONDS, self._process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            return _exchange(self._process, request, result)
        except (OSError, ValueError, EOFError) as error:
            log.error("The process that draws has ended: %r", error)
            self.close()
            raise InputError(
                "internal_error",
                "The result could not be drawn; the gateway's log has the cause. Its numbers are "
                "at /result.",
            ) from error
        finally:
            watchdog.cancel()


def _origin(job: Job) -> dict[str, str]:
    facts = {
        "Job": job.id,
        "Finished": job.finished_at and f"{job.finished_at:%Y-%m-%d %H:%M} UTC",
        "Model": job.model,
        "Against": job.against,
        "Dataset": job.dataset,
        "Target": ", ".join(job.target) if isinstance(job.target, list) else job.target,
        "Weight": job.weight,
    }
    return {name: value for name, value in facts.items() if value}


def _exchange(
    process: "subprocess.Popen[bytes]", request: Mapping[str, object], result: str
) -> bytes:
    assert process.stdin
    assert process.stdout
    process.stdin.writelines([json.dumps(request).encode(), b"\n", result.encode(), b"\n"])
    process.stdin.flush()
    length = int(process.stdout.readline())
    if len(reply := process.stdout.read(length)) < length:
        raise EOFError
    return reply


def _draw(format: Format, method: str, result: bytes, origin: Mapping[str, str]) -> bytes:
    parsed = METHODS[method].result_type.model_validate_json(result)
    if format == "html":
        return page(parsed, origin).encode()
    return bytes(parsed.plot().to_png() if format == "png" else parsed.plot().to_svg().encode())


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)  # where cores are few, polls go first
    # What a library prints must not mix with the replies.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        for line in sys.stdin.buffer:
            reply = _draw(**json.loads(line), result=sys.stdin.buffer.readline())
            replies.write(b"%d\n%b" % (len(reply), reply))
            replies.flush()


if __name__ == "__main__":
    _serve()
