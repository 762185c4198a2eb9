"""MLflow's client, in other processes.

It knows MLflow's credentials and artifact stores, but it blocks, and bounds neither the time nor
the size of a transfer. A process can be limited and ended.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from anyio import BrokenWorkerProcess

from interpret_core.errors import InputError
from paribus.config.settings import Settings
from paribus.gateway.mlflow import child
from paribus.gateway.mlflow.interface import Registry
from paribus.gateway.mlflow.refusal import Refusal
from paribus.gateway.processes import call_in_process
from paribus.schemas.problems import Unavailable

P = ParamSpec("P")
T = TypeVar("T")

_MOST_PROCESSES = 4
_START_SECONDS = 60


def _in_child(
    method: Callable[Concatenate[Registry, P], T],
) -> Callable[Concatenate["MlflowConnection", P], Coroutine[Any, Any, T]]:
    async def call(self: "MlflowConnection", /, *args: P.args, **keywords: P.kwargs) -> T:
        reply: T = await self._call(method.__name__, args, keywords)
        return reply

    return call


class MlflowConnection:
    """The methods of `Registry`, to be awaited.

    They raise `InputError` if the request is at fault, and `Unavailable` if MLflow is.
    """

    download = _in_child(Registry.download)
    download_example = _in_child(Registry.download_example)
    list_versions = _in_child(Registry.list_versions)
    list_aliases = _in_child(Registry.list_aliases)
    describe_version = _in_child(Registry.describe_version)
    add_to_run = _in_child(Registry.add_to_run)
    set_tags = _in_child(Registry.set_tags)

    def __init__(self, settings: Settings) -> None:
        self._url, self._seconds = str(settings.mlflow_url), settings.mlflow_timeout_seconds
        self._places = asyncio.Semaphore(_MOST_PROCESSES)

    async def _call(self, *request: object) -> Any:
        try:
            reply = await self._answer(request)
        except TimeoutError:
            raise Unavailable(
                f"MLflow took more than {self._seconds:g} seconds. Try again later, or ask the "
                "operator to raise PARIBUS_MLFLOW_TIMEOUT_SECONDS.",
                "registry_unavailable",
            ) from None
        except BrokenWorkerProcess:
            raise Unavailable(
                "MLflow's client has ended. Try again, or ask the operator to check the MLFLOW_* "
                "variables, and that `import mlflow` works on the gateway.",
                "registry_unavailable",
            ) from None
        if isinstance(reply, Refusal):
            raise InputError(*reply.args)
        if isinstance(reply, Unavailable):
            raise reply
        return reply

    async def _answer(self, request: tuple[object, ...]) -> Any:
        await asyncio.wait_for(self._places.acquire(), self._seconds)
        try:
            # Importing MLflow is not part of the call's time. The pool reuses its latest process.
            await call_in_process(_START_SECONDS, f"{child.__name__}:load", self._url)
            request = (self._url, *request)
            return await call_in_process(self._seconds, f"{child.__name__}:answer", *request)
        finally:
            self._places.release()
