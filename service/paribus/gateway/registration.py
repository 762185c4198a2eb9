"""Recording a model or a table: one that was uploaded, is fetched from MLflow, or is served."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from anyio import to_thread

from interpret_core.errors import InputError
from interpret_core.limits import Limits
from interpret_core.models.info import ModelOptions
from interpret_core.tables import ReadOptions, read_table
from paribus.config import hosts
from paribus.gateway.admission import admit, require_runtime
from paribus.gateway.context import Caller
from paribus.gateway.mlflow.addresses import parse_uri, require_access
from paribus.schemas.mlflow.folders import pack
from paribus.schemas.records import Model, ModelSource
from paribus.schemas.requests import EndpointRequest
from paribus.store.records import KeyedRequest
from paribus.store.room import SparingFile, nearly_full, require_room
from paribus.store.work.queues import QUICK_MODEL_BYTES, Queue

_SMALL_FILE_BYTES, _SMALL_BYTES = 2 * 2**20, 16 * 2**20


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
    temporary: bool = False,
) -> Model:
    """A version that was imported with the same name, labels and options keeps its one record."""
    settings, runtime = call.services.settings, options.runtime if options else None
    found = await to_thread.run_sync(admit, file, runtime, call.tenant, settings)
    if runtime:
        require_runtime(runtime, await call.services.records.pools(), settings)
    facts = found | {
        "labels": labels,
        "source": source and source.model_dump(),
        "options": options.model_dump() if options else {},
    }
    is_large = (await to_thread.run_sync(file.stat)).st_size > QUICK_MODEL_BYTES
    queue: Queue = "long" if is_large else "quick"
    model = await call.services.uploads.add(
        call.tenant,
        Model,
        name,
        file,
        file,
        facts,
        queue,
        request=request,
        origin=source and facts | {"source": source.model_dump() | {"uri": source.pinned_uri}},
        keep_seconds=keep_seconds,
        temporary=temporary,
    )
    await to_thread.run_sync(call.services.queues.wake, queue)
    return model


async def register_endpoint(
    call: Caller,
    asked: EndpointRequest,
    labels: dict[str, str],
    file: Path,
    request: KeyedRequest | None,
    temporary: bool,
) -> Model:
    """The server's description is written to `file`, and stored in place of a model."""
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
        call.tenant,
        Model,
        asked.name,
        file,
        file,
        facts,
        "quick",
        request=request,
        temporary=temporary,
    )
    await to_thread.run_sync(services.queues.wake, "quick")
    return model


async def fetch_model(call: Caller, uri: str, folder: Path) -> tuple[Path, ModelSource]:
    services, address = call.services, parse_uri(uri)
    require_access(services.settings, call.tenant, address.name)
    # A folder is on the disk twice while it is packed.
    most = min(services.settings.max_upload_bytes, require_room(folder) // 2)
    try:
        found = await services.mlflow.download(
            address,
            folder,
            most,
            may_run=services.settings.allows_pickles(call.tenant),
            builds=services.settings.build_runtimes,
        )
    except InputError as error:
        if error.code == "too_large" and most < services.settings.max_upload_bytes:
            raise nearly_full() from None
        raise
    if await to_thread.run_sync((file := found.file).is_dir):
        await to_thread.run_sync(pack, found.file, file := folder / "artifacts.zip")
    source = vars(found) | {"uri": uri, "registered_model": address.name}
    return file, ModelSource.model_validate(source)


async def convert_table(
    call: Caller, uploaded: Path, stored: Path, options: ReadOptions
) -> dict[str, Any]:
    """A small table does not wait for large ones. A small file may turn out to hold a large one."""
    limiters, limits = call.services.limiters, call.services.settings.file_limits
    convert = partial(_convert, uploaded, stored, options)
    if (await to_thread.run_sync(uploaded.stat)).st_size <= _SMALL_FILE_BYTES:
        tight = replace(limits, max_unpacked_bytes=min(limits.max_unpacked_bytes, _SMALL_BYTES))
        try:
            return await limiters.small_tables.run(call.tenant, convert, tight)
        except InputError as error:
            if error.code != "limit_exceeded":
                raise
    return await limiters.large_tables.run(call.tenant, convert, limits)


def _convert(uploaded: Path, stored: Path, options: ReadOptions, limits: Limits) -> dict[str, Any]:
    table = read_table(uploaded, options, limits)
    with SparingFile(stored) as file:
        table.save(file)
    return {
        "n_rows": table.n_rows,
        "columns": [column.model_dump() for column in table.columns],
        "reading": table.reading.model_dump(),
    }
