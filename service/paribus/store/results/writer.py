"""The workers' side: storing the files of a job at which they work."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from redis import Redis

from interpret_core.errors import InputError
from paribus.store.blobs import Blobs
from paribus.store.results.packing import RESERVATION_MS, blob_fields, new_blob
from paribus.store.room import SparingFile
from paribus.store.scripts import Scripts, key
from paribus.store.work.jobs import Assignment

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


class ResultWriter:
    def __init__(self, redis: Redis, blobs: Blobs) -> None:
        self._redis: Any = redis
        self._run = Scripts(redis, "files")
        self._blobs = blobs

    @contextmanager
    def new_file(self, tenant: str, assignment: Assignment, name: str) -> Iterator[BinaryIO]:
        """Yields a file to write to. The job then has the file, unless the assignment is void."""
        try:
            with self._blobs.scratch(for_results=True) as folder:
                with SparingFile(file := folder / "file") as opened:
                    yield opened
                blob = new_blob(tenant, file) | {"id": assignment.id}
                self._run("reserve", **blob, hold=RESERVATION_MS)
                self._blobs.put(blob["blob"], file)
                self._run("add", **blob, name=name, attempt=assignment.attempt)
        except OSError as error:
            if error.errno not in _READ_ONLY:
                raise
            raise InputError(
                "storage_refused",
                "The worker may not write the result. The operator must let workers write under "
                "blobs/results in PARIBUS_DATA_DIR.",
            ) from None

    @contextmanager
    def file(self, tenant: str, job_id: str, name: str) -> Iterator[Path | None]:
        if (entry := self._redis.hget(key("files", job_id), name)) is None:
            yield None
            return
        with self._blobs.checked(blob_fields(tenant, job_id, entry)) as file:
            yield file
