"""What the engines for a sum behind a link share: trees and linear models."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from interpret_core.engines.base import Change, Engine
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
        return self.link.respond(self._raw(change), responses)

    def _predict_unchanged(self, responses: Collection[Response]) -> Predictions:
        return self.link.respond(self.raw, responses)

    def part_sums(self, changes: Sequence[Change], response: Response) -> list[Floats]:
        if self.link.is_linear(response):
            unchanged = self.sum_parts(self.raw[None])
            return [unchanged + shift for shift in self._raw_shifts(changes)]
        if self.link.kind == "logit" and response == "probability":
            return [self._both_classes(change) for change in changes]
        return super().part_sums(changes, response)

    def _both_classes(self, change: Change) -> Floats:
        """The first class's probability is what the second leaves, so it needs no pass of its own."""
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
        odd = (~np.isfinite(feature) for feature in self.encoding.table)
        return np.array([rows.argmax() for rows in odd if rows.any()], dtype=np.intp)
