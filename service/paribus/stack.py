"""`paribus serve`: the whole service as child processes on one machine."""

import ctypes
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from redis import Redis, RedisError

_STOP_SECONDS = 10
_PR_SET_PDEATHSIG = 1
_NO_REDIS = (
    "no redis-server or valkey-server is on the PATH: install one (apt-get install redis-server, "
    "brew install redis, or conda install -c conda-forge redis-server), or set PARIBUS_REDIS_URL."
)


class StartError(Exception):
    """Why the service cannot run, in one line."""


class _Stopped(Exception):
    pass


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise StartError(
            f"cannot listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from None


def serve(host: str, port: int, data_dir: Path, workers: int, threads: int) -> None:
    redis_url = os.environ.get("PARIBUS_REDIS_URL")
    redis_program = (
        None if redis_url else shutil.which("redis-server") or shutil.which("valkey-server")
    )
    if not redis_url and not redis_program:
        raise StartError(_NO_REDIS)
    data_dir = data_dir.resolve()
    with suppress(_Stopped), listen(host, port) as listener, _lock(data_dir), _Stack() as stack:
        if redis_program:
            redis_url = stack.start_redis(redis_program, data_dir / "redis")
        else:
            _require_redis(str(redis_url))
        os.environ |= {"PARIBUS_REDIS_URL": str(redis_url), "PARIBUS_DATA_DIR": str(data_dir)}
        command = [sys.executable, "-P", "-m", "paribus"]
        worker = [*command, "worker", "--threads", str(threads), "--workers"]
        stack.start("worker", [*worker, str(workers)])
        stack.start("quick worker", [*worker, "1", "--quick-only"])
        stack.start(
            "gateway", [*command, "gateway", "--fd", str(listener.fileno())], [listener.fileno()]
        )
        url = _url(listener)
        stack.wait_until(lambda: _is_ready(url))
        print(
            f"Paribus is ready at {url} (API reference: {url}/docs). Ctrl-C stops it.", flush=True
        )
        stack.wait_until(lambda: False)


class _Stack(ExitStack):
    """Stops its processes in the reverse of the order in which they started."""

    def __init__(self) -> None:
        super().__init__()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())

    def start(self, name: str, command: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        # In a session of its own, a part does not get the terminal's Ctrl-C out of turn.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
        self._processes[name] = process
        self.callback(_stop, process)

    def start_redis(self, program: str, folder: Path) -> str:
        folder.mkdir(exist_ok=True)
        # A socket's path is limited to about 100 bytes, which the data folder's may exceed.
        short = None if len(tempfile.gettempdir()) < 60 else "/tmp"
        private = self.enter_context(tempfile.TemporaryDirectory(prefix="paribus-", dir=short))
        options = {
            "port": "0",
            "unixsocket": f"{private}/redis.sock",
            "unixsocketperm": "600",
            "dir": str(folder),
            "logfile": "redis.log",
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        self.start(
            f"Redis (see {folder / 'redis.log'})",
            [program, *(w for k, v in options.items() for w in (f"--{k}", v))],
        )
        url = f"unix://{options['unixsocket']}"
        self.wait_until(lambda: _redis_fault(url) is None)
        return url

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise StartError(f"the {name} ended with status {process.returncode}.")
            time.sleep(0.05)
            if self._stopping.is_set():
                raise _Stopped


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)  # a worker's children too
    process.wait()


@contextmanager
def _lock(data_dir: Path) -> Iterator[None]:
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


def _redis_fault(url: str) -> str | None:
    try:
        with Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2) as redis:
            redis.ping()
    except (RedisError, ValueError) as error:
        return str(error)
    return None


def _require_redis(url: str) -> None:
    if fault := _redis_fault(url):
        raise StartError(f"the Redis in PARIBUS_REDIS_URL does not answer: {fault}")


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/readyz", timeout=1, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
