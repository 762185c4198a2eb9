"""Accepting a job: resolve its names, refuse what the records rule out, and queue it."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from anyio import to_thread

from interpret_core.data.names import Header
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.models.info import ModelInfo
from interpret_core.planning.following import Following
from interpret_core.planning.results import Role
from interpret_core.planning.rule_checks import check_rule
from interpret_core.planning.scope import DatasetRole, WorkLimits, about
from paribus.config import hosts
from paribus.gateway.context import Caller
from paribus.gateway.mlflow.addresses import require_access
from paribus.schemas.decisions import as_stored, following
from paribus.schemas.problems import Unavailable
from paribus.schemas.records import Dataset, Job, Model, Upload, UploadName
from paribus.schemas.reference import Roles, reference_roles
from paribus.schemas.requests import JobRequest
from paribus.schemas.signature import require_signed_numbers
from paribus.store.work.pools import needs_of
from paribus.store.work.queues import QUICK_MODEL_BYTES, Queue

_RELEASE = version("paribus")
# Above these sizes a job is sure to be long. A fit cannot be interrupted, hence the lower one.
_QUICK_CELLS, _QUICK_REFIT_CELLS = 2_000_000, 20_000
_INSPECTION_SECONDS = 20
_CODES_ABOUT_NAMES = (
    "ambiguous_column",
    "column_mismatch",
    "dataset_required",
    "limit_exceeded",
    "missing_column",
    "target_required",
    "unknown_column",
    "unknown_feature",
)
_CODES_ABOUT_OUTPUTS = ("invalid_params", "invalid_target", "incomparable_models")


async def submit(call: Caller, request: JobRequest, idempotency_key: str | None) -> Job:
    services, tenant = call
    records, fingerprint = services.records, request.model_dump_json(exclude_defaults=True)
    # First, because what the earlier request named may have changed or gone since.
    if idempotency_key and (job := await records.earlier_job(tenant, idempotency_key, fingerprint)):
        return job
    if request.callback_url is not None:
        hosts.callback_url(services.settings, tenant, request.callback_url)
    model = await call.get(Model, request.model)
    dataset = None if request.dataset is None else await call.get(Dataset, request.dataset)
    header = _header(request, dataset)
    _check_samples(request, header)
    models: dict[Role, Model] = {"model": model}
    for role in METHODS[request.method].given_models(vars(request).get)[1:]:
        models[role] = await call.get(Model, getattr(request, role))
    headers: dict[DatasetRole, Header] = {"dataset": header} if header else {}
    name: str | None = getattr(request, "reference", None)
    if reference := None if name is None else await call.get(Dataset, name):
        with about("reference"):
            headers["reference"] = reference_header(reference, _roles(request))
            require_signed_numbers(model.signature, reference.columns)
    is_subscribed = "paribus.subscription" in request.labels
    follows = following(model, request.params, request.decision, is_subscribed=is_subscribed)
    _check(request, follows, models, headers, services.settings.work_limits)
    for one in models.values():
        require_permitted(call, one)
        require_signed_numbers(one.signature, dataset.columns if dataset else ())
    against = models.get("against")
    record = request.model_dump(mode="json") | {
        "model": model.id,
        "against": against and against.id,
        "dataset": dataset and dataset.id,
        "reference": reference and reference.id,
    }
    record |= as_stored(follows)
    record["names"] = _names({**models, "dataset": dataset, "reference": reference})
    if request.write_back:
        record["destination"] = _destination(call, model, against)
    queue, ttl = _queue(request, headers.values()), services.settings.result_ttl_seconds
    # A server's pace is another machine's, and loading a model cannot be interrupted.
    if any(one.endpoint or one.size > QUICK_MODEL_BYTES for one in models.values()):
        queue = "long"
    needs = needs_of(*models.values())
    job = await records.add_job(tenant, record, queue, ttl, idempotency_key, fingerprint, needs)
    await to_thread.run_sync(services.queues.wake, queue)
    return job


def require_usable(model: Model) -> None:
    if model.error:
        code = model.error.code if model.error.status < 500 else "unreadable_model"
        raise InputError(code, f"The model {model.id} cannot be used. {model.error.detail}")


async def inspected(call: Caller, model: Model) -> ModelInfo:
    """Give the model's facts, after a short wait if a worker has yet to record them."""
    if model.is_pending:
        model = await call.get(Model, model.id, f"wait={_INSPECTION_SECONDS}")
    require_usable(model)
    if model.info is None:
        why = f" {model.waiting.detail}" if model.waiting else ""
        raise Unavailable(f"No worker has inspected {model.id} yet.{why} Try again shortly.")
    return model.info


