"""What workers share about model servers: permits to ask one, and each job's notes on them."""

import hashlib
from contextlib import suppress
from datetime import timedelta
from typing import Any

from redis import OutOfMemoryError, Redis

from paribus.config.settings import Settings
from paribus.store.scripts import Scripts, key
from paribus.store.work.jobs import Assignment

_REMEMBERED = timedelta(days=90)


class EndpointStore:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self._redis: Any = redis
        self._run = Scripts(redis, "endpoints")
        self._lease = int(settings.lease_seconds * 1000)
        self._most = settings.endpoint_concurrency

    def take_permit(self, address: str, holder: str) -> bool:
        permit = {"address": address, "holder": holder}
        return bool(self._run("take_permit", **permit, most=self._most, lease=self._lease))

    def return_permit(self, address: str, holder: str) -> None:
        self._redis.zrem(key("permits", address), holder)

    def note(self, assignment: Assignment, name: str) -> str | None:
        text: str | None = self._redis.hget(key("notes", assignment.id), name)
        return text

    def add_note(self, assignment: Assignment, name: str, text: str) -> str:
        """Add a note, and return the first that has this name. Notes go when their job ends."""
        return str(self._run("note", text, **vars(assignment), name=name))

    def stalled_seconds(self, assignment: Assignment) -> float | None:
        """Return how long ago the job was first postponed, if it has not advanced since."""
        since = self._redis.hget(key("item", assignment.id), "stalled")
        return None if since is None else float(self._redis.time()[0] - int(since) / 1000)

    def note_answer(self, tenant: str, url: str) -> None:
        with suppress(OutOfMemoryError):  # A job that was accepted goes on in a full Redis.
            self._redis.set(_answered(tenant, url), 1, ex=_REMEMBERED)

    def has_answered(self, tenant: str, url: str) -> bool:
        return bool(self._redis.exists(_answered(tenant, url)))


def _answered(tenant: str, url: str) -> str:
    return key("answered", tenant, hashlib.sha256(url.encode()).hexdigest())
