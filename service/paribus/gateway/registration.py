"""Recording a model or a dataset whose file has arrived."""

from pathlib import Path
from typing import Any, TypeVar

from anyio import to_thread

from interpret_core.models.files import detect_model_format
from interpret_core.models.info import ModelOptions
from paribus.gateway.context import Caller
from paribus.schemas.records import Model, ModelSource, Upload
from paribus.store.blobs import sha256_of
from paribus.store.queues import Queue

U = TypeVar("U", bound=Upload)


async def register_model(
    call: Caller,
    file: Path,
    name: str | None,
    labels: dict[str, str],
    source: ModelSource | None,
    options: ModelOptions | None = None,
) -> Model:
    facts = {
        "format": await to_thread.run_sync(detect_model_format, file),
        "labels": labels,
        "source": source and source.model_dump(),
        "options": options.model_dump() if options else {},
    }
    model = await register(call, Model, name, file, file, facts, queue="quick")
    await to_thread.run_sync(call.parts.queues.wake, "quick")
    return model


async def register(
    call: Caller,
    kind: type[U],
    name: str | None,
    uploaded: Path,
    stored: Path,
    facts: dict[str, Any],
    queue: Queue | None = None,
) -> U:
    """Keep `stored`, then record it. In that order, no record ever lacks its bytes."""
    parts, tenant = call
    sha256 = await to_thread.run_sync(sha256_of, uploaded)
    sizes = await to_thread.run_sync(lambda: [file.stat().st_size for file in (uploaded, stored)])
    record, size = facts | {"sha256": sha256, "size": sizes[0]}, max(sizes)
    content = sha256 if stored == uploaded else await to_thread.run_sync(sha256_of, stored)
    record_id = kind.new_id()
    blob = await parts.catalogue.reserve_blob(tenant, record_id, content, size)
    await to_thread.run_sync(parts.blobs.put, blob, stored)
    return await parts.catalogue.add_upload(
        tenant, kind, record_id, name, blob, size, record, queue
    )
