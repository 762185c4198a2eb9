"""Any number of rows, in requests of a size that the server takes."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from interpret_core.types import Label
from paribus_worker.runtimes.endpoints.answers import Given, chosen
from paribus_worker.runtimes.endpoints.columns import FRACTIONAL, Column, Feature, with_examples
from paribus_worker.runtimes.endpoints.connection import Connection
from paribus_worker.runtimes.endpoints.faults import (
    BadAnswer,
    BadRequest,
    Refused,
    ServerFault,
    TooLarge,
    TooSlow,
)
from paribus_worker.runtimes.endpoints.protocols import Protocol

_MOST_ROWS, _MOST_CELLS = 10_000, 200_000
_MOST_TIMEOUTS = 3
_ANSWER_BYTES_PER_ROW, _ANSWER_BYTES_PER_CLASS = 4096, 64


class Batches:
    def __init__(
        self,
        connection: Connection,
        protocol: Protocol,
        features: Sequence[Feature],
        classes: Sequence[Label],
        output: str | None,
        most_rows: int | None = None,
    ) -> None:
        self._connection, self._protocol = connection, protocol
        self._features, self._classes, self._output = features, classes, output
        self._size = max(1, min(most_rows or _MOST_ROWS, _MOST_CELLS // len(features)))
        self._largest_taken = 0
        # How a gap among numbers is written.
        self._gap: float | None = None

    def ask(self, rows: pd.DataFrame, asked: Sequence[str]) -> Given:
        """Requests name the outputs in `asked`, of which the first is the one to explain."""
        columns = [one.encode(rows.iloc[:, place]) for place, one in enumerate(self._features)]
        answers: list[Given] = []
        n_done = n_timeouts = 0
        while n_done < len(rows):
            batch = _rows(columns, n_done, self._size)
            if self._size > 1 and len(with_examples(batch, self._features)[0].values) > self._size:
                batch = _rows(batch, 0, self._size - 1)
            n_rows = len(batch[0].values)
            try:
                answers.append(self._adapted(batch, asked))
            except TooSlow as cause:
                if (n_timeouts := n_timeouts + 1) == _MOST_TIMEOUTS:
                    self._connection.raise_if_frozen(cause)
                    raise self._hung(cause, n_rows) from None
                self._size = max(1, n_rows // 8)
            except TooLarge as cause:
                if n_rows == 1:
                    raise BadAnswer(f"{cause} even for one row") from None
                self._size = n_rows // 2
            else:
                n_done, n_timeouts = n_done + n_rows, 0
        if len({answer.values.shape[1] for answer in answers}) > 1:
            raise BadAnswer("gave more values for some rows than for others")
        names = [name for name in answers[0].others if all(name in a.others for a in answers)]
        others = {name: np.concatenate([one.others[name] for one in answers]) for name in names}
        return Given(np.concatenate([one.values for one in answers]), others)

    def _adapted(self, batch: list[Column], asked: Sequence[str]) -> Given:
        """A 400 does not say whether the rows or their number is at fault, so one row is tried."""
        try:
            return self._with_either_gap(batch, asked)
        except BadRequest:
            if len(batch[0].values) <= max(self._largest_taken, 1):
                raise
            self._with_either_gap(_rows(batch, 0, 1), asked)
            raise TooLarge("answered 400") from None

    def _with_either_gap(self, batch: list[Column], asked: Sequence[str]) -> Given:
        try:
            return self._request(batch, asked, self._gap)
        except BadRequest:
            if self._gap is None and any(
                c.datatype in FRACTIONAL and None in c.values for c in batch
            ):
                with suppress(Refused):
                    answer = self._request(batch, asked, math.nan)
                    self._gap = math.nan
                    return answer
            raise

    def _request(self, batch: list[Column], asked: Sequence[str], gap: float | None) -> Given:
        n_wanted = len(batch[0].values)
        if gap is not None:
            batch = [column.with_gaps_as(gap) for column in batch]
        if self._size > 1:
            batch = with_examples(batch, self._features)
        n_rows = len(batch[0].values)
        row_bytes = _ANSWER_BYTES_PER_ROW + _ANSWER_BYTES_PER_CLASS * len(self._classes)
        reply = self._connection.post(self._protocol.request(batch, asked), n_rows * row_bytes)
        self._largest_taken = max(self._largest_taken, n_rows)
        outputs = self._protocol.outputs(reply)
        # A server may ignore a request for probabilities, and give what it has.
        name = asked[0] if asked and asked[0] in outputs else self._output
        values, others = chosen(outputs, n_rows, name, self._classes)
        return Given(values[:n_wanted], {one: others[one][:n_wanted] for one in others})

    def _hung(self, cause: TooSlow, n_rows: int) -> ServerFault:
        return ServerFault(
            "endpoint_timeout",
            f"The {self._connection.name} {cause}, {_MOST_TIMEOUTS} times in a row and at last for "
            f"a batch of {n_rows:,}. Check the server, or ask the operator to raise "
            "PARIBUS_ENDPOINT_TIMEOUT_SECONDS.",
        )


def _rows(columns: list[Column], start: int, count: int) -> list[Column]:
    return [column._replace(values=column.values[start : start + count]) for column in columns]
