"""What keeps the store true, done by every worker's main process each second."""

import logging
from contextlib import suppress

from redis import RedisError

from paribus_worker.context import Context

log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, context: Context) -> None:
        self._context = context

    def show_life(self) -> None:
        """For a liveness probe. A restart would not mend an outage of Redis, so that counts too."""
        with suppress(OSError):
            (self._context.settings.data_dir / "worker-alive").touch()

    def sweep(self) -> None:
        self.show_life()
        try:
            self._context.jobs.sweep()
            self._context.wake_pools()  # for work that came back, or whose message was lost
        except RedisError as error:
            log.warning("The sweep failed: %s", error)
            return
        with suppress(OSError):
            self._context.blobs.clear_abandoned()

    def sign_off(self) -> None:
        with suppress(RedisError):
            self._context.jobs.sign_off()
