"""The walk of selection by elimination, apart from how players are ranked and sets are scored."""

from collections.abc import Callable, Sequence

from interpret_core.methods.selection.greedy import Search, Subset

# From this many players that may go, a step drops only one, so that every small size is tried.
_ONE_BY_ONE = 12
# From this many, a step tries dropping each, since a ranking cannot see which are redundant.
_GREEDY = 6


class Elimination:
    def __init__(self, candidates: Subset, keep: Subset, size: int | None) -> None:
        self._keep, self._size = keep, size or max(len(keep), 1)
        self._ranked = [candidates]
        self._tail: Search | None = None
        # The sizes at which the players are ranked, and then the one at which that ends.
        self._sizes = [len(candidates)]
        while (n_left := self._sizes[-1]) > max(self._size, len(keep) + _GREEDY):
            n_free = n_left - len(keep)
            n_dropped = max(1, min(n_free // 4, n_free - _ONE_BY_ONE))
            self._sizes.append(max(n_left - n_dropped, self._size))

    @property
    def path(self) -> list[Subset]:
        return self._ranked + (self._tail.path[1:] if self._tail else [])

    @property
    def n_rankings(self) -> int:
        return len(self._sizes) - 1

    @property
    def n_sizes(self) -> int:
        return len(self._sizes) + self._sizes[-1] - self._size

    @property
    def plain_length(self) -> int:
        """How many sets the greedy steps score."""
        n_free, n_steps = self._sizes[-1] - len(self._keep), self._sizes[-1] - self._size
        return sum(range(n_free - n_steps + 1, n_free + 1)) + bool(n_steps)

    def rank(self, strengths: Callable[[Subset], Sequence[float] | None]) -> Subset | None:
        """Go as far as the known rankings allow, and give the set whose ranking must wait.

        `strengths` are those of a set's players in their order. Of equals, the later one goes.
        """
        while len(self._ranked) < len(self._sizes):
            current = self._ranked[-1]
            if (known := strengths(current)) is None:
                return current
            own = dict(zip(sorted(current), known, strict=True))
            weakest = sorted(current - self._keep, key=lambda player: (own[player], -player))
            n_dropped = len(current) - self._sizes[len(self._ranked)]
            self._ranked.append(current - set(weakest[:n_dropped]))
        if self._tail is None and self._sizes[-1] > self._size:
            self._tail = Search(self._ranked[-1], self._keep, False, False, self._size)
        return None

    def advance(self, score: Callable[[Subset], float | None]) -> list[Subset]:
        """Take the greedy steps that follow the rankings, and give the sets that must wait."""
        return self._tail.advance(score) if self._tail else []
