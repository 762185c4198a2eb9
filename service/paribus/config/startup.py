"""What a gateway and a worker both do as they start, whichever command runs them."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:  # `paribus --help` imports this module, and should not wait for this import.
    from paribus.config.launch_settings import LaunchSettings

S = TypeVar("S", bound="LaunchSettings")


class StartError(SystemExit):
    """Ends the program with one line that says why the service cannot run."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"paribus: {cause}")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_each(processes: int) -> int:
    return max(1, cores() // processes)


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector away from imported modules, as it slows both start and end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def read_settings(kind: type[S]) -> S:
    from pydantic import ValidationError

    try:
        return kind()
    except ValidationError as error:
        faults = (
            f"PARIBUS_{str(one['loc'][0]).upper()}: {one['msg'].removeprefix('Value error, ')}"
            for one in error.errors()
        )
        raise StartError("; ".join(faults)) from None


def shared_redis(launch: "LaunchSettings") -> str:
    if not launch.redis_url:
        raise StartError(
            "set PARIBUS_REDIS_URL to the Redis that all processes share, or run `paribus serve`."
        )
    return launch.redis_url
