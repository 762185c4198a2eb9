"""MLflow's client, in processes of its own.

It knows MLflow's credentials and artifact stores, but it blocks, and bounds neither the time nor
the size of a transfer. A process can be limited and ended. Each starts on first use.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from typing import Any

from interpret_core.errors import InputError
from paribus.store.settings import Settings

_MOST_PROCESSES = 4
_START_SECONDS = 60
_LONGEST_REPLY = 64 * 1024**2
# The operator's own values win. MLflow's default is to try for minutes.
_VARIABLES = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._url, self._seconds = str(settings.mlflow_url), settings.mlflow_timeout_seconds
        self._places = asyncio.Semaphore(_MOST_PROCESSES)
        self._idle: list[Process] = []

    async def ask(self, call: str, /, **arguments: Any) -> Any:
        """Run one of the methods of `Calls`."""
        try:
            await asyncio.wait_for(self._places.acquire(), self._seconds)
            try:
                reply = await self._exchange({"call": call, "arguments": arguments})
            finally:
                self._places.release()
        except TimeoutError:
            raise InputError(
                "registry_unavailable",
                f"MLflow took more than {self._seconds:g} seconds. Try again later, or ask the "
                "operator to raise PARIBUS_MLFLOW_TIMEOUT_SECONDS.",
            ) from None
        if "refusal" in reply:
            raise InputError(*reply["refusal"])
        return reply["value"]

    async def close(self) -> None:
        while self._idle:
            await _end(self._idle.pop())

    async def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        self._idle = [process for process in self._idle if process.returncode is None]
        is_new = not self._idle
        process = await self._start() if is_new else self._idle.pop()
        try:
            if is_new:
                await _read(process, _START_SECONDS)
            assert process.stdin
            process.stdin.write(json.dumps(request).encode() + b"\n")
            reply = await _read(process, self._seconds)
        except BaseException:
            await _end(process)
            raise
        self._idle.append(process)
        return reply

    async def _start(self) -> Process:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PARIBUS_")}
        return await asyncio.create_subprocess_exec(
            # With -P, no file in the working folder can stand in for a module.
            *(sys.executable, "-P", "-m", str(__package__), self._url),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,  # MLflow's own messages may hold signed addresses
            env=_VARIABLES | inherited | {"MLFLOW_TRACKING_URI": self._url},
            limit=_LONGEST_REPLY,
        )


async def _read(process: Process, seconds: float) -> dict[str, Any]:
    assert process.stdout
    line = await asyncio.wait_for(process.stdout.readline(), seconds)
    if not line.endswith(b"\n"):
        raise InputError(
            "registry_unavailable",
            "MLflow's client has ended. Try again, or ask the operator to check the MLFLOW_* "
            "variables, and that `import mlflow` works on the gateway.",
        )
    return dict(json.loads(line))


async def _end(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()
