"""Deleting the blobs that nothing holds. The gateways do it, so that workers need only read."""

import asyncio
import logging
from contextlib import suppress

from anyio import to_thread
from redis import RedisError

from paribus.store.blobs import Blobs
from paribus.store.uploads import Catalogue

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0
_PAUSE_AFTER_FAILURE_SECONDS = 10.0


async def collect_blobs(catalogue: Catalogue, blobs: Blobs) -> None:
    while True:
        await asyncio.sleep(_INTERVAL_SECONDS)
        try:
            with suppress(RedisError):  # requests and probes report that
                for blob in await catalogue.unheld_blobs():
                    await to_thread.run_sync(blobs.delete, blob)
                    await catalogue.forget_blob(blob)
            await to_thread.run_sync(blobs.clear_abandoned)
        except OSError as error:
            log.warning("Could not delete a blob: %s", error)
            await asyncio.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
