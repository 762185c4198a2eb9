"""The commands that run the service or one of its parts."""

import argparse
import gc
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from paribus.store.launch_settings import LaunchSettings
    from paribus.store.settings import Settings

S = TypeVar("S", bound="LaunchSettings")

_MOST_DEFAULT_WORKERS = 8
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    serve, gateway, worker = parts = [
        commands.add_parser(name, help=purpose, description=purpose)
        for name, purpose in {
            "serve": "run the gateway, the workers and, without PARIBUS_REDIS_URL, a private Redis",
            "gateway": "run the HTTP gateway alone",
            "worker": "run workers alone",
        }.items()
    ]
    for command, run in zip(parts, (_serve, _gateway, _worker), strict=True):
        command.set_defaults(run=partial(_run, run))
        command.add_argument("--data-dir", type=Path, help="where data is kept (default: .paribus)")
    for command in (serve, gateway):
        command.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        command.add_argument(
            "--port", type=int, default=8000, help="0 for any free one (default: 8000)"
        )
    for command in (serve, worker):
        command.add_argument(
            "--workers",
            type=_positive,
            default=min(_cores(), _MOST_DEFAULT_WORKERS),
            help="processes that compute (default: %(default)s)",
        )
    worker.add_argument(
        "--quick-only", action="store_true", help="take only inspections and short jobs"
    )
    worker.add_argument("--threads", type=_positive, help="per process (default: cores / workers)")
    gateway.add_argument("--fd", type=int, help=argparse.SUPPRESS)


def _run(
    part: Callable[["LaunchSettings", argparse.Namespace], None], options: argparse.Namespace
) -> None:
    from paribus.store.launch_settings import LaunchSettings
    from paribus.store.logs import set_up_logging
    from paribus.supervisor import StartError

    if options.data_dir:
        os.environ["PARIBUS_DATA_DIR"] = str(options.data_dir)
    try:
        launch = _read(LaunchSettings)
        set_up_logging(launch.log_level)
        part(launch, options)
    except StartError as error:
        sys.exit(f"paribus: {error}")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _threads(workers: int) -> int:
    return max(1, _cores() // workers)


def _serve(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.stack import serve

    serve(launch, options.host, options.port, options.workers, _threads(options.workers))


def _gateway(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.stack import listen, require_guard

    if options.fd is None:
        listener = listen(options.host, options.port, launch)
    else:
        listener = socket.socket(fileno=options.fd)
        listener.set_inheritable(False)  # else the gateway's children would hold the port
        require_guard(listener.getsockname()[0], launch)
    with _importing():
        settings = _part_settings(launch)
        from paribus.gateway.server import run_gateway

    run_gateway(settings, listener)


def _worker(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    # Numerical libraries read these once, when they are imported.
    os.environ |= dict.fromkeys(
        _THREAD_VARIABLES, str(options.threads or _threads(options.workers))
    )
    with _importing():
        settings = _part_settings(launch)
        from paribus_worker.app import run_worker

    sys.exit(run_worker(settings, options.workers, options.quick_only))


@contextmanager
def _importing() -> Iterator[None]:
    """Modules are never garbage, and looking through them for it slows both start and end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _part_settings(launch: "LaunchSettings") -> "Settings":
    from paribus.store.checks import format_fault, warn_if_forgetful
    from paribus.supervisor import StartError

    if not launch.redis_url:
        raise StartError(
            "set PARIBUS_REDIS_URL to the Redis that the parts share, or run `paribus serve`."
        )
    if fault := format_fault(launch.redis_url):
        raise StartError(fault)
    from paribus.store.settings import Settings

    settings = _read(Settings)
    with suppress(OSError):  # a worker may have the folder read-only
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    warn_if_forgetful(launch.redis_url)
    return settings


def _read(kind: type[S]) -> S:
    from pydantic import ValidationError

    from paribus.supervisor import StartError

    try:
        return kind()
    except ValidationError as error:
        faults = (
            f"PARIBUS_{str(one['loc'][0]).upper()}: {one['msg'].removeprefix('Value error, ')}"
            for one in error.errors()
        )
        raise StartError("; ".join(faults)) from None
