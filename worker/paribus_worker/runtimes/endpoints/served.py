"""One job's use of one model server: finding what it gives, asking it, and watching it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from interpret_core.notices import Notice
from interpret_core.types import Array, Floats
from paribus.schemas.endpoints import Endpoint
from paribus.schemas.records import Model
from paribus_worker.runtimes.endpoints.answers import Form
from paribus_worker.runtimes.endpoints.batches import Batches
from paribus_worker.runtimes.endpoints.columns import DATATYPES, Feature
from paribus_worker.runtimes.endpoints.connection import Connection
from paribus_worker.runtimes.endpoints.faults import BadAnswer, Refused, ServerFault
from paribus_worker.runtimes.endpoints.protocols import PROTOCOLS, Metadata

_WATCHED_ROWS = 64
_WATCH_SECONDS = 1.0
# Of an output's size. Replicas on different processors may round float32 differently.
_TOLERANCE = 1e-5


class Notes(NamedTuple):
    """What a job's processes share. As in `dict.setdefault`, the first text under a name stays."""

    get: Callable[[str], str | None]
    add: Callable[[str, str], str]


class FirstAnswer(BaseModel):
    """Kept with the job, so that all its processes and attempts ask and read alike."""

    metadata: Metadata
    # The output that requests name.
    asked: str | None
    form: Form
    # For the watched rows.
    values: list[list[float]]


class ServedModel:
    def __init__(self, record: Model, connection: Connection, notes: Notes) -> None:
        assert record.endpoint
        self._id, self._connection = record.id, connection
        self._note, self._add_note = notes
        self._endpoint: Endpoint = record.endpoint
        self._classes = record.options.classes or []
        self._checked_at = time.monotonic()

    def open(self, table: pd.DataFrame) -> Form:
        """Try the server on a few of the table's rows, which are then watched."""
        places = np.linspace(0, len(table) - 1, min(len(table), _WATCHED_ROWS), dtype=int)
        self._watched = table.take(places)
        with self._judging():
            if noted := self._note(f"first {self._id}"):
                self._connection.has_answered = True
            else:
                # Another process may have been quicker.
                noted = self._add_note(f"first {self._id}", self._try_out(table).model_dump_json())
            self._first = FirstAnswer.model_validate_json(noted)
            self._prepare(table, self._first.metadata)
            self._check()
        return self._first.form

    def ask(self, rows: pd.DataFrame) -> Floats:
        with self._judging():
            n_failures = self._connection.n_failures
            answers = self._read(rows)
            is_due = time.monotonic() - self._checked_at > _WATCH_SECONDS
            if is_due or self._connection.n_failures > n_failures:
                self._check()
        return answers

    def notices(self) -> Iterator[Notice]:
        """After a last look at the server."""
        with self._judging():
            self._check()
        if change := self._note(f"change {self._id}"):
            message = (
                f"The {self._connection.name} changed its answers during the job: {change}. It "
                "was given another model, has replicas that differ, or answers at random, so "
                "these numbers may not be of one model. Run the job again when it is steady."
            )
            yield Notice(code="model_changed", message=message, features=[])

    def _prepare(self, table: pd.DataFrame, metadata: Metadata) -> None:
        protocol = PROTOCOLS[self._endpoint.protocol](list(table.columns), metadata)
        types = protocol.datatypes | {
            name: DATATYPES[t] for name, t in self._endpoint.types.items()
        }
        features = [
            Feature.of(column, types.get(str(name)), protocol.has_null_booleans)
            for name, column in table.items()
        ]
        output = self._endpoint.output
        self._batches = Batches(self._connection, protocol, features, self._classes, output)

    def _try_out(self, table: pd.DataFrame) -> FirstAnswer:
        protocol = PROTOCOLS[self._endpoint.protocol]
        self._prepare(table, metadata := protocol.read_metadata(self._connection))
        asked, values = self._first_values(protocol.probabilities if self._classes else None)
        form = Form.of(values, self._classes)
        numbers = form.read(values, self._classes).tolist()
        return FirstAnswer(metadata=metadata, asked=asked, form=form, values=numbers)

    def _first_values(self, probabilities: str | None) -> tuple[str | None, Array]:
        """Probabilities if the server has them, and else what it gives unasked."""
        output = self._endpoint.output
        if probabilities and not output:
            with suppress(Refused):
                return probabilities, self._batches.ask(self._watched, probabilities)
        return output, self._batches.ask(self._watched, output)

    def _read(self, rows: pd.DataFrame) -> Floats:
        return self._first.form.read(self._batches.ask(rows, self._first.asked), self._classes)

    def _check(self) -> None:
        first, now = np.array(self._first.values), self._read(self._watched)
        self._checked_at = time.monotonic()
        gaps = np.abs(now - first)
        n_changed = (gaps > _TOLERANCE * np.abs(first).max(axis=0)).any(axis=1).sum()
        if n_changed:
            size = "" if self._first.form.kind == "labels" else f", by up to {gaps.max():.3g}"
            change = f"for {n_changed} of {len(first)} rows that were sent again{size}"
            self._add_note(f"change {self._id}", change)

    @contextmanager
    def _judging(self) -> Iterator[None]:
        try:
            yield
        except BadAnswer as fault:
            told = self._connection.redacted(f"The {self._connection.name} {fault}.")
            raise ServerFault("endpoint_failed", told) from None
