"""The walls around a child: what bubblewrap lets it see, which is little, and write."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from interpret_core.errors import InputError
from interpret_core.models import portable
from paribus_worker.runtimes.sandbox.pythons import Runtime

# Where the child finds its own code, and the part of the library that it shares.
CODE, PORTABLE = Path("/paribus"), Path("/paribus-portable")

_SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")]
# How the system finds its libraries and its time zone.
_LOOKUPS = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime")
_SHARED_MEMORY_BYTES = 64 * 1024**2
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--hostname", "sandbox"),
)


def unavailable(cause: str) -> InputError:
    return InputError(
        "sandbox_unavailable",
        f"The worker cannot start a sandbox ({cause}). Ask the operator to install bubblewrap 0.8 "
        "or later and allow it user namespaces, which AppArmor and gVisor may forbid, or to set "
        "PARIBUS_SANDBOX=none where the worker's own container is the boundary.",
    )


def walls(runtime: Runtime, code: Path, hidden: Iterable[Path], scratch_bytes: int) -> list[str]:
    """Build the start of a command. `hidden` folders are masked even inside a visible one."""
    program = shutil.which("bwrap")
    if program is None:
        raise unavailable("bwrap is not installed")
    command = [program, *_ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for scratch, size in (("/tmp", scratch_bytes), ("/dev/shm", _SHARED_MEMORY_BYTES)):
        command += ["--size", str(size), "--tmpfs", scratch]
    shown = [*_SYSTEM, *runtime.folders]
    for path in [*shown, *_LOOKUPS]:
        command += ["--ro-bind-try", str(path), str(path)]
    places = {place for folder in hidden for place in _places_of(folder, shown)}
    covers = [place for place in places if not places.intersection(place.parents)]
    for cover in covers:
        command += ["--tmpfs", str(cover)]
    for link in _links_from(runtime.python):
        if not any(map(link.is_relative_to, shown)):
            command += ["--symlink", str(runtime.python.resolve()), str(link)]
    if runtime.packages:
        command += ["--ro-bind", str(runtime.packages), str(runtime.packages)]
    command += ["--ro-bind", str(code), str(CODE)]
    command += ["--ro-bind", portable.__path__[0], str(PORTABLE)]
    for path in [*covers, "/proc", "/dev", "/"]:
        command += ["--remount-ro", str(path)]
    return [*command, "--chdir", "/tmp", "--"]


def _places_of(folder: Path, shown: list[Path]) -> Iterator[Path]:
    """Find every place where a folder would appear; links can make that several."""
    real = folder.resolve()
    for parent in shown:
        if real.is_dir() and parent.resolve() in real.parents:
            yield parent / real.relative_to(parent.resolve())


def _links_from(python: Path) -> Iterator[Path]:
    """An environment's Python may reach the real one through links in other folders."""
    while python.is_symlink():
        python = python.parent / python.readlink()
        yield python
