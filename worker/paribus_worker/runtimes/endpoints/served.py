"""One job's use of one model server: finding what it gives, asking it, and watching it."""

import json
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from interpret_core.errors import listing
from interpret_core.notices import Notice
from interpret_core.types import Floats
from paribus.schemas.endpoints import Endpoint
from paribus.schemas.records import Model
from paribus_worker.runtimes.endpoints.answers import Form, Given
from paribus_worker.runtimes.endpoints.batches import Batches
from paribus_worker.runtimes.endpoints.columns import DATATYPES, Feature
from paribus_worker.runtimes.endpoints.connection import Connection
from paribus_worker.runtimes.endpoints.faults import BadAnswer, Refused, ServerFault
from paribus_worker.runtimes.endpoints.fractions import cut_columns, fractional_columns
from paribus_worker.runtimes.endpoints.protocols import PROTOCOLS, Metadata

_WATCHED_ROWS = 64
_WATCH_SECONDS = 1.0
# This is a share of an output's size. Replicas may round float32 differently.
_TOLERANCE = 1e-5


class Notes(NamedTuple):
    """What a job's processes share. As in `dict.setdefault`, the first text under a name stays."""

    get: Callable[[str], str | None]
    add: Callable[[str, str], str]


class FirstAnswer(BaseModel):
    """This is kept with the job, so that all its processes and attempts ask and read alike."""

    metadata: Metadata
    # The output that requests name, and any output of labels that they name beside it.
    asked: str | None
    asked_labels: str | None = None
    form: Form
    # The answers for the watched rows.
    values: list[list[float]]


class ServedModel:
    def __init__(self, record: Model, connection: Connection, notes: Notes) -> None:
        assert record.endpoint
        self._id, self._connection = record.id, connection
        self._note, self._add_note = notes
        self._endpoint: Endpoint = record.endpoint
        self._classes = record.options.classes or []
        self._checked_at = time.monotonic()

    def open(self, table: pd.DataFrame, words: "Mapping[str, pd.Series[Any]]") -> Form:
        """Try the server on a few of the table's rows, which are then watched.

        `words` has the file's own text for the columns of booleans that it spelt as yes and no.
        """
        self._words = words
        may_cut = PROTOCOLS[self._endpoint.protocol].cuts_fractions
        self._untried = [name for name in table if may_cut and name not in self._endpoint.types]
        with self._judging():
            if noted := self._note(f"first {self._id}"):
                self._connection.has_answered = True
                self._take_fractional(table)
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
            self._try_fractions(rows)
            is_due = time.monotonic() - self._checked_at > _WATCH_SECONDS
            if is_due or self._connection.n_failures > n_failures:
                self._check()
        return answers

    def notices(self) -> Iterator[Notice]:
        """The server is checked once more first."""
        with self._judging():
            self._check()
        if change := self._note(f"change {self._id}"):
            message = (
                f"The {self._connection.name} changed its answers during the job: {change}. It "
                "was given another model, has replicas that differ, or answers at random, so "
                "these numbers may not be of one model. Run the job again when it is steady."
            )
            yield Notice(code="model_changed", message=message, features=[])
        if cut := json.loads(self._note(f"cut {self._id}") or "[]"):
            message = (
                f"The {self._connection.name} cuts the fractions off {listing(cut)}, as MLflow "
                "does where a signature has whole numbers. These numbers describe the server, so "
                "its answer at 1.9 is the model's at 1. If the model should see the fractions, log "
                "it with a signature that has 'double' there."
            )
            yield Notice(code="fractions_cut", message=message, features=cut)

    def _try_fractions(self, rows: pd.DataFrame) -> None:
        """Each column is tried once, when it is first sent with a fraction."""
        if columns := self._take_fractional(rows):
            with suppress(Refused, BadAnswer):  # A sound model may refuse the changed rows.
                if cut := cut_columns(self._watched, rows[columns], self._read):
                    self._add_note(f"cut {self._id}", json.dumps(cut))

    def _take_fractional(self, rows: pd.DataFrame) -> list[Hashable]:
        columns = fractional_columns(rows, self._untried)
        self._untried = [name for name in self._untried if name not in columns]
        return columns

    def _prepare(self, table: pd.DataFrame, metadata: Metadata) -> None:
        protocol = PROTOCOLS[self._endpoint.protocol](list(table.columns), metadata)
        types = protocol.datatypes | {
            name: DATATYPES[t] for name, t in self._endpoint.types.items()
        }
        # Such a column is text, unless another type is declared for it.
        table = table.copy(deep=False)
        for name, text in self._words.items():
            if types.get(name, "BYTES") == "BYTES":
                table[name] = text.to_numpy()
        places = np.linspace(0, len(table) - 1, min(len(table), _WATCHED_ROWS), dtype=int)
        self._watched = table.take(places)
        features = [
            Feature.of(column, types.get(str(name)), protocol.has_null_booleans)
            for name, column in table.items()
        ]
        output, most = self._endpoint.output, self._endpoint.max_batch_rows
        self._batches = Batches(self._connection, protocol, features, self._classes, output, most)

    def _try_out(self, table: pd.DataFrame) -> FirstAnswer:
        protocol = PROTOCOLS[self._endpoint.protocol]
        self._prepare(table, metadata := protocol.read_metadata(self._connection))
        asked, given = self._first_values(protocol.classifier_outputs if self._classes else ())
        form = Form.of(given, self._classes)
        self._first = FirstAnswer(
            metadata=metadata,
            asked=asked[0] if asked else None,
            asked_labels=form.labels if form.labels in asked else None,
            form=form,
            values=form.read(given, self._classes).tolist(),
        )
        self._try_fractions(table)
        return self._first

    def _first_values(self, wanted: tuple[str, ...]) -> tuple[tuple[str, ...], Given]:
        """Ask for as many of the wanted outputs as the server has, and else for its usual one."""
        named = (self._endpoint.output,) if self._endpoint.output else ()
        for count in () if named else range(len(wanted), 0, -1):
            with suppress(Refused):
                return wanted[:count], self._batches.ask(self._watched, wanted[:count])
        return named, self._batches.ask(self._watched, named)

    def _read(self, rows: pd.DataFrame) -> Floats:
        asked = list(filter(None, (self._first.asked, self._first.asked_labels)))
        return self._first.form.read(self._batches.ask(rows, asked), self._classes)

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
