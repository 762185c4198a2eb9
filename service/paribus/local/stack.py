"""`paribus serve`: the whole service as child processes on one machine."""

import fcntl
import ipaddress
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from paribus.config.keys_file import KeysFileError, read_keys
from paribus.config.launch_settings import (
    BUCKET_VARIABLES,
    GATEWAY_VARIABLES,
    MODEL_KINDS,
    LaunchSettings,
)
from paribus.config.startup import StartError, threads_each
from paribus.local.private_redis import start_redis
from paribus.local.supervisor import Stopped, Supervisor
from paribus.store.checks import connection_fault, require_fit

_NO_REDIS = (
    "no redis-server or valkey-server is on the PATH: install one (apt-get install redis-server, "
    "brew install redis, or conda install -c conda-forge redis-server), or set PARIBUS_REDIS_URL."
)


def listen(host: str, port: int, settings: LaunchSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host or None, 0, family, flags=socket.AI_PASSIVE)[0][4][0]
        require_guard(str(address), settings)
        return socket.create_server((address, port), family=family, backlog=2048)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise StartError(
            f"cannot listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from None


def require_guard(address: str, settings: LaunchSettings) -> None:
    if settings.keys_file:
        try:
            read_keys(settings.keys_file)
        except KeysFileError as error:
            advice = "`paribus keys add` makes such a file."
            raise StartError(f"PARIBUS_KEYS_FILE: {error}. {advice}") from None
    if not (
        settings.identifies_callers
        or settings.allow_anonymous
        or ipaddress.ip_address(address).is_loopback
    ):
        raise StartError(
            f"anyone who reaches {address} could use the service. Set PARIBUS_API_KEYS=tenant:key, "
            "or PARIBUS_ALLOW_ANONYMOUS=true if something else guards it."
        )


def redis_program() -> str:
    if program := shutil.which("redis-server") or shutil.which("valkey-server"):
        return program
    raise StartError(_NO_REDIS)


def serve(settings: LaunchSettings, host: str, port: int, workers: int) -> None:
    program = None if settings.redis_url else redis_program()
    folder = settings.data_dir.resolve()
    # Orphans may hold the port, so the supervisor ends them before anything listens.
    with (
        suppress(Stopped),
        locked(folder),
        Supervisor(folder / "processes.json") as supervisor,
        listen(host, port, settings) as listener,
    ):
        shutil.rmtree(folder / "incoming", ignore_errors=True)
        redis_url = settings.redis_url or start_redis(supervisor, str(program), folder / "redis")
        require_fit(redis_url)
        if fault := connection_fault(redis_url):
            raise StartError(f"the Redis in PARIBUS_REDIS_URL does not answer: {fault}")
        shared = {"PARIBUS_REDIS_URL": redis_url, "PARIBUS_DATA_DIR": str(folder)}
        url = _url(listener)
        shared["PARIBUS_PUBLIC_URL"] = settings.public_url or url
        withheld = GATEWAY_VARIABLES + (() if settings.blob_url else BUCKET_VARIABLES)
        _start_servers(supervisor, os.environ | shared, withheld, listener.fileno(), workers)
        supervisor.wait_until(lambda: _is_ready(url))
        print(
            f"Paribus is ready at {url} (API reference: {url}/docs). Ctrl-C stops it.", flush=True
        )
        supervisor.keep_running()


def _start_servers(
    supervisor: Supervisor,
    environment: dict[str, str],
    withheld: tuple[str, ...],
    listener: int,
    workers: int,
) -> None:
    command = [sys.executable, "-P", "-m", "paribus"]
    worker = [*command, "worker", "--serves", ",".join(MODEL_KINDS)]
    worker += ["--threads", str(threads_each(workers)), "--workers"]
    keyless = {name: value for name, value in environment.items() if not name.startswith(withheld)}
    supervisor.start("worker", [*worker, str(workers)], keyless)
    supervisor.start("quick worker", [*worker, "1", "--quick-only"], keyless)
    supervisor.start(
        "gateway", [*command, "gateway", "--fd", str(listener)], environment, [listener]
    )


@contextmanager
def locked(data_dir: Path) -> Iterator[None]:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (data_dir / "lock").open("w")
    except OSError as error:
        raise StartError(
            f"cannot write to {data_dir}: {error.strerror}. Choose another --data-dir."
        ) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartError(
                f"another `paribus serve` is using {data_dir}. Choose another --data-dir."
            ) from None
        yield


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/readyz", timeout=1, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
