"""From a job's record to its plan."""

from typing import Any

from interpret_core.inputs.source import Source
from interpret_core.methods import METHODS
from interpret_core.methods.compare import Compare
from interpret_core.plan import Plan
from paribus.store.records import Dataset, Fields, Job, Model
from paribus_worker.heartbeat import Heartbeat, Interrupted
from paribus_worker.parts import Parts


def start_plan(
    parts: Parts, job: Job, heartbeat: Heartbeat
) -> tuple[Plan[Any, Any], dict[str, str]]:
    def record(record_id: str) -> Fields:
        if fields := parts.ledger.fields(record_id):
            return fields
        raise Interrupted  # it can be deleted only after the job has ended

    fields = record(job.model)
    model, source = parts.loader.model(fields["blob"]), None
    hashes = {"model_sha256": Model.from_fields(fields).sha256}
    if job.dataset:
        fields = record(job.dataset)
        source = Source.of_table(parts.loader.table(fields["blob"]), job.target, job.weight)
        hashes["dataset_sha256"] = Dataset.from_fields(fields).sha256
    method = METHODS[job.method]
    params = method.params_type.model_validate(job.params)
    limits, checkpoint = parts.settings.work_limits, heartbeat.checkpoint
    if job.against is None:
        return method.start(model, source, params, limits, checkpoint), hashes
    fields = record(job.against)
    against = parts.loader.model(fields["blob"])
    hashes["against_sha256"] = Model.from_fields(fields).sha256
    return Compare.start_pair(model, against, source, params, limits, checkpoint), hashes
