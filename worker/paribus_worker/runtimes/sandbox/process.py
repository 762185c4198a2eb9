"""A running child: bounded in time, in memory and in what it may say."""

import fcntl
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path
from typing import Any, cast

import psutil
from threadpoolctl import threadpool_info

from interpret_core.errors import InputError
from interpret_core.models import portable
from paribus.config.settings import Settings
from paribus_worker.runtimes.sandbox import bubblewrap, child, faults
from paribus_worker.runtimes.sandbox.child.messages import SIZES
from paribus_worker.runtimes.sandbox.pythons import Runtime
from paribus_worker.runtimes.sandbox.seccomp import memory_filter

Header = dict[str, Any]

IDLE_SECONDS = 600
_LONGEST_HEADER = 16 * 1024**2
_MOST_PROCESSES = 64
_WATCH_SECONDS, _IDLE_WATCH_SECONDS = 0.25, 5.0
# What the system lets each process reserve. Libraries reserve much that they never use.
_RESERVED_PER_USED = 2
_PIPE_BYTES = 1024**2
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


class Process:
    """Any failure to talk ends it, since what it would say next could not be understood.

    A thread ends it too if it passes a limit, or has not been asked for long.
    """

    def __init__(self, runtime: Runtime, settings: Settings, cleanup: ExitStack) -> None:
        """`cleanup` is closed when the child has ended."""
        self._settings, self._cleanup = settings, cleanup
        self._doing = "starting"
        # Whether a reply is due, and since when it has been so. One value, as two threads read it.
        self._state = (True, time.monotonic())
        self._turn, self._ended = threading.Lock(), threading.Event()
        self._breach: InputError | None = None
        self._process = _start(runtime, settings, cleanup)
        self._requests = cast(BufferedWriter, self._process.stdin)
        self._replies = cast(BufferedReader, self._process.stdout)
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            with self._turn:
                self._reply(0)
        except EOFError:
            raise self._breach or self._not_started(runtime) from None
        self._state = (False, time.monotonic())

    @property
    def is_usable(self) -> bool:
        """A child that is about to be ended for idleness counts as unusable."""
        is_fresh = time.monotonic() - self._state[1] < IDLE_SECONDS - _IDLE_WATCH_SECONDS
        return is_fresh and not self._ended.is_set() and self._process.poll() is None

    def ask(
        self, header: Header, body: Iterable[Any], size: int, most: int
    ) -> tuple[Header, bytearray]:
        """`body` holds `size` bytes in all. The reply's body may have up to `most` bytes."""
        self._doing = "predicting" if header["ask"] == "predict" else "loading"
        self._state = (True, time.monotonic())
        try:
            with self._turn:
                text = json.dumps(header).encode()
                with suppress(BrokenPipeError, ValueError):  # its reply, or its end, says why
                    self._requests.writelines([SIZES.pack(len(text), size), text])
                    self._requests.writelines(body)
                    self._requests.flush()
                reply = self._reply(most)
            if reply[0].get("fault") == "memory":
                raise faults.too_large(self._doing, self._settings)
        except EOFError:
            raise self._breach or self._crashed() from None
        except BaseException:
            self.close()
            raise
        self._state = (False, time.monotonic())
        return reply

    def close(self) -> None:
        self._kill()
        self._process.wait()
        with suppress(OSError):  # a request may be left unsent
            self._cleanup.close()

    def garbled(self) -> InputError:
        self.close()
        return faults.garbled(self._doing)

    def _kill(self) -> None:
        self._ended.set()
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _reply(self, most: int) -> tuple[Header, bytearray]:
        header_size, body_size = SIZES.unpack(self._read(SIZES.size))
        if header_size > _LONGEST_HEADER or body_size > most:
            raise self.garbled()
        try:
            header = json.loads(self._read(header_size))
        except (ValueError, RecursionError):
            header = None
        if not isinstance(header, dict):
            raise self.garbled()
        return header, self._read(body_size)

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        if self._replies.closed or self._replies.readinto(data) < size:
            raise EOFError
        return data

    def _watch(self) -> None:
        looked = 0.0
        while not self._ended.wait(_WATCH_SECONDS):
            is_asked, since = self._state
            waited = time.monotonic() - since
            is_idle = not is_asked and waited > _IDLE_WATCH_SECONDS
            if is_idle and time.monotonic() - looked < _IDLE_WATCH_SECONDS:
                continue
            looked, self._breach = time.monotonic(), self._find_breach(waited if is_asked else 0)
            if self._breach or (is_idle and waited > IDLE_SECONDS):
                self._kill()
                with self._turn:  # whoever waits for a reply has then seen the end
                    self.close()

    def _find_breach(self, waited: float) -> InputError | None:
        if waited > self._settings.sandbox_timeout_seconds:
            return faults.too_slow(self._doing, self._settings)
        family = self._family()
        if len(family) > _MOST_PROCESSES:
            return faults.too_many(self._doing, _MOST_PROCESSES)
        if self.measure(family) > self._settings.sandbox_memory:
            return faults.too_large(self._doing, self._settings)
        return None

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            top = psutil.Process(self._process.pid)
            return [top, *top.children(recursive=True)]
        return []

    def measure(self, family: list[psutil.Process] | None = None) -> int:
        """Return the resident memory of all the sandbox's processes."""
        memory = 0
        for member in self._family() if family is None else family:
            with suppress(psutil.Error):
                memory += member.memory_info().rss
        return memory

    def _crashed(self) -> InputError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.close()
        return faults.crashed(self._doing, self._process.returncode)

    def _not_started(self, runtime: Runtime) -> InputError:
        assert self._process.stderr
        said = self._process.stderr.read(2**16).decode(errors="replace").strip()
        self.close()
        cause = faults.printable(said.rpartition("\n")[2])
        if cause.startswith("bwrap:"):
            return bubblewrap.unavailable(cause)
        return InputError(
            "runtime_unavailable",
            f"The sandbox does not start in {runtime.title} ({cause}). Ask the operator to check "
            "that NumPy and pandas are installed in that Python's own folder, and that "
            "PARIBUS_SANDBOX_MEMORY_BYTES is enough for them.",
        )


