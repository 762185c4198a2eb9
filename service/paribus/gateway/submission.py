"""Accepting a job: resolve its names, refuse what the records rule out, and queue it."""

from anyio import to_thread

from interpret_core.errors import InputError
from interpret_core.inputs.names import Header
from interpret_core.methods import METHODS
from paribus.gateway.context import Call
from paribus.gateway.schemas import JobRequest
from paribus.store.queues import Queue
from paribus.store.records import Dataset, Job, Model

# Above these sizes a job is sure to be long. A fit cannot be interrupted, hence the lower one.
_QUICK_CELLS, _QUICK_REFIT_CELLS = 2_000_000, 20_000


async def submit(call: Call, request: JobRequest, idempotency_key: str | None) -> Job:
    parts, tenant = call
    catalogue, fingerprint = parts.catalogue, request.model_dump_json(exclude_defaults=True)
    # First, because what the earlier request named may have changed or gone since.
    if idempotency_key and (
        job := await catalogue.earlier_job(tenant, idempotency_key, fingerprint)
    ):
        return job
    model = await catalogue.get(tenant, Model, request.model)
    dataset = (
        None if request.dataset is None else await catalogue.get(tenant, Dataset, request.dataset)
    )
    header = _header(request, dataset)
    if model.error:
        code = model.error.code if model.error.status < 500 else "unreadable_model"
        raise InputError(code, f"The model {model.id} cannot be used. {model.error.detail}")
    if model.info:
        METHODS[request.method].check(
            request.params, model.info, header, parts.settings.work_limits
        )
    record = request.model_dump(mode="json") | {
        "model": model.id,
        "dataset": dataset and dataset.id,
    }
    queue, ttl = _queue(request, header), parts.settings.result_ttl_seconds
    job = await catalogue.add_job(tenant, record, queue, ttl, idempotency_key, fingerprint)
    await to_thread.run_sync(parts.queues.wake, queue)
    return job


def _header(request: JobRequest, dataset: Dataset | None) -> Header | None:
    if dataset:
        names = [column.name for column in dataset.columns]
        return Header.of_table(names, dataset.n_rows, request.target, request.weight)
    if request.target is not None or request.weight is not None:
        raise InputError(
            "dataset_required", "'target' and 'weight' name a dataset's columns. Add 'dataset'."
        )
    return None


def _queue(request: JobRequest, header: Header | None) -> Queue:
    cells = header.n_rows * len(header.columns) if header else 0
    return (
        "long"
        if cells > (_QUICK_REFIT_CELLS if METHODS[request.method].refits else _QUICK_CELLS)
        else "quick"
    )
