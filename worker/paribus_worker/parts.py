"""What a worker's processes work with. It is made before they fork, and connects after."""

import ctypes
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import RawValue
from typing import Any, Self

from redis import Redis

from paribus.store.blobs import Blobs
from paribus.store.ledger import Ledger
from paribus.store.queues import Queues
from paribus.store.scripts import CONNECTION_OPTIONS
from paribus.store.settings import Settings
from paribus_worker.loading import Loader


@dataclass(frozen=True)
class Parts:
    settings: Settings
    quick_only: bool
    ledger: Ledger
    queues: Queues
    blobs: Blobs
    loader: Loader
    # Shared memory, by which the main process tells its children to hand their work back.
    stopping: Any = field(default_factory=lambda: RawValue(ctypes.c_bool, False))

    @classmethod
    def of(cls, settings: Settings, quick_only: bool) -> Self:
        assert settings.redis_url
        ledger = Ledger(Redis.from_url(settings.redis_url, **CONNECTION_OPTIONS), settings)
        blobs = Blobs(settings.data_dir)
        return cls(
            settings, quick_only, ledger, Queues(settings.redis_url), blobs, Loader(blobs, settings)
        )
