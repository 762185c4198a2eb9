"""The upkeep of the store, which every worker's main process does each second."""

import logging
from contextlib import suppress

from redis import RedisError, ResponseError

from paribus.store.scripts import refusal
from paribus.store.upgrades import upgrade_store
from paribus_worker.context import Context

log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, context: Context) -> None:
        self._context = context

    def show_life(self) -> None:
        """Touch the liveness probe's file, also while Redis is away: a restart would not help."""
        with suppress(OSError):
            (self._context.settings.data_dir / "worker-alive").touch()

    def sweep(self) -> None:
        self.show_life()
        try:
            self._sweep_store()
            self._context.wake_pools()  # Work may have come back, or its message been lost.
        except RedisError as error:
            log.warning("The sweep failed: %s", error)
            return
        with suppress(OSError):
            self._context.blobs.clear_abandoned()

    def _sweep_store(self) -> None:
        try:
            self._context.jobs.sweep()
        except ResponseError as error:
            # Redis was away at the start, or has since been restored from an earlier release.
            if refusal(error) != "upgrade_pending":
                raise
            upgrade_store(self._context.redis)

    def sign_off(self) -> None:
        with suppress(RedisError):
            self._context.jobs.sign_off()