def _start(runtime: Runtime, settings: Settings, cleanup: ExitStack) -> "subprocess.Popen[bytes]":
    code, home, walls = Path(child.__file__).parent, "/tmp", []
    shared, memory = Path(portable.__path__[0]), settings.sandbox_memory
    passed = []
    if settings.sandbox == "bubblewrap":
        hidden = [settings.data_dir, settings.runtime_folder, Path(tempfile.gettempdir())]
        walls = bubblewrap.walls(runtime, code, hidden, memory)
        if program := memory_filter():
            file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            os.pwrite(file.fileno(), program, 0)
            passed.append(file.fileno())
            walls[1:1] = ["--seccomp", str(file.fileno())]
        code, shared = bubblewrap.CODE, bubblewrap.PORTABLE
    else:
        home = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="paribus-"))
    process = subprocess.Popen(
        [*walls, *runtime.command(code / "start.py", shared, _RESERVED_PER_USED * memory)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=home,
        env=_variables(home),
        start_new_session=True,
        pass_fds=passed,
    )
    for pipe in filter(None, (cleanup.enter_context(process).stdin, process.stdout)):
        with suppress(AttributeError, OSError):  # only Linux can, and only within a quota
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return process


def _variables(home: str) -> dict[str, str]:
    """The child gets none of the worker's variables, except its limit on threads."""
    threads = min((pool["num_threads"] for pool in threadpool_info()), default=1)
    return {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "HOME": home,
        "TMPDIR": home,
        "LANG": "C.UTF-8",
        "USER": "sandbox",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        **dict.fromkeys(_THREADS, str(threads)),
    }
