"""The packages that an MLflow model asks for, installed from wheels so that none of them runs."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from interpret_core.errors import InputError
from paribus.config.settings import Settings
from paribus.schemas.mlflow.folders import MlflowFolder
from paribus.store.room import require_room
from paribus_worker.runtimes.sandbox import faults, pythons
from paribus_worker.runtimes.sandbox.disk_cache import DiskCache
from paribus_worker.runtimes.sandbox.pythons import Runtime

_BUILD_SECONDS, _LOOK_SECONDS = 1800, 0.02
_MOST_REQUIREMENTS = 500
_MLFLOW = "mlflow-skinny"
_OTHERWISE = "or register it with a 'runtime' that has its packages, such as 'default'."


def for_folder(folder: MlflowFolder, settings: Settings, held: ExitStack) -> Runtime:
    """Use the default runtime if it has just what the model asks for, and else build one."""
    default, listed = pythons.named(pythons.DEFAULT, settings), _requirements(folder)
    # A model's one file is opened without MLflow.
    wanted = [one for one in listed if one.name != _MLFLOW or folder.model.file is None]
    base = _python_of(folder.model.python, default, settings)
    if not wanted or (base is default and all(_has(default, one) for one in wanted)):
        return default
    lines = _to_install(wanted, listed)
    cache = DiskCache(settings.runtime_folder, settings.runtime_cache_bytes)
    key = "\n".join([str(base.python), base.version, *lines])
    try:
        packages = cache.find_or_make(key, partial(_build, base, lines, settings), held)
    except OSError as error:
        raise InputError(
            "runtime_unavailable",
            f"The worker cannot keep the model's packages ({error.strerror}). Ask the operator "
            "for a PARIBUS_RUNTIME_DIR that it can write to, with room for them.",
        ) from error
    return replace(base, title="the runtime built from its requirements", packages=packages)


def _requirements(folder: MlflowFolder) -> list[Requirement]:
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in folder.requirements.splitlines()]
    wanted = []
    for line in filter(None, lines):
        try:
            one = Requirement(line)
        except InvalidRequirement:
            raise _not_plain(line) from None
        # An installer takes such a name for a file's.
        if one.url or one.name.endswith((".whl", ".zip", ".gz", ".tar", ".tgz", ".bz2", ".xz")):
            raise _not_plain(line)
        one.name = canonicalize_name(one.name)
        is_mlflow = one.name in ("mlflow", _MLFLOW)
        wanted.append(Requirement(f"{_MLFLOW}{one.specifier}") if is_mlflow else one)
    if len(wanted) > _MOST_REQUIREMENTS:
        raise _not_plain(f"more than {_MOST_REQUIREMENTS} lines")
    return wanted


def _has(runtime: Runtime, wanted: Requirement) -> bool:
    for name, number in runtime.installed.items():
        if canonicalize_name(name) in (wanted.name, f"{wanted.name}-cpu"):
            return wanted.specifier.contains(number, prereleases=True)
    return False


def _python_of(wanted: str | None, default: Runtime, settings: Settings) -> Runtime:
    """Find a Python of the series that saved the model, or else take the default one."""
    if wanted is None or default.is_of(wanted):
        return default
    on_path = shutil.which("python" + ".".join(wanted.split(".")[:2]))
    for python in filter(None, (*settings.runtimes.values(), pythons.own().python, on_path)):
        with suppress(InputError):
            if (found := pythons.probe(f"Python {wanted}", Path(python))).is_of(wanted):
                return found
    return default


def _to_install(wanted: list[Requirement], listed: list[Requirement]) -> list[str]:
    for one in wanted:
        is_pinned = [(pin.operator, "*" in pin.version) for pin in one.specifier] == [("==", False)]
        if not is_pinned and one.name != _MLFLOW:  # MLflow once wrote a range for itself.
            raise _not_plain(str(one))
    # The child needs these itself. MLflow 2 holds pandas below 3, and mlflow-skinny does not.
    names = {one.name for one in wanted}
    own = {"numpy": "", "pandas": "<3" if _has_mlflow_before("3", listed) else ""}
    # Up to 2.15, MLflow imports pkg_resources, which later releases of setuptools lack.
    own |= {"setuptools": "<81"} if _has_mlflow_before("2.16", wanted) else {}
    own |= {"skops": f"<={version('skops')}"} if "scikit-learn" in names else {}
    return sorted({*map(str, wanted), *(name + own[name] for name in own.keys() - names)})


def _has_mlflow_before(release: str, requirements: list[Requirement]) -> bool:
    pins = [pin for one in requirements if one.name == _MLFLOW for pin in one.specifier]
    for pin in (pin for pin in pins if pin.operator in ("==", "<=", "<")):
        bound = Version(pin.version.removesuffix(".*"))
        if bound < Version(release) or (pin.operator == "<" and bound == Version(release)):
            return True
    return False


def _not_plain(line: str) -> InputError:
    return InputError(
        "unsupported_requirement",
        f"The model's requirements hold {faults.printable(line)[:100]!r}, and a runtime is built "
        f"only from lines of the form name==version. Log the model with such lines, {_OTHERWISE}",
    )


def _build(base: Runtime, lines: list[str], settings: Settings, target: Path) -> None:
    install = [_uv(), "pip", "install", "--quiet", "--color", "never", "--only-binary", ":all:"]
    install += ["--no-python-downloads", "--python", str(base.python), "--target", str(target)]
    install += [] if "UV_CACHE_DIR" in os.environ else ["--no-cache"]
    try:
        _run([*install, "--", *lines], target.parent).check_returncode()
        # The child cannot write bytecode, and would compile its libraries at every start.
        _run(
            [base.python, "-IS", "-m", "compileall", "-qq", "-x", "/tests?/", target], target.parent
        )
    except subprocess.TimeoutExpired:
        raise _not_built(base, f"It took more than {_BUILD_SECONDS} seconds") from None
    except subprocess.CalledProcessError as error:
        # An index's address may hold the operator's credentials.
        said = re.sub(r"\w+://\S+", "the index", error.stderr)
        raise _not_built(base, " ".join(re.sub(r"[^ -~]", " ", said).split())[:500]) from None
    if sum(file.lstat().st_size for file in target.rglob("*")) > settings.runtime_cache_bytes:
        raise _not_built(base, "They are larger than PARIBUS_RUNTIME_CACHE_BYTES")


def _run(command: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
    """Stop the program once it reaches the disk's reserve. What it wrote goes with the folder."""
    require_room(folder)
    deadline = time.monotonic() + _BUILD_SECONDS
    with subprocess.Popen(
        command,
        cwd=folder,
        # The installer unpacks into a temporary folder, which a killed one would leave behind.
        env=os.environ | {"TMPDIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            while time.monotonic() < deadline:
                said = None
                with suppress(subprocess.TimeoutExpired):
                    said = process.communicate(timeout=_LOOK_SECONDS)[1]
                require_room(folder)
                if said is not None:
                    return subprocess.CompletedProcess(command, process.returncode, stderr=said)
        finally:
            process.kill()
    raise subprocess.TimeoutExpired(command, _BUILD_SECONDS)


def _uv() -> str:
    with suppress(ImportError, FileNotFoundError):
        from uv import find_uv_bin

        return find_uv_bin()
    if program := shutil.which("uv"):
        return program
    raise InputError(
        "missing_extra",
        "Building a runtime needs uv. Ask the operator to pip install 'paribus[runtimes]'.",
    )


def _not_built(base: Runtime, cause: str) -> InputError:
    return InputError(
        "runtime_unavailable",
        f"The model's requirements cannot be installed from wheels for Python {base.version}. "
        f"{cause.rstrip('.')}. If the package index was down, register the model again. Otherwise "
        f"mend its requirements, {_OTHERWISE}",
    )
