"""The commands that run the service or one of its parts."""

import argparse
import logging
import os
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paribus.stack import StartError, listen, serve

if TYPE_CHECKING:
    from paribus.store.settings import Settings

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


def _run(part: Callable[[argparse.Namespace], None], options: argparse.Namespace) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("paribus", "paribus_worker"):
        logging.getLogger(package).setLevel(logging.INFO)
    if options.data_dir:
        os.environ["PARIBUS_DATA_DIR"] = str(options.data_dir)
    try:
        part(options)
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


def _serve(options: argparse.Namespace) -> None:
    data_dir = Path(os.environ.get("PARIBUS_DATA_DIR") or ".paribus")
    serve(options.host, options.port, data_dir, options.workers, _threads(options.workers))


def _gateway(options: argparse.Namespace) -> None:
    settings = _settings()
    from paribus.gateway.server import run_gateway

    inherited = options.fd is not None
    run_gateway(
        settings,
        socket.socket(fileno=options.fd) if inherited else listen(options.host, options.port),
    )


def _worker(options: argparse.Namespace) -> None:
    # Numerical libraries read these once, when they are imported.
    os.environ |= dict.fromkeys(
        _THREAD_VARIABLES, str(options.threads or _threads(options.workers))
    )
    settings = _settings()
    from paribus_worker.app import run_worker

    sys.exit(run_worker(settings, options.workers, options.quick_only))


def _settings() -> "Settings":
    from pydantic import ValidationError

    from paribus.store.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"PARIBUS_{str(one['loc'][0]).upper()}: {one['msg']}" for one in error.errors())
        raise StartError("; ".join(faults)) from None
    if not settings.redis_url:
        raise StartError(
            "set PARIBUS_REDIS_URL to the Redis that the parts share, or run `paribus serve`."
        )
    return settings
