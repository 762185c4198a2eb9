"""The Pythons in which a child can run, and the folders that each needs to see."""

import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from interpret_core.errors import InputError, suggestion
from paribus.config.settings import Settings

DEFAULT = "default"

_PROBE = """
import importlib.metadata, json, platform, sys
installed = {str(one.metadata["Name"]): one.version for one in importlib.metadata.distributions()}
places = [sys.prefix, sys.base_prefix, sys.executable]
print(json.dumps([*places, platform.python_version(), installed]))
"""
_PROBE_SECONDS = 60


@dataclass(frozen=True)
class Runtime:
    # As a message names it.
    title: str
    python: Path
    version: str
    folders: tuple[Path, ...]
    # The version of each of its packages.
    installed: dict[str, str]
    # Packages that were installed for a model, and take the place of the Python's own.
    packages: Path | None = None

    def command(self, script: Path, portable: Path, memory_bytes: int) -> list[str]:
        arguments = [str(script), str(portable), str(memory_bytes)]
        if self.packages is None:
            return [str(self.python), "-I", *arguments]
        return [str(self.python), "-IS", *arguments, str(self.packages)]

    def is_of(self, version: str) -> bool:
        return self.version.split(".")[:2] == version.split(".")[:2]


def own() -> Runtime:
    return probe("the worker's own Python", Path(sys.executable))


def named(name: str, settings: Settings) -> Runtime:
    if name in settings.runtimes:
        return probe(f"the runtime {name!r}", settings.runtimes[name])
    if name == DEFAULT:
        return own()
    raise InputError(
        "unknown_runtime",
        f"The worker has no runtime {name!r}. {suggestion(name, {DEFAULT, *settings.runtimes})} "
        "The operator lists them in PARIBUS_RUNTIMES.",
    )


@cache
def probe(title: str, python: Path) -> Runtime:
    """Use this only on the operator's own Pythons, since it runs outside the sandbox."""
    try:
        output = subprocess.check_output(
            [python, "-I", "-c", _PROBE], stderr=subprocess.DEVNULL, timeout=_PROBE_SECONDS
        )
        prefix, base, executable, version, installed = json.loads(output.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
        raise InputError(
            "runtime_unavailable",
            f"The Python of {title} does not start ({type(error).__name__}). Ask the operator to "
            "check that PARIBUS_RUNTIMES names a Python 3.8 or later.",
        ) from error
    # Only an environment's Python must be called by its link.
    python = Path(executable) if prefix != base else Path(executable).resolve()
    folders = dict.fromkeys([Path(prefix), Path(base), Path(base).resolve()])
    return Runtime(title, python, version, tuple(folders), installed)
