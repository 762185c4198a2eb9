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

log = logging.getLogger(__name__)

_STOP_SECONDS = 10
# A part that dies as it starts is not started again more often than this.
_RESTART_SECONDS = 2
_PR_SET_PDEATHSIG = 1


class StartError(Exception):
    """Why the service cannot run, in one line."""


class Stopped(Exception):
    """A signal asked for the end."""


@dataclass
class _Part:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    descriptors: Sequence[int]
    is_needed: bool
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = field(init=False)

    def start(self) -> None:
        self.started = time.monotonic()
        # In a session of its own, a part does not get the terminal's Ctrl-C out of turn.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )


class Supervisor(ExitStack):
    def __init__(self, roll: Path) -> None:
        super().__init__()
        self._roll, self._parts = roll, list[_Part]()
        self._stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())
        end_orphans(roll)
        self.callback(roll.unlink, missing_ok=True)

    def start(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        descriptors: Sequence[int] = (),
        is_needed: bool = False,
    ) -> None:
        """A part that the others need is stopped after them."""
        part = _Part(name, command, environment, descriptors, is_needed)
        part.start()
        self._parts.append(part)
        self.callback(self._stop, is_needed)
        self._write_roll()

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            for part in self._dead():
                raise StartError(f"the {part.name} ended with status {part.process.returncode}.")
            self._pause()

    def keep_running(self) -> None:
        while True:
            self._pause()
            for part in self._dead():
                if time.monotonic() - part.started > _RESTART_SECONDS:
                    self._restart(part)

    def _stop(self, are_needed: bool) -> None:
        processes = [part.process for part in self._parts if part.is_needed == are_needed]
        self._parts = [part for part in self._parts if part.is_needed != are_needed]
        deadline = time.monotonic() + _STOP_SECONDS
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
            _kill_group(process.pid)
            process.wait()

    def _restart(self, part: _Part) -> None:
        log.warning("The %s ended with status %d; restarting", part.name, part.process.returncode)
        _kill_group(part.process.pid)
        try:
            part.start()
        except OSError as error:
            log.error("Could not start the %s: %s", part.name, error)
        self._write_roll()

    def _dead(self) -> list[_Part]:
        return [part for part in self._parts if part.process.poll() is not None]

    def _pause(self) -> None:
        time.sleep(0.05)
        if self._stopping.is_set():
            raise Stopped

    def _write_roll(self) -> None:
        with suppress(OSError):  # a full disk is no reason to stop
            write_roll(self._roll, [os.getpid(), *(part.process.pid for part in self._parts)])


def write_roll(roll: Path, pids: Sequence[int]) -> None:
    """The supervisor, then its parts. A start time tells a process from a later one by its id."""
    roll.write_text(json.dumps([[pid, _start_time(pid)] for pid in pids]))


def end_orphans(roll: Path) -> None:
    """End the parts of a supervisor that was killed. Only Linux does so by itself."""
    try:
        (parent, parent_started), *parts = json.loads(roll.read_text())
    except (OSError, ValueError):
        return
    if _start_time(parent) == parent_started:  # this is a copy of a folder that is in use
        return
    for pid, started in parts:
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
        os.killpg(pid, signal.SIGKILL)  # a worker's children too


def _end_with_parent() -> None:
    # Not SIGTERM: a slow end would hold the port and Redis's files against the next start.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
