"""What the engines for a sum behind a link share: trees, linear models, networks."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from interpret_core.engines.base import Change, Engine
from interpret_core.engines.batched import BatchedEngine
from interpret_core.engines.encoding import Encoding
from interpret_core.models.link import Link, logistic
from interpret_core.types import Array, Floats, Indices, Mask, Predictions, Response

# Far above the rounding of a sum, and far below the usual gap between two rows.
_CLOSE = 1e-12


class AdditiveEngine(Engine):
    link: Link
    encoding: Encoding

    @abstractmethod
    def raw_of(self, table: Array) -> Floats:
        """(rows, outputs), for any rows in the terms of `encoding`."""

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

    def respond_to(self, table: Array, response: Response) -> Floats:
        return self.through_link(self.raw_of(table), response)

    def through_link(self, raw: Floats, response: Response) -> Floats:
        """Without the model's own rounding."""
        return replace(self.link, dtype=np.float64).respond(raw, [response])[response]

    def _predict_unchanged(self, responses: Collection[Response]) -> Predictions:
        return {name: v[0] for name, v in self._respond(self.raw[None], None, responses).items()}

    def _respond(
        self, raw: Floats, change: Change | None, responses: Collection[Response]
    ) -> Predictions:
        answers = self.link.respond(raw, responses)
        if "label" in responses and (tied := self.link.near_ties(raw)).any():
            answers["label"][tied] = self._ask_model(change, tied, "label")
        return answers

    def settle_ties(self, change: Change | None, answers: Predictions) -> Predictions:
        """Sums that are equal on paper can differ in the model's last digit."""
        if self.data.offset is not None:  # the last digits are then ours, and not the model's
            return answers
        settled = dict(answers)
        for response in answers.keys() - {"label"} if self.link.kind != "vote" else ():
            if (tied := _has_close_neighbour(answers[response])).any():
                settled[response] = answers[response].copy()
                settled[response][tied] = self._ask_model(change, tied, response)
        return settled

    def _ask_model(self, change: Change | None, wanted: Mask, response: Response) -> Array:
        """Its own answers where `wanted`, which is (copies, rows)."""
        rows, swaps = np.nonzero(wanted)[1], change.swaps if change else ()
        if change and change.rows is not None:
            rows = change.rows[rows]
        pools = [
            (s.column, self.data.feature(s.column).values if s.values is None else s.values)
            for s in swaps
        ]
        picks = [np.broadcast_to(swap.picks, wanted.shape)[wanted] for swap in swaps]
        return self._model_itself.ask(rows, pools, picks, [response])[response]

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


def _has_close_neighbour(values: Floats) -> Mask:
    """For (copies, rows, outputs): whether a value nearly ties with another row's or output's."""
    tolerance = _CLOSE * max(1, np.abs(values).max())
    order = values.argsort(axis=1)
    ties_next = np.diff(np.take_along_axis(values, order, 1), axis=1, append=np.inf) <= tolerance
    tied = np.empty_like(ties_next)
    np.put_along_axis(tied, order, ties_next | np.roll(ties_next, 1, axis=1), 1)
    return np.asarray(tied.any(axis=2) | (np.diff(np.sort(values)) <= tolerance).any(axis=2))
