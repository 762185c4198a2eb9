"""Refusing a model of another release, which may load without complaint and predict otherwise."""

from __future__ import annotations

import mmap
import re
import sys
from importlib import import_module
from pathlib import Path
from warnings import WarningMessage

from .messages import Fault

_MODULES = {"scikit-learn": "sklearn", "xgboost": "xgboost"}
_SKLEARN = re.compile(rb"_sklearn_version.{1,16}?(\d+\.\d+\.(?:dev)?\d+)", re.DOTALL)
_XGBOOST = re.compile(
    rb'\x07version\[#L\0{7}\x03i(.)i(.)i(.)|"version": ?\[(\d+), ?(\d+), ?(\d+)\]', re.DOTALL
)


def stamped_in(file: Path, python: str | None) -> dict[str, str]:
    """Read which versions saved a file, before another version can crash on it."""
    found: dict[str, str] = {}
    if not file.stat().st_size:
        return found
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as data:
        if stamp := _SKLEARN.search(data):
            found["scikit-learn"] = stamp[1].decode()
        if data.find(b"learner") >= 0 and (stamp := _XGBOOST.search(data)):
            numbers = map(ord, stamp.groups()[:3]) if stamp[1] else map(int, stamp.groups()[3:])
            found["xgboost"] = ".".join(map(str, numbers))
        if python and data.find(b"CodeType") >= 0:  # bytecode belongs to one Python
            found["Python"] = python
    return found


def warned_of(caught: list[WarningMessage], known: dict[str, str]) -> dict[str, str]:
    """Read the versions of compressed files and artifacts from their libraries' warnings."""
    found = {}
    for text in (str(warning.message) for warning in caught):
        if stamp := re.search(r"unpickle estimator \w+ from version (\S+) when", text):
            found["scikit-learn"] = stamp[1]
        elif "loading a serialized model" in text and "xgboost" not in known:
            found["xgboost"] = "of an earlier release"
    return found


def require(saved: dict[str, str]) -> None:
    for library, version in saved.items():
        installed = sys.version.split()[0] if library == "Python" else _installed(library)
        if version.split(".")[:2] != installed.split(".")[:2]:
            raise Fault("version", library=library, saved=version, installed=installed)


def in_use() -> dict[str, str]:
    """List the libraries' versions, so that a result can say what predicted."""
    names = dict(_MODULES, catboost="catboost", lightgbm="lightgbm", statsmodels="statsmodels")
    return {name: _installed(name) for name, module in names.items() if module in sys.modules}


def _installed(library: str) -> str:
    return str(import_module(_MODULES.get(library, library)).__version__)
