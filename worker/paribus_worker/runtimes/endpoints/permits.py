"""The bound on requests to one server, which all workers share."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from paribus.store.work.endpoints import EndpointStore

_POLL_SECONDS = 0.02


class Permits:
    """Each request needs a permit, which is leased so that a dead process does not keep it."""

    def __init__(self, store: EndpointStore, address: str, checkpoint: Callable[[], None]) -> None:
        self._store, self._address, self._checkpoint = store, address, checkpoint
        self._holder = secrets.token_hex(8)

    @contextmanager
    def taken(self) -> Iterator[None]:
        self._checkpoint()
        while not self.renew():
            time.sleep(_POLL_SECONDS)
            self._checkpoint()
        try:
            yield
        finally:
            with suppress(RedisError):
                self._store.return_permit(self._address, self._holder)

    def renew(self) -> bool:
        try:
            return self._store.take_permit(self._address, self._holder)
        except RedisError:
            return False
