"""Which releases of a library may read each other's files."""

import re
from dataclasses import dataclass

from interpret_core.errors import InputError

Series = tuple[int, int]


def series(version: str) -> Series | None:
    """The major and minor numbers of a release. A preview or a build from source has none."""
    found = re.fullmatch(r"(\d+)\.(\d+)(\.\d+)?(\.post\d+)?", version)
    return (int(found[1]), int(found[2])) if found else None


@dataclass(frozen=True)
class Proved:
    """The tests read files from each of `writers` under each of `readers`."""

    library: str
    writers: tuple[Series, ...]
    readers: tuple[Series, ...]

    def check(self, saved: str, installed: str) -> None:
        """Refuse a file unless its own series reads it, or the pair is proved."""
        writer, reader = series(saved), series(installed)
        if saved == installed or (writer is not None and writer == reader):
            return
        if writer not in self.writers or reader not in self.readers:
            reason = "No test proves that the one predicts as the other did."
            raise self.refusal(saved, installed, reason)

    def refusal(self, saved: str, installed: str, reason: str) -> InputError:
        remedy = f"Fit and save it again with {self.library} {installed}"
        if series(saved) in self.readers:
            remedy += f", or install {self.library} {saved} where Paribus runs"
        return InputError(
            "incompatible_version",
            f"The model was saved with {self.library} {saved}, and {installed} is installed here. "
            f"{reason} {remedy}.",
        )
