"""From a job's record to its plan."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from interpret_core.methods import METHODS
from interpret_core.planning.plan import Plan
from interpret_core.planning.prediction_check import PredictionSample, check_predictions
from interpret_core.planning.results import PredictionCheck
from paribus.schemas.decisions import stored_following
from paribus.schemas.records import Fields, Job, Model
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat, Interrupted, Postponed
from paribus_worker.inputs import Inputs
from paribus_worker.jobs.storing import JobOutput
from paribus_worker.runtimes.endpoints.faults import Outage
from paribus_worker.runtimes.endpoints.servers import Servers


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
        roles = self._method.given_models(vars(job).get)
        stored = {role: record(getattr(job, role)) for role in roles}
        models = {role: context.loader.model(one) for role, one in stored.items()}
        ids = {role: getattr(job, role) for role in self._method.datasets}
        tables = {role: context.loader.table(record(one)) for role, one in ids.items() if one}
        inputs = Inputs(models, tables, (job.target, job.weight, job.offset, job.predictions))
        self.hashes, self._models, self._sources = inputs.hashes, inputs.models, inputs.sources
        if source := self._sources.get("dataset"):
            for role, one in stored.items():
                self._models[role] = servers.connect(
                    self._models[role], Model.from_fields(one), source
                )
        self.output = JobOutput(context, fields["tenant"], heartbeat)
        request = json.loads(fields["record"])
        self._samples = request.get("prediction_samples", ())
        self._params, self._notices = stored_following(request).apply(
            self._method,
            self._method.params_type.model_validate(job.params),
            self._models["model"].info,
            source.header if source else None,
        )
        self._limits, self._checkpoint = context.settings.work_limits, heartbeat.checkpoint

    def start_plan(self) -> Plan[Any, Any]:
        plan = self._method.start(
            self._models, self._sources, self._params, self._limits, self._checkpoint
        )
        plan.study.notices += self._notices
        self.output.keep_rows_of(plan)
        return plan

    def check_predictions(self) -> list[PredictionCheck] | None:
        samples = [PredictionSample.model_validate(one) for one in self._samples]
        source = self._sources.get("dataset")
        return check_predictions(
            self._models, source, samples, self._params, self._limits, self._checkpoint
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
