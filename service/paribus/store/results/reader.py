"""The gateway's side: reading a job's result and files, and keeping what it draws of them."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from anyio import CancelScope, to_thread
from redis.asyncio import Redis
from redis.client import NEVER_DECODE

from interpret_core.errors import InputError
from paribus.schemas.records import Job
from paribus.store.blobs import Blobs
from paribus.store.results.packing import (
    CHUNK_BYTES,
    RESERVATION_MS,
    RESULT,
    Packed,
    blob_fields,
    new_blob,
)
from paribus.store.room import SparingFile, write_sparingly
from paribus.store.scripts import Scripts, key


class ResultReader:
    """Reads a job's result. The caller must have checked that the job is the tenant's."""

    def __init__(self, redis: Redis, blobs: Blobs) -> None:
        self._redis: Any = redis
        self._run = Scripts(redis, "files")
        self._blobs = blobs

    @asynccontextmanager
    async def packed(self, tenant: str, job: Job) -> AsyncIterator[Packed]:
        require_result(job)
        head = await self._chunk(job, 0)
        if not head:
            async with self.file(tenant, job, RESULT) as file:
                if file is None:
                    raise _gone()
                yield file
        elif len(head) < CHUNK_BYTES:
            yield head
        else:  # Stores of formats 1 and 2 may hold a large result in Redis.
            async with _entered() as stack:
                folder = await to_thread.run_sync(stack.enter_context, self._blobs.scratch())
                await self._copy(job, folder / RESULT)
                yield folder / RESULT

    @asynccontextmanager
    async def file(self, tenant: str, job: Job, name: str) -> AsyncIterator[Path | None]:
        require_result(job)
        if (entry := await self._redis.hget(key("files", job.id), name)) is None:
            yield None
            return
        checked = self._blobs.checked(blob_fields(tenant, job.id, entry))
        async with _entered() as stack:
            yield await to_thread.run_sync(stack.enter_context, checked)

    async def keep(self, tenant: str, job: Job, name: str, packed: bytes) -> None:
        with self._blobs.scratch(for_results=True) as folder:
            await to_thread.run_sync(write_sparingly, file := folder / "file", packed)
            blob = await to_thread.run_sync(new_blob, tenant, file) | {"id": job.id}
            await self._run("reserve", **blob, hold=RESERVATION_MS)
            await to_thread.run_sync(self._blobs.put, blob["blob"], file)
            await self._run("add", **blob, name=name)

    async def _chunk(self, job: Job, start: int) -> bytes:
        command = ("GETRANGE", key("result", job.id), start, start + CHUNK_BYTES - 1)
        return bytes(await self._redis.execute_command(*command, **{NEVER_DECODE: True}))

    async def _copy(self, job: Job, path: Path) -> None:
        with await to_thread.run_sync(SparingFile, path) as file:
            while chunk := await self._chunk(job, file.tell()):
                await to_thread.run_sync(file.write, chunk)
        if not await self._redis.exists(key("result", job.id)):  # so the copy may be cut short
            raise _gone()


def require_result(job: Job) -> None:
    if job.finished_at is None:
        raise InputError(
            "result_not_ready",
            f"The job is {job.status}. Ask again later, or send 'Prefer: wait=30'.",
        )
    if job.error:
        raise InputError("no_result", f"The job failed. {job.error.detail}")
    if job.status != "succeeded":
        raise _gone()


def _gone() -> InputError:
    return InputError("no_result", "The job was cancelled or deleted. Submit it again.")


@asynccontextmanager
async def _entered() -> AsyncIterator[ExitStack]:
    """The stack is closed in a thread, since deleting a large copy takes a while."""
    stack = ExitStack()
    try:
        yield stack
    finally:
        with CancelScope(shield=True):
            await to_thread.run_sync(stack.close)