def require_permitted(call: Caller, model: Model) -> None:
    """The operator may have withdrawn, since the model was registered, what it needs to run."""
    settings = call.services.settings
    if model.endpoint:
        hosts.endpoint_url(settings, call.tenant, model.endpoint.url)
    elif model.execution != "native" and not settings.allows_pickles(call.tenant):
        raise InputError(
            "pickled_model",
            f"The model {model.id} is opened in a sandbox, which only the tenants in the "
            "operator's PARIBUS_PICKLE_TENANTS may use. Ask the operator, or upload it in a safe "
            "format.",
        )


def reference_header(reference: Dataset, roles: Roles) -> Header:
    names = [column.name for column in reference.columns]
    return Header.of_table(names, reference.n_rows, *reference_roles(names, roles))


def _names(uploads: Mapping[Any, Upload | None]) -> dict[str, Any]:
    found = {role: upload and UploadName.of(upload) for role, upload in uploads.items()}
    return {role: name.model_dump() for role, name in found.items() if name}


def _check(
    request: JobRequest,
    follows: Following,
    models: Mapping[Role, Model],
    headers: Mapping[DatasetRole, Header],
    limits: WorkLimits,
) -> None:
    for one in models.values():
        require_usable(one)
    infos = {role: one.info for role, one in models.items() if one.info}
    try:
        if len(infos) == len(models):
            plan, header = METHODS[request.method], headers.get("dataset")
            params, _ = follows.apply(plan, request.params, infos["model"], header)
            plan.check(params, infos, headers, limits)
        else:
            check_rule(follows.rule, None)
    except InputError as error:
        # The worker judges again, by what it finds in the file today.
        if error.code in _CODES_ABOUT_NAMES or not any(map(_is_outdated, models.values())):
            # Only rows show how many numbers a server gives, or that it gives only labels.
            is_served = any(one.endpoint for one in models.values())
            if not (is_served and error.code in _CODES_ABOUT_OUTPUTS):
                raise


def _is_outdated(model: Model) -> bool:
    """Whether another release described it, which may have found other scales or losses in it."""
    return model.inspected_by != _RELEASE


def _check_samples(request: JobRequest, header: Header | None) -> None:
    for sample in request.prediction_samples:
        if header is None or max(sample.rows) >= header.n_rows:
            cause = "has rows that the dataset lacks"
        elif sample.model not in METHODS[request.method].given_models(vars(request).get):
            cause = "is of 'against', and the job names no such model"
        elif sample.with_offset and request.offset is None:
            cause = "includes an offset, and the job names none"
        else:
            continue
        raise InputError("invalid_request", f"One of 'prediction_samples' {cause}. Mend it.")


def _destination(call: Caller, model: Model, against: Model | None) -> dict[str, Any]:
    """Kept with the job, since its models may be deleted as soon as it ends."""
    if model.source is None:
        raise InputError(
            "invalid_request",
            "write_back needs a model from MLflow, and this one was uploaded. Import it by uri.",
        )
    require_access(call.services.settings, call.tenant, model.source.registered_model)
    rival = against.source if against else None
    return model.source.model_dump(include={"registered_model", "version", "run_id"}) | {
        "against": rival.pinned_uri if rival else against and against.id
    }


def _roles(request: JobRequest) -> Roles:
    return request.target, request.weight, request.offset, request.predictions


def _header(request: JobRequest, dataset: Dataset | None) -> Header | None:
    roles = _roles(request)
    if dataset:
        names = [column.name for column in dataset.columns]
        return Header.of_table(names, dataset.n_rows, *roles)
    if any(role is not None for role in roles):
        raise InputError(
            "dataset_required",
            "'target', 'weight', 'offset' and 'predictions' name a dataset's columns. "
            "Add 'dataset'.",
        )
    return None


def _queue(request: JobRequest, headers: Iterable[Header]) -> Queue:
    cells = sum(header.n_rows * len(header.columns) for header in headers)
    refits = METHODS[request.method].refits or getattr(request.params, "include", None)
    return "long" if cells > (_QUICK_REFIT_CELLS if refits else _QUICK_CELLS) else "quick"
