"""The commands that run the service, a gateway or a worker, and that back its store up."""

import argparse
import os
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paribus.config import startup

if TYPE_CHECKING:
    from paribus.config.launch_settings import LaunchSettings

_MOST_DEFAULT_WORKERS = 8


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    serve, gateway, worker = servers = [
        commands.add_parser(name, help=purpose, description=purpose)
        for name, purpose in {
            "serve": "run the gateway, the workers and, without PARIBUS_REDIS_URL, a private Redis",
            "gateway": "run the HTTP gateway alone",
            "worker": "run workers alone",
        }.items()
    ]
    for command, run in zip(servers, (_serve, _gateway, _worker), strict=True):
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
            default=min(startup.cores(), _MOST_DEFAULT_WORKERS),
            help="processes that compute (default: %(default)s)",
        )
    worker.add_argument(
        "--quick-only", action="store_true", help="take only inspections and short jobs"
    )
    worker.add_argument(
        "--serves",
        metavar="KINDS",
        help="which of files,sandboxes,endpoints it runs (default: PARIBUS_WORKER_SERVES, or all)",
    )
    worker.add_argument("--threads", type=_positive, help="per process (default: cores / workers)")
    gateway.add_argument("--fd", type=int, help=argparse.SUPPRESS)
    for name, purpose, run in (
        ("backup", "copy the whole store, which may be in use", _back_up),
        ("restore", "put a backup into an empty store", _restore),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.set_defaults(run=partial(_run, run))
        command.add_argument("place", metavar="PLACE", help="a folder, or s3://bucket/prefix")
        command.add_argument("--data-dir", type=Path, help="where data is kept (default: .paribus)")


def _run(
    command: Callable[["LaunchSettings", argparse.Namespace], None], options: argparse.Namespace
) -> None:
    from paribus.config.launch_settings import LaunchSettings
    from paribus.config.logs import set_up_logging

    if options.data_dir:
        os.environ["PARIBUS_DATA_DIR"] = str(options.data_dir)
    if getattr(options, "serves", None):
        os.environ["PARIBUS_WORKER_SERVES"] = options.serves
    launch = startup.read_settings(LaunchSettings)
    set_up_logging(launch.log_level)
    command(launch, options)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def _serve(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.local.stack import serve

    serve(launch, options.host, options.port, options.workers)


def _back_up(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.local.backups import back_up

    back_up(launch, options.place)


def _restore(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.local.backups import restore

    restore(launch, options.place)


def _gateway(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.local.stack import listen, require_guard
    from paribus.store.checks import checked_settings

    if options.fd is None:
        listener = listen(options.host, options.port, launch)
    else:
        listener = socket.socket(fileno=options.fd)
        listener.set_inheritable(False)  # else the gateway's children would hold the port
        require_guard(listener.getsockname()[0], launch)
    with startup.importing():
        settings = checked_settings(launch)
        from paribus.gateway.server import run_gateway

    run_gateway(settings, listener)


def _worker(launch: "LaunchSettings", options: argparse.Namespace) -> None:
    from paribus.store.work.queues import broker_queue
    from paribus_worker.celery import app

    worker = app.Worker(
        hostname=f"{'quick' if options.quick_only else 'celery'}@{socket.gethostname()}",
        queues=[broker_queue("quick")] if options.quick_only else None,
        concurrency=options.workers,
        threads=options.threads,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    sys.exit(worker.exitcode)
