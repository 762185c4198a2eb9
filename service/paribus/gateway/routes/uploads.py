"""What the routes of models and datasets share."""

from pathlib import Path
from typing import Any, TypeVar

from anyio import to_thread

from paribus.gateway.bodies import sha256_of
from paribus.gateway.context import Call
from paribus.gateway.errors import problem_replies
from paribus.store.queues import Queue
from paribus.store.records import Upload

U = TypeVar("U", bound=Upload)

UPLOAD_PROBLEMS = problem_replies(
    _413="The file is too large, or the tenant's quota is used up.", _507="The storage is full."
)
NOT_FOUND = problem_replies(_404="There is none by that id or name.")
DELETE_PROBLEMS = NOT_FOUND | problem_replies(_409="An unfinished job needs it.")


async def register(
    call: Call,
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
