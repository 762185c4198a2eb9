"""The libraries beside scikit-learn whose models can be loaded, by the name of their package."""

from pathlib import Path
from typing import Any, Protocol

from interpret_core.inputs.models import lightgbm_file, xgboost_file
from interpret_core.inputs.models.skops_archive import Archive, Node


class Library(Protocol):
    TYPES: frozenset[str]
    """What a skops file may hold of it."""

    def load(self, path: Path) -> Any:
        """The bare booster in a file of the library's own format."""

    def prepare(self, node: Node, archive: Archive) -> None:
        """Make a node of one of its types safe and right to build, or refuse it."""

    def settle(self, part: Any) -> None:
        """Check a built object of one of its types, and bring it up to the installed release."""


LIBRARIES: dict[str, Library] = {"lightgbm": lightgbm_file, "xgboost": xgboost_file}
