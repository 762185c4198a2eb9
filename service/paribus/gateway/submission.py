"""Accepting a job: resolve its names, refuse what the records rule out, and queue it."""

from typing import cast

from anyio import to_thread

from interpret_core.errors import InputError
from interpret_core.inputs.names import Header
from interpret_core.methods import METHODS
from interpret_core.methods.compare import Compare
from interpret_core.methods.compare_result import CompareParams
from interpret_core.scope import WorkLimits
from paribus.gateway.context import Call
from paribus.gateway.schemas import JobRequest, PairRequest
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
    against = None
    if isinstance(request, PairRequest):
        against = await catalogue.get(tenant, Model, request.against)
    _check(request, model, against, header, parts.settings.work_limits)
    record = request.model_dump(mode="json") | {
        "model": model.id,
        "against": against and against.id,
        "dataset": dataset and dataset.id,
    }
    queue, ttl = _queue(request, header), parts.settings.result_ttl_seconds
    job = await catalogue.add_job(tenant, record, queue, ttl, idempotency_key, fingerprint)
    await to_thread.run_sync(parts.queues.wake, queue)
    return job


def _check(
    request: JobRequest,
    model: Model,
    against: Model | None,
    header: Header | None,
    limits: WorkLimits,
) -> None:
    for one in (model, against):
        if one and one.error:
            code = one.error.code if one.error.status < 500 else "unreadable_model"
            raise InputError(code, f"The model {one.id} cannot be used. {one.error.detail}")
    if model.info and against is None:
        METHODS[request.method].check(request.params, model.info, header, limits)
    elif model.info and against and against.info:
        params = cast(CompareParams, request.params)
        Compare.check_pair(params, model.info, against.info, header, limits)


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
    refits = METHODS[request.method].refits or getattr(request.params, "include", None)
    return "long" if cells > (_QUICK_REFIT_CELLS if refits else _QUICK_CELLS) else "quick"
