"""Drawing in another process, since it holds the interpreter's lock for seconds.

What has been drawn is kept with its job.
"""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Literal, TypeAlias

from anyio import BrokenWorkerProcess
from redis import RedisError
from starlette.requests import ClientDisconnect

from interpret_core import Result
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.gateway.limiters import Limiter
from paribus.gateway.processes import call_in_process
from paribus.schemas.records import Job
from paribus.schemas.tidy_csv import as_csv
from paribus.store.blobs import BlobsRefused
from paribus.store.results.packing import Packed, pack, unpack, unpacked_chunks
from paribus.store.results.reader import ResultReader, require_result

log = logging.getLogger(__name__)

Table: TypeAlias = Literal["importances", "distributions"]
# The main CSV is made here only for a large result that was stored without its table.
Format: TypeAlias = Literal["html", "svg", "png", "csv"] | Table

_MOST_SECONDS = 120
_ROLES = ("model", "against", "dataset", "reference")
_RELEASE = version("paribus")


class Renderer:
    def __init__(self, results: ResultReader) -> None:
        self._results, self._limiter = results, Limiter(1)

    async def chunks(
        self,
        tenant: str,
        job: Job,
        format: Format,
        is_abandoned: Callable[[], Awaitable[bool]] | None = None,
    ) -> Iterator[bytes]:
        require_result(job)
        name = f"{format} {_RELEASE}"  # another release may draw better
        if kept := await self._kept(tenant, job, name):
            return kept
        async with self._limiter.admit(tenant):
            if is_abandoned and await is_abandoned():
                raise ClientDisconnect
            if kept := await self._kept(tenant, job, name):
                return kept
            async with self._results.packed(tenant, job) as result:
                drawn = await _in_process(format, job, result)
            try:
                await self._results.keep(tenant, job, name, drawn)
            except (OSError, RedisError, BlobsRefused) as error:
                log.warning("What was drawn could not be kept: %s", type(error).__name__)
            return unpacked_chunks(drawn)

    async def _kept(self, tenant: str, job: Job, name: str) -> Iterator[bytes] | None:
        with suppress(InputError, OSError):  # it can be drawn again
            async with self._results.file(tenant, job, name) as file:
                return None if file is None else unpacked_chunks(file)
        return None


async def _in_process(format: Format, job: Job, result: Packed) -> bytes:
    request = (format, job.method, result, _origin(job))
    try:
        return bytes(await call_in_process(_MOST_SECONDS, f"{__name__}:_draw", *request))
    except (BrokenWorkerProcess, OSError) as error:  # a timeout too
        log.error("The process that draws has failed: %r", error)
        raise InputError(
            "internal_error",
            "The result could not be drawn; the gateway's log has the cause. Its numbers can "
            "still be downloaded.",
        ) from error


def _origin(job: Job) -> dict[str, str]:
    facts = {
        "Job": job.id,
        "Finished": job.finished_at and f"{job.finished_at:%Y-%m-%d %H:%M} UTC",
        **{role.capitalize(): _name(job, role) for role in _ROLES},
        "Target": ", ".join(job.target) if isinstance(job.target, list) else job.target,
        "Weight": job.weight,
    }
    return {name: value for name, value in facts.items() if value}


def _name(job: Job, role: str) -> str | None:
    named = job.names.get(role)
    return f"{named.name} v{named.version}" if named else getattr(job, role)


def _draw(format: Format, method: str, packed: Packed, origin: Mapping[str, str]) -> bytes:
    result: Result = METHODS[method].result_type.model_validate_json(unpack(packed))
    match format:
        case "html":
            return pack(result.to_html(origin).encode())
        case "svg":
            return pack(result.plot().to_svg().encode())
        case "png":
            return pack(result.plot().to_png())
        case "csv":
            return pack(as_csv(result).encode())
        case table:
            return pack(as_csv(result, table).encode())
