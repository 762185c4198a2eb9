"""The chores that keep the store true, done by every worker's main process each second."""

import logging
import secrets
import socket
from contextlib import suppress
from typing import Any

from celery.bootsteps import StartStopStep
from redis import RedisError

from paribus.store.queues import QUEUES
from paribus_worker.parts import Parts

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0
_MOST_WAKES = 100


class Sweeper:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._name = f"{socket.gethostname()}-{secrets.token_hex(4)}"

    def sweep(self) -> None:
        ledger, blobs = self._parts.ledger, self._parts.blobs
        try:
            unheld = ledger.sweep(self._name)
            backlog = ledger.backlog()
            # Work without a message was handed back, or its message was lost.
            for queue in QUEUES:
                n_waiting, n_messages = backlog[queue]
                for _ in range(min(n_waiting - n_messages, _MOST_WAKES)):
                    self._parts.queues.wake(queue)
            for blob in unheld:
                blobs.delete(blob)
                ledger.forget_blob(blob)
            blobs.clear_abandoned()
        except (RedisError, OSError) as error:
            log.warning("The sweep failed: %s", error)

    def sign_off(self) -> None:
        with suppress(RedisError):
            self._parts.ledger.sign_off(self._name)


def sweeping_step(sweeper: Sweeper) -> type:
    """On Celery's timer, not a thread: this process forks, and a fork copies a thread's locks."""

    class Sweeping(StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)
        _timer: Any = None

        def start(self, consumer: Any) -> None:
            self._timer = consumer.timer.call_repeatedly(_INTERVAL_SECONDS, sweeper.sweep)
            sweeper.sweep()

        def stop(self, consumer: Any) -> None:
            if self._timer:
                self._timer.cancel()

    return Sweeping
