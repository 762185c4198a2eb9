"""The model servers of one job, for as long as one process works on it."""

from contextlib import ExitStack
from functools import partial
from typing import Self

from interpret_core.data.column_types import yes_and_no
from interpret_core.data.source import Source
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from paribus.config import hosts
from paribus.config.settings import Settings
from paribus.schemas import records
from paribus.store.work.endpoints import EndpointStore
from paribus.store.work.jobs import Assignment
from paribus_worker.runtimes.endpoints.connection import Connection
from paribus_worker.runtimes.endpoints.faults import Outage, ServerFault
from paribus_worker.runtimes.endpoints.model import connected
from paribus_worker.runtimes.endpoints.permits import Permits
from paribus_worker.runtimes.endpoints.served import Notes, ServedModel

# How long a job waits for a server that has never answered, since its url may be wrong.
_PATIENCE_SECONDS = 60


class Servers:
    """On leaving, its connections close and a server's fault becomes the job's."""

    def __init__(
        self,
        store: EndpointStore,
        settings: Settings,
        assignment: Assignment | None,
        tenant: str,
        checkpoint: Checkpoint,
    ) -> None:
        """Without an assignment, the work is one process's, and nothing of it is stored."""
        self._store, self._settings, self._tenant = store, settings, tenant
        self._assignment, self._checkpoint = assignment, checkpoint
        own: dict[str, str] = {}
        self._notes = Notes(own.get, own.setdefault)
        if assignment:
            self._notes = Notes(
                partial(store.note, assignment), partial(store.add_note, assignment)
            )
        self._served: list[ServedModel] = []
        self._connections = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._connections.close()
        if isinstance(error, ServerFault):
            raise InputError(error.code, error.message) from None

    def connect(self, model: Model, record: records.Model, source: Source) -> Model:
        """Replace a server's description by a model that asks it. Other models are unchanged."""
        if record.endpoint is None:
            return model
        # Checked again: the list may have changed, and a worker can write to the record.
        url = hosts.endpoint_url(self._settings, self._tenant, record.endpoint.url)
        table = source.frame[source.header.model_columns(model.info)]
        permits = Permits(self._store, hosts.address(url), self._checkpoint)
        connection = Connection(url, self._tenant, self._settings, permits, self._checkpoint)
        self._connections.callback(connection.close)
        waited = self._store.stalled_seconds(self._assignment) if self._assignment else None
        connection.n_failures = int(waited is not None)
        served = ServedModel(record, connection, self._notes)
        self._served.append(served)
        words = {
            name: text
            for name, spelt in zip(model.info.names, table, strict=True)
            if table[spelt].dtype.kind in "bO"
            and (text := yes_and_no(table[spelt], source.original_text(str(spelt)))) is not None
        }
        try:
            form = served.open(model.inputs(table.set_axis(model.info.names, axis=1)), words)
        except Outage as outage:
            if connection.has_answered or self._store.has_answered(self._tenant, str(url)):
                raise
            if (waited or 0) < _PATIENCE_SECONDS:
                raise Outage(outage.reason, min(outage.least_seconds, _PATIENCE_SECONDS)) from None
            raise InputError(
                "endpoint_failed",
                f"{outage.reason} It has not answered in a minute, nor to any recent job. Check "
                "the endpoint's url, and that the server is running.",
            ) from None
        self._store.note_answer(self._tenant, str(url))
        return connected(record.options, form, served.ask)

    def notices(self) -> list[Notice]:
        return [notice for served in self._served for notice in served.notices()]
