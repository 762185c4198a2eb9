"""The walk of sequential selection, apart from how a set of columns is scored."""

from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

# The numbers of players. A player is a column, or a group of columns that go together.
Subset: TypeAlias = frozenset[int]
T = TypeVar("T")
# Yields the sets that it wants scored, and is sent their scores.
Walk: TypeAlias = Generator[list[Subset], list[float], T]


class Search:
    def __init__(
        self, candidates: Subset, keep: Subset, forward: bool, floating: bool, size: int | None
    ) -> None:
        self._candidates, self._keep = candidates, keep
        self._forward, self._floating = forward, floating
        self._start = keep if forward else candidates
        self._size = size or (len(candidates) if forward else max(len(keep), 1))
        self._best: dict[int, tuple[float, Subset]] = {}
        self._walk = self._steps()
        self._wanted = next(self._walk)

    @property
    def path(self) -> list[Subset]:
        return [self._best[size][1] for size in sorted(self._best, reverse=not self._forward)]

    @property
    def n_sizes(self) -> int:
        return abs(self._size - len(self._start)) + bool(self._start)

    @property
    def plain_length(self) -> int:
        """How many sets are scored if no step is undone."""
        free, n_steps = len(self._candidates - self._keep), abs(self._size - len(self._start))
        return sum(range(free - n_steps + 1, free + 1)) + bool(self._start)

    def advance(self, score: Callable[[Subset], float | None]) -> list[Subset]:
        """Go as far as the known scores allow. Gives the sets of the step that must wait."""
        while self._wanted:
            known = [value for value in map(score, self._wanted) if value is not None]
            if len(known) < len(self._wanted):
                break
            try:
                self._wanted = self._walk.send(known)
            except StopIteration:
                self._wanted = []
        return self._wanted

    def _steps(self) -> Walk[None]:
        current = self._start
        if current:
            self._best[len(current)] = ((yield [current])[0], current)
        while len(current) != self._size:
            previous = current
            score, current = yield from self._move(current, self._forward, frozenset())
            if len(current) not in self._best or score > self._best[len(current)][0]:
                self._best[len(current)] = (score, current)
            if self._floating:
                current = yield from self._undo(current, score, just_moved=current ^ previous)

    def _undo(self, current: Subset, score: float, just_moved: Subset) -> Walk[Subset]:
        # Within two steps of the start, every set one step back has been scored already.
        while abs(len(current) - len(self._start)) > 2:
            better, subset = yield from self._move(current, not self._forward, just_moved)
            if better <= max(score, self._best[len(subset)][0]):
                break
            score, current = self._best[len(subset)] = (better, subset)
        return current

    def _move(self, current: Subset, add: bool, barred: Subset) -> Walk[tuple[float, Subset]]:
        """The best set that differs by one player; ties go to the first."""
        movable = (self._candidates - current if add else current - self._keep) - barred
        subsets = [current ^ {player} for player in sorted(movable)]
        scores = yield subsets
        return max(zip(scores, subsets, strict=True), key=lambda scored: scored[0])
