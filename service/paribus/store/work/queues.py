"""Waking workers, through Celery.

The queues of waiting work are in the store. A message only says that there is work, so a lost or
repeated one loses and repeats nothing. Gateways send theirs to any worker. One that gets a message
for work that it cannot serve wakes a pool that can.
"""

import logging
import os
from typing import Literal, TypeAlias
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from paribus.config.redis_url import RedisUrl, tls_options
from paribus.store.connection import TIMEOUTS, sentinel_options

log = logging.getLogger(__name__)

# Every worker serves "quick", and some serve nothing else, so short work never waits for long.
Queue: TypeAlias = Literal["quick", "long"]
QUEUES: tuple[Queue, ...] = ("quick", "long")

TAKE_WORK = "paribus.take_work"
# A larger model takes so long to load that it would hold up a worker for quick work.
QUICK_MODEL_BYTES = 32 * 2**20
POOL_PREFIX = "paribus.pool."
# Celery would let these outrank its configuration.
_OVERRIDES = [f"CELERY_BROKER{use}_URL" for use in ("", "_READ", "_WRITE")]
_OVERRIDES += ["CELERY_RESULT_BACKEND", "CELERY_CONFIG_MODULE"]


def broker_queue(queue: Queue) -> str:
    return f"paribus.{queue}"


class Queues:
    def __init__(self, redis_url: str) -> None:
        for name in _OVERRIDES:
            if os.environ.pop(name, None):
                log.warning("%s is ignored. Paribus uses PARIBUS_REDIS_URL alone.", name)
        address = RedisUrl.parse(redis_url)
        self.celery = Celery("paribus", set_as_current=False)
        self.celery.conf.update(
            broker_url=_broker_url(address),
            broker_use_ssl=tls_options(address.options) if address.uses_tls else None,
            broker_transport_options={
                **TIMEOUTS,
                "master_name": address.service,
                "sentinel_kwargs": sentinel_options(address),
                # A worker notices a silent connection after this many seconds.
                "health_check_interval": 3,
                "max_retries": 0,
                # The sweeper replaces a lost message, so the broker need keep no copy.
                "ack_emulation": False,
            },
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,  # A full Redis must not end the worker.
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_publish_retry=False,
            # With late acknowledgement, a busy process reserves no message that another could take.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            control_exchange="paribus",  # Another Celery app may share this Redis.
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            worker_lost_wait=1,
            worker_enable_prefetch_count_reduction=False,
            worker_pool_start_method="fork",
        )

    def wake(self, queue: Queue) -> bool:
        return self._send(broker_queue(queue), queue)

    def wake_pool(self, name: str) -> bool:
        return self._send(POOL_PREFIX + name, "quick")

    def _send(self, destination: str, queue: Queue) -> bool:
        with self.celery.producer_or_acquire() as producer:
            try:
                self.celery.send_task(
                    TAKE_WORK, [queue], queue=destination, ignore_result=True, producer=producer
                )
            except (OperationalError, RedisError, OSError) as error:
                cause = type(error).__name__
                log.warning("Could not wake a worker, which the sweeper will do: %s", cause)
                producer.__connection__.collect()  # It may lead to a former primary.
                return False
        return True


def _broker_url(address: RedisUrl) -> str:
    """Spell the address for kombu, which has its own forms and fails on redis-py's options."""
    options, database = address.options, address.options.get("db", 0)
    name, password = (quote(options.get(part, ""), safe="") for part in ("username", "password"))
    user = f"{name}:{password}@" if name or password else ""
    if "path" in options:
        return f"redis+socket://{user}{quote(options['path'])}?virtual_host={database}"
    places = address.sentinels or [(options.get("host", "localhost"), options.get("port", 6379))]
    scheme = "sentinel" if address.sentinels else "redis"
    hosts = [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in places]
    return ";".join(f"{scheme}://{user}{host}/{database}" for host in hosts)
