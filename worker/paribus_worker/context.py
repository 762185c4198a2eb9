"""What a worker's processes work with. It is made before they fork, and connects after."""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import RawValue
from typing import Any

from redis import Redis

from interpret_core.models.files import preload
from interpret_core.warm_up import warm_up
from paribus.config import startup
from paribus.config.settings import Settings
from paribus.schemas.waiting import RUNTIME
from paribus.store.blobs import Blobs, open_blobs
from paribus.store.connection import open_redis
from paribus.store.results.writer import ResultWriter
from paribus.store.work.endpoints import EndpointStore
from paribus.store.work.jobs import JobStore
from paribus.store.work.pools import Pool
from paribus.store.work.queues import Queue, Queues
from paribus_worker.loading import Loader
from paribus_worker.slots import Slots


@dataclass(frozen=True)
class Context:
    settings: Settings
    pool: Pool
    redis: Redis
    jobs: JobStore
    results: ResultWriter
    endpoints: EndpointStore
    queues: Queues
    blobs: Blobs
    loader: Loader
    slots: Slots
    # Through this shared memory, the main process tells its children to hand their work back.
    stopping: Any = field(default_factory=lambda: RawValue(ctypes.c_bool, False))

    @property
    def quick_only(self) -> bool:
        return not self.pool.serves(["long"])

    def wake_pools(self) -> None:
        """Wake one process of each pool that has work. That process wakes the next if need be."""
        for name in self.jobs.unwoken_pools():
            self.queues.wake_pool(name)


def prepare(settings: Settings, served: Iterable[Queue], processes: int) -> Context:
    # No real model is loaded here, since one that computed before a fork crashes or hangs after it.
    with startup.importing():
        preload()
        warm_up()
    assert settings.redis_url
    runtimes = [RUNTIME + name for name in settings.runtimes]
    pool = Pool(frozenset([*served, *settings.worker_serves, *runtimes]), processes)
    redis = open_redis(settings.redis_url)
    endpoints = EndpointStore(redis, settings)
    blobs = open_blobs(settings.data_dir, settings.blob_url)
    jobs, results = JobStore(redis, settings, pool), ResultWriter(redis, blobs)
    queues, loader = Queues(settings.redis_url), Loader(blobs, settings)
    return Context(settings, pool, redis, jobs, results, endpoints, queues, blobs, loader, Slots())
