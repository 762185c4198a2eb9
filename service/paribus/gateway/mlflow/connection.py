"""MLflow's client, in other processes.

It knows MLflow's credentials and artifact stores, but it blocks, and bounds neither the time nor
the size of a transfer. A process can be limited and ended.
"""

import asyncio
from typing import Any

from anyio import BrokenWorkerProcess

from interpret_core.errors import InputError
from paribus.config.settings import Settings
from paribus.gateway.mlflow import child
from paribus.gateway.mlflow.refusal import Refusal
from paribus.gateway.processes import call_in_process

_MOST_PROCESSES = 4
_START_SECONDS = 60


class MlflowConnection:
    def __init__(self, settings: Settings) -> None:
        self._url, self._seconds = str(settings.mlflow_url), settings.mlflow_timeout_seconds
        self._places = asyncio.Semaphore(_MOST_PROCESSES)

    async def ask(self, call: str, /, **arguments: Any) -> Any:
        """Run one of the methods of `RegistryCalls`."""
        try:
            reply = await self._in_turn(call, arguments)
        except TimeoutError:
            raise InputError(
                "registry_unavailable",
                f"MLflow took more than {self._seconds:g} seconds. Try again later, or ask the "
                "operator to raise PARIBUS_MLFLOW_TIMEOUT_SECONDS.",
            ) from None
        except BrokenWorkerProcess:
            raise InputError(
                "registry_unavailable",
                "MLflow's client has ended. Try again, or ask the operator to check the MLFLOW_* "
                "variables, and that `import mlflow` works on the gateway.",
            ) from None
        if isinstance(reply, Refusal):
            raise InputError(*reply.args)
        return reply

    async def _in_turn(self, call: str, arguments: dict[str, Any]) -> Any:
        await asyncio.wait_for(self._places.acquire(), self._seconds)
        try:
            # Importing MLflow is not part of the call's time. The pool reuses its latest process.
            await call_in_process(_START_SECONDS, f"{child.__name__}:load", self._url)
            request = (self._url, call, arguments)
            return await call_in_process(self._seconds, f"{child.__name__}:answer", *request)
        finally:
            self._places.release()
