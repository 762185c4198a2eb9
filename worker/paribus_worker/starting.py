"""From a job's record to its plan."""

from typing import Any

from interpret_core.inputs.source import Source
from interpret_core.methods import METHODS
from interpret_core.methods.compare import Compare
from interpret_core.plan import Plan
from paribus.store.records import Dataset, Fields, Job, Model
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat, Interrupted
from paribus_worker.signature import signed_model, with_signed_text


def start_plan(
    parts: Context, job: Job, heartbeat: Heartbeat
) -> tuple[Plan[Any, Any], dict[str, str]]:
    def record(record_id: str) -> Fields:
        if fields := parts.ledger.fields(record_id):
            return fields
        raise Interrupted  # it can be deleted only after the job has ended

    records = {"model": record(job.model)}
    if job.against:
        records["against"] = record(job.against)
    models = [signed_model(parts.loader, fields) for fields in records.values()]
    hashes = {f"{role}_sha256": Model.from_fields(one).sha256 for role, one in records.items()}
    source = None
    if job.dataset:
        fields = record(job.dataset)
        source = Source.of_table(parts.loader.table(fields["blob"]), job.target, job.weight)
        source = with_signed_text(source, models)
        hashes["dataset_sha256"] = Dataset.from_fields(fields).sha256
    method = METHODS[job.method]
    params = method.params_type.model_validate(job.params)
    limits, checkpoint = parts.settings.work_limits, heartbeat.checkpoint
    if job.against is None:
        return method.start(models[0], source, params, limits, checkpoint), hashes
    return Compare.start_pair(models[0], models[1], source, params, limits, checkpoint), hashes
