"""What the engines for a sum behind a link share: trees and linear models."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from interpret_core.engines.base import Change, Engine, Swap
from interpret_core.engines.batched import BatchedEngine
from interpret_core.engines.encoding import Encoding
from interpret_core.engines.link import Link, logistic
from interpret_core.types import Floats, Indices, Predictions, Response


class AdditiveEngine(Engine):
    link: Link
    encoding: Encoding

    @abstractmethod
    def _raw_unchanged(self) -> Floats:
        """(rows, outputs)"""

    @abstractmethod
    def _raw(self, change: Change) -> Floats:
        """(copies, rows, outputs)"""

    @abstractmethod
    def _raw_shifts(self, changes: Sequence[Change]) -> list[Floats]:
        """What each change adds to `part_sums` of the raw score."""

    @cached_property
    def raw(self) -> Floats:
        return self._raw_unchanged()

    def predict(self, change: Change, responses: Collection[Response]) -> Predictions:
        return self._respond(self._raw(change), change, responses)

    def _predict_unchanged(self, responses: Collection[Response]) -> Predictions:
        unchanged = Change((Swap(0, np.arange(len(self.data))[None]),))
        return {
            name: v[0] for name, v in self._respond(self.raw[None], unchanged, responses).items()
        }

    def _respond(self, raw: Floats, change: Change, responses: Collection[Response]) -> Predictions:
        answers = self.link.respond(raw, responses)
        if "label" in responses and (tied := self.link.near_ties(raw)).any():
            copies, places = np.nonzero(tied)
            rows = places if change.rows is None else change.rows[places]
            pools = [
                (s.column, self.data.feature(s.column).values if s.values is None else s.values)
                for s in change.swaps
            ]
            picks = [np.broadcast_to(swap.picks, tied.shape)[tied] for swap in change.swaps]
            labels = self._model_itself.ask(rows, pools, picks, ["label"])["label"]
            answers["label"][copies, places] = labels
        return answers

    @cached_property
    def _model_itself(self) -> BatchedEngine:
        return BatchedEngine(self.model, self.data, self.checkpoint)

    def part_sums(self, changes: Sequence[Change], response: Response) -> list[Floats]:
        if self.link.is_linear(response):
            unchanged = self.sum_parts(self.raw[None])
            return [unchanged + shift for shift in self._raw_shifts(changes)]
        if self.link.kind == "logit" and response == "probability":
            return [self._both_classes(change) for change in changes]
        return super().part_sums(changes, response)

    def _both_classes(self, change: Change) -> Floats:
        """The first class gets what the second leaves, so it needs no pass of its own."""
        second = np.concatenate(
            [
                self.sum_parts(logistic(self._raw(part), self.link.scale))
                for part in self.split(change)
            ]
        )
        return np.concatenate([self.data.part_shares[:, None] - second, second], axis=-1)

    def use_float32(self) -> None:
        self.link = replace(self.link, dtype=np.float32)
        self._baseline.clear()

    def unusual_rows(self) -> Indices:
        return np.array(list(self.encoding.unusual_rows.values()), dtype=np.intp)
