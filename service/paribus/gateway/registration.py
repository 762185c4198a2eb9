"""Recording a model, whose file was uploaded or is fetched from MLflow, or which is served."""

from pathlib import Path

from anyio import to_thread

from interpret_core.models.files import detect_model_format
from interpret_core.models.info import ModelOptions
from paribus.config import hosts
from paribus.gateway.context import Caller
from paribus.gateway.mlflow.addresses import parse_uri, require_access
from paribus.schemas.records import Model, ModelSource
from paribus.schemas.requests import EndpointRequest
from paribus.store.blobs import require_room
from paribus.store.records import KeyedRequest


async def register_model(
    call: Caller,
    file: Path,
    name: str | None,
    labels: dict[str, str],
    source: ModelSource | None,
    options: ModelOptions | None = None,
    *,
    request: KeyedRequest | None = None,
    keep_seconds: float | None = None,
) -> Model:
    """A version that was imported with the same name, labels and options keeps its one record."""
    facts = {
        "format": await to_thread.run_sync(detect_model_format, file),
        "labels": labels,
        "source": source and source.model_dump(),
        "options": options.model_dump() if options else {},
    }
    model = await call.services.uploads.add(
        call.tenant,
        Model,
        name,
        file,
        file,
        facts,
        "quick",
        request=request,
        origin=source and facts | {"source": source.model_dump() | {"uri": source.pinned_uri}},
        keep_seconds=keep_seconds,
    )
    await to_thread.run_sync(call.services.queues.wake, "quick")
    return model


async def register_endpoint(
    call: Caller,
    asked: EndpointRequest,
    labels: dict[str, str],
    file: Path,
    request: KeyedRequest | None,
) -> Model:
    """Its description is written to `file`, and stored in place of a model."""
    services = call.services
    hosts.endpoint_url(services.settings, call.tenant, asked.endpoint.url)
    description = asked.model_dump_json(exclude={"name", "labels"})
    await to_thread.run_sync(file.write_bytes, description.encode())
    facts = {
        "format": asked.endpoint.protocol,
        "labels": labels | asked.labels,
        "endpoint": asked.endpoint.model_dump(),
        "options": asked.model_dump(include=set(ModelOptions.model_fields)),
        "execution": "endpoint",
    }
    model = await services.uploads.add(
        call.tenant, Model, asked.name, file, file, facts, "quick", request=request
    )
    await to_thread.run_sync(services.queues.wake, "quick")
    return model


async def fetch_model(call: Caller, uri: str, folder: Path) -> tuple[Path, ModelSource]:
    services, address = call.services, parse_uri(uri)
    require_access(services.settings, call.tenant, address.get("name"))
    require_room(folder)
    most = services.settings.max_upload_bytes
    found = await services.mlflow.ask("fetch", address=address, folder=str(folder), most=most)
    return folder / found.pop("file"), ModelSource(uri=uri, **found)
