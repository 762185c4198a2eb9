"""What workers share about model servers: permits to ask one, and each job's notes on them."""

from typing import Any

from redis import Redis

from paribus.config.settings import Settings
from paribus.store.scripts import Scripts, key
from paribus.store.work.jobs import Assignment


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

    def is_stalled(self, assignment: Assignment) -> bool:
        """Tell whether the job was postponed and has not advanced since."""
        return bool(self._redis.hexists(key("item", assignment.id), "stalled"))
