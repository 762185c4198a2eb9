"""A progress bar for work in the caller's own process, which also tells of compiling."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from tqdm import tqdm

# Quicker work shows nothing.
_DELAY_SECONDS = 1.0
_FORMAT = "{desc} {percentage:3.0f}%|{bar:24}| {n_fmt}/{total_fmt} [{elapsed}]{postfix}"


class Progress:
    """Without a bar it does nothing."""

    def __init__(self, bar: "tqdm[Any] | None") -> None:
        self._bar = bar

    @property
    def is_shown(self) -> bool:
        return self._bar is not None

    def move(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.total = max(total, done)
            self._bar.update(done - self._bar.n)

    def tick(self) -> None:
        """Keep the clock going during a long unit."""
        if self._bar is not None:
            self._bar.update(0)


class _Compiling(event.Listener):  # type: ignore[misc]
    """numba tells of a kernel only if it is not in the cache on disk."""

    def __init__(self, bar: "tqdm[Any]") -> None:
        self._bar, self._depth, self._count = bar, 0, 0

    def on_start(self, _: object) -> None:
        self._depth += 1
        self._count += 1
        self._bar.delay = 0
        self._bar.set_postfix_str(f"compiling loop {self._count}, which happens only once")

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._bar.set_postfix_str("", refresh=False)


@contextmanager
def progress_bar(name: str, is_wanted: bool | None) -> Iterator[Progress]:
    """By default the bar is drawn in a terminal or a notebook, and not into a log."""
    if is_wanted is None:
        is_wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not is_wanted:
        yield Progress(None)
        return
    with (
        tqdm(
            desc=name,
            total=1,
            bar_format=_FORMAT,
            delay=_DELAY_SECONDS,
            mininterval=0.25,
            miniters=0,
            leave=False,
        ) as bar,
        event.install_listener("numba:compile", _Compiling(bar)),
    ):
        yield Progress(bar)
