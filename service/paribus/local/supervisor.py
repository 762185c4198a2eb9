"""Child processes that are restarted when they die, and that do not outlive their parent."""

import ctypes
import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from paribus.config.startup import StartError

log = logging.getLogger(__name__)

_STOP_SECONDS = 10
# A child that dies as it starts is not started again more often than this.
_RESTART_SECONDS = 2
_PR_SET_PDEATHSIG = 1


class Stopped(Exception):
    """A signal asked for the end."""


@dataclass
class _Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    descriptors: Sequence[int]
    is_needed: bool
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = field(init=False)

    def start(self) -> None:
        self.started = time.monotonic()
        # In a session of its own, a child misses the terminal's Ctrl-C, so all stop in order.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )


class Supervisor(ExitStack):
    def __init__(self, pid_file: Path) -> None:
        super().__init__()
        self._pid_file, self._children = pid_file, list[_Child]()
        # These are called many times a second while the children run.
        self.chores: list[Callable[[], None]] = []
        self._stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())
        end_orphans(pid_file)
        self.callback(pid_file.unlink, missing_ok=True)

    def start(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        descriptors: Sequence[int] = (),
        is_needed: bool = False,
    ) -> None:
        """Start a child. If the others need it, it is stopped after them."""
        child = _Child(name, command, environment, descriptors, is_needed)
        child.start()
        self._children.append(child)
        self.callback(self._stop, is_needed)
        self._write_pids()

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            for child in self._dead():
                raise StartError(f"the {child.name} ended with status {child.process.returncode}.")
            self._pause()

    def keep_running(self) -> None:
        while True:
            self._pause()
            for chore in self.chores:
                chore()
            for child in self._dead():
                if time.monotonic() - child.started > _RESTART_SECONDS:
                    self._restart(child)

    def _stop(self, are_needed: bool) -> None:
        processes = [child.process for child in self._children if child.is_needed == are_needed]
        self._children = [child for child in self._children if child.is_needed != are_needed]
        deadline = time.monotonic() + _STOP_SECONDS
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
            _kill_group(process.pid)
            process.wait()

    def _restart(self, child: _Child) -> None:
        log.warning("The %s ended with status %d; restarting", child.name, child.process.returncode)
        _kill_group(child.process.pid)
        try:
            child.start()
        except OSError as error:
            log.error("Could not start the %s: %s", child.name, error)
        self._write_pids()

    def _dead(self) -> list[_Child]:
        return [child for child in self._children if child.process.poll() is not None]

    def _pause(self) -> None:
        time.sleep(0.05)
        if self._stopping.is_set():
            raise Stopped

    def _write_pids(self) -> None:
        with suppress(OSError):  # A full disk is no reason to stop.
            write_pids(
                self._pid_file, [os.getpid(), *(child.process.pid for child in self._children)]
            )


def write_pids(pid_file: Path, pids: Sequence[int]) -> None:
    """Note the supervisor's and children's ids, with start times, since ids are used again."""
    pid_file.write_text(json.dumps([[pid, _start_time(pid)] for pid in pids]))


def end_orphans(pid_file: Path) -> None:
    """End the children of a supervisor that was killed. Only Linux does so by itself."""
    try:
        (parent, parent_started), *children = json.loads(pid_file.read_text())
    except (OSError, ValueError):
        return
    if _start_time(parent) == parent_started:  # This is a copy of a folder that is in use.
        return
    for pid, started in children:
        deadline = time.monotonic() + _STOP_SECONDS
        while started and _start_time(pid) == started and time.monotonic() < deadline:
            _kill_group(pid)
            time.sleep(0.02)


def _start_time(pid: int) -> float | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return float(process.create_time())
    return None


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)  # This ends a worker's children too.


def _end_with_parent() -> None:
    # With SIGTERM, a slow end would hold the port and Redis's files against the next start.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
