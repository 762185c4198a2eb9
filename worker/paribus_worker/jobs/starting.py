"""From a job's record to its plan."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.planning.plan import Plan
from interpret_core.planning.prediction_check import PredictionSample, check_predictions
from interpret_core.planning.results import PredictionCheck
from interpret_core.planning.scope import DatasetRole, about
from paribus.schemas.records import Dataset, Fields, Job, Model
from paribus.schemas.reference import reference_roles
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat, Interrupted, Postponed
from paribus_worker.jobs.storing import JobOutput
from paribus_worker.runtimes.endpoints.faults import Outage
from paribus_worker.runtimes.endpoints.servers import Servers
from paribus_worker.signature import with_signed_text


class LoadedJob:
    """A job's models, rows and parameters."""

    def __init__(
        self, context: Context, fields: Fields, heartbeat: Heartbeat, servers: Servers
    ) -> None:
        self.servers = servers

        def record(record_id: str) -> Fields:
            if found := context.jobs.fields(record_id):
                return found
            raise Interrupted  # it can be deleted only after the job has ended

        job = Job.from_fields(fields)
        self._method = METHODS[job.method]
        stored = {role: record(getattr(job, role)) for role in self._method.models}
        records = {role: Model.from_fields(one) for role, one in stored.items()}
        self._models = {role: context.loader.model(one) for role, one in stored.items()}
        self.hashes = {f"{role}_sha256": one.sha256 for role, one in records.items()}
        self._source = None
        if job.dataset:
            table = context.loader.table(dataset := record(job.dataset))
            source = Source.of_table(table, job.target, job.weight, job.offset, job.predictions)
            models = [(self._models[role], one) for role, one in records.items()]
            self._source = with_signed_text(source, models)
            for role, one in records.items():
                self._models[role] = servers.connect(self._models[role], one, self._source)
            self.hashes["dataset_sha256"] = Dataset.from_fields(dataset).sha256
        self._reference = None
        if job.dataset and job.reference:
            with about("reference"):
                table = context.loader.table(dataset := record(job.reference))
                roles = (job.target, job.weight, job.offset, job.predictions)
                source = Source.of_table(
                    table, *reference_roles(table.frame.columns.tolist(), roles)
                )
            self._reference = with_signed_text(source, models)
            self.hashes["reference_sha256"] = Dataset.from_fields(dataset).sha256
        self.output = JobOutput(context, fields["tenant"], heartbeat)
        self._samples = json.loads(fields["record"]).get("prediction_samples", ())
        self._params = self._method.params_type.model_validate(job.params)
        self._limits, self._checkpoint = context.settings.work_limits, heartbeat.checkpoint

    def start_plan(self) -> Plan[Any, Any]:
        sources: dict[DatasetRole, Source] = {"dataset": self._source} if self._source else {}
        if self._reference:
            sources["reference"] = self._reference
        plan = self._method.start(
            self._models, sources, self._params, self._limits, self._checkpoint
        )
        self.output.keep_rows_of(plan)
        return plan

    def check_predictions(self) -> list[PredictionCheck] | None:
        samples = [PredictionSample.model_validate(one) for one in self._samples]
        return check_predictions(
            self._models, self._source, samples, self._params, self._limits, self._checkpoint
        )


@contextmanager
def loaded_job(context: Context, fields: Fields, heartbeat: Heartbeat) -> Iterator[LoadedJob]:
    """With connections to any model servers. An outage of one postpones the job."""
    job = heartbeat.assignment, fields["tenant"], heartbeat.checkpoint
    try:
        with Servers(context.endpoints, context.settings, *job) as servers:
            yield LoadedJob(context, fields, heartbeat, servers)
    except Outage as outage:
        raise Postponed(outage.reason, outage.least_seconds) from None
