"""`Prefer: wait`: holding a reply until work ends."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar
from weakref import WeakValueDictionary

from fastapi import Header
from redis import RedisError
from redis.asyncio import Redis

from paribus.schemas.records import Record
from paribus.store.scripts import key

R = TypeVar("R", bound=Record)

Prefer = Annotated[
    str | None,
    Header(
        description="`wait=N` holds the reply until the work ends, or for at most N seconds.",
        examples=["wait=30"],
    ),
]

_WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)
# A notification is lost while the subscription reconnects, so waiters also look for themselves.
_LOOK_AGAIN_SECONDS = 1.0


class Endings:
    """Hears of work that ends, on one Redis channel that serves every waiting request."""

    def __init__(self, redis: Redis, max_wait_seconds: float) -> None:
        self._redis: Any = redis
        self._max_wait_seconds = max_wait_seconds
        self._events: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._is_closing = False

    def release_all(self) -> None:
        """End every wait at shutdown, so that clients get a reply and no broken connection."""
        self._is_closing = True
        for event in list(self._events.values()):
            event.set()

    async def listen(self) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(key("ended"))
                    while True:
                        message = await channel.get_message(timeout=_LOOK_AGAIN_SECONDS)
                        if message and (event := self._events.pop(message["data"], None)):
                            event.set()
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)

    async def wait(self, prefer: str, record_id: str, read: Callable[[str], Awaitable[R]]) -> R:
        asked = _WAIT.search(prefer)
        deadline = time.monotonic() + min(float(asked[1]) if asked else 0, self._max_wait_seconds)
        while True:
            ended = self._events.setdefault(record_id, asyncio.Event())
            record = await read(record_id)
            left = deadline - time.monotonic()
            if not record.is_pending or left <= 0 or self._is_closing:
                return record
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), min(left, _LOOK_AGAIN_SECONDS))
