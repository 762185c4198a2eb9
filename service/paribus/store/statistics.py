"""What the store counts. Workers count in Redis, so they need no port and lose nothing."""

from pydantic import BaseModel

JOB_BUCKETS_MS = (25, 100, 250, 1000, 2500, 10_000, 30_000, 120_000, 600_000, 3_600_000)


class Statistics(BaseModel):
    depth: dict[str, int]
    age: dict[str, float]
    pending: dict[str, int]
    running: int
    workers: int
    # The keys are the kinds of model.
    waiting: dict[str, int]
    unserved: int
    postponed: int
    # Each key is a name and its labels, with spaces between.
    counts: dict[str, int]

    def counted(self, name: str) -> dict[tuple[str, ...], int]:
        split = ((text.split(" "), count) for text, count in self.counts.items())
        return {tuple(words[1:]): count for words, count in split if words[0] == name}
