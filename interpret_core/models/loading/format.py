"""What a family of models says of its files."""

import re
from pathlib import Path
from typing import Any, Protocol

from interpret_core.models.loading.archive import Archive, Node


class Format(Protocol):
    """A module with these names. It imports its library only when it loads a file."""

    # Matches the start of a file.
    START: re.Pattern[bytes]
    # What to send, in words.
    DESCRIPTION: str
    # The library's types that a skops file may hold.
    TYPES: frozenset[str]

    def load(self, path: Path) -> Any:
        """The model in a file of the library's own format."""

    def save(self, estimator: Any) -> bytes | None:
        """The model in that format; None if it is better sent as a skops file."""

    def prepare(self, node: Node, archive: Archive) -> None:
        """Make a skops node of one of its types safe and right to build, or refuse it."""

    def settle(self, part: Any) -> None:
        """Check a built object of one of its types, and bring it up to the installed release."""
