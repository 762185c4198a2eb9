"""How the main process's chores fit into Celery's loop."""

import logging
import time
from typing import Any

from celery.bootsteps import StartStopStep
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from paribus.store.checks import connection_fault
from paribus_worker.overseer import Overseer
from paribus_worker.sweeper import Sweeper

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 1.0
_WATCH_SECONDS = 0.25
_RECONNECT_SECONDS = 0.5


def chores_step(sweeper: Sweeper, overseer: Overseer) -> type:
    """On Celery's timer, not a thread: this process forks, and a fork copies a thread's locks."""

    class Chores(StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)
        _timers: tuple[Any, ...] = ()

        def start(self, consumer: Any) -> None:
            # The sweeper replaces messages, so a closing channel need put none back.
            consumer.task_consumer.channel.do_restore = False
            self._timers = (
                consumer.timer.call_repeatedly(_SWEEP_SECONDS, sweeper.sweep),
                consumer.timer.call_repeatedly(
                    _WATCH_SECONDS, lambda: overseer.watch(consumer.pool.info["processes"])
                ),
            )
            sweeper.sweep()

        def stop(self, consumer: Any) -> None:
            for timer in self._timers:
                timer.cancel()

    return Chores


def draining_step(overseer: Overseer) -> type:
    """Stops before the pool does, which would wait for every task however long it takes."""

    class Draining(StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Pool",)

        def stop(self, worker: Any) -> None:
            overseer.drain()

    return Draining


def prompt_consumer(redis_url: str) -> type:
    """Celery's own pauses between attempts to connect grow to half a minute."""

    class PromptConsumer(Consumer):  # type: ignore[misc]
        def ensure_connected(self, conn: Any) -> Any:
            if fault := connection_fault(redis_url):
                log.warning("Waiting for Redis: %s", fault)
            while fault:
                maybe_shutdown()
                time.sleep(_RECONNECT_SECONDS)
                fault = connection_fault(redis_url)
            return super().ensure_connected(conn)

    return PromptConsumer
