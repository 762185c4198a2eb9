"""Waking workers, through Celery.

The queues of waiting work are in the store. A message only says that there is work, so a lost or
repeated one loses and repeats nothing. Gateways send theirs to any worker. One that gets a message
for work that it cannot serve wakes a pool that can.
"""

import logging
from typing import Literal, TypeAlias

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from paribus.store.scripts import CONNECTION_OPTIONS

log = logging.getLogger(__name__)

# Every worker serves "quick", and some serve nothing else, so short work never waits for long.
Queue: TypeAlias = Literal["quick", "long"]
QUEUES: tuple[Queue, ...] = ("quick", "long")

TAKE_WORK = "paribus.take_work"
# The first release asked for help with a message of its own.
HELP = "paribus.help"
POOL_PREFIX = "paribus.pool."


def broker_queue(queue: Queue) -> str:
    return f"paribus.{queue}"


class Queues:
    def __init__(self, redis_url: str) -> None:
        broker = redis_url.replace("unix://", "redis+socket://", 1)
        is_socket = broker != redis_url
        self.celery = Celery("paribus", set_as_current=False)
        self.celery.conf.update(
            broker_url=broker.replace("db=", "virtual_host=") if is_socket else broker,
            broker_use_ssl={"ssl_cert_reqs": "required"} if broker.startswith("rediss") else None,
            broker_transport_options={
                "socket_timeout": CONNECTION_OPTIONS["socket_timeout"],
                "socket_connect_timeout": CONNECTION_OPTIONS["socket_connect_timeout"],
                "max_retries": 0,
                # The sweeper replaces a lost message, so the broker need keep no copy.
                "ack_emulation": False,
            },
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,  # a full Redis must not end the worker
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_publish_retry=False,
            # With late acknowledgement, a busy process reserves no message that another could take.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            control_exchange="paribus",  # apart from any other Celery app on this Redis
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
        try:
            self.celery.send_task(TAKE_WORK, [queue], queue=destination, ignore_result=True)
        except (OperationalError, RedisError, OSError) as error:
            log.warning(
                "Could not wake a worker, which the sweeper will do: %s", type(error).__name__
            )
            return False
        return True
