"""The files of a table on the gateway's own disk."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from interpret_core.errors import InputError
from interpret_core.tables.lake import Part


def disk_parts(path: Path, followed: Callable[[Path], Path]) -> Iterator[Part]:
    """`followed` gives the path to which links lead, and refuses one that may not be read."""
    if not os.path.isdir(followed(path)):  # noqa: PTH112  (Path.is_dir raises for a long name.)
        yield Part(str(path), "", partial(_opened, followed(path)))
        return
    with _reading():
        for folder, inner, names in os.walk(path, onerror=_raise, followlinks=True):
            real = followed(Path(folder))
            if any(
                real == followed(one) for one in Path(folder).parents if one.is_relative_to(path)
            ):
                raise InputError("unreadable_table", "The folder has a link to itself. Remove it.")
            inner.sort()
            for file in (Path(folder, name) for name in sorted(names)):
                name = str(file.relative_to(path))
                yield Part(str(file), name, partial(_opened, followed(file)))


def _raise(error: OSError) -> None:
    raise error


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with ExitStack() as opened:
        with _reading():
            # Step by step, so that a link that has appeared since the check is not followed.
            # Without O_NONBLOCK, opening a pipe would wait for ever.
            descriptor = None
            for depth, step in enumerate(path.parts, 1):
                only_passing = 0 if depth == len(path.parts) else getattr(os, "O_PATH", 0)
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | only_passing
                descriptor = os.open(step, flags, dir_fd=descriptor)
                opened.callback(os.close, descriptor)
        assert descriptor is not None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise InputError("not_found", "The uri names no plain file. Name a file or a folder.")
        yield opened.enter_context(os.fdopen(descriptor, "rb", closefd=False))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            "forbidden" if isinstance(error, PermissionError) else "not_found",
            f"The gateway cannot read the file: {error.strerror}. Check the uri.",
        ) from None
