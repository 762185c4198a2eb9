"""What keeps the store true, done by every worker's main process each second."""

import logging
import secrets
import socket
from contextlib import suppress

from redis import RedisError

from paribus_worker.context import Context

log = logging.getLogger(__name__)

_MOST_WAKES = 100


class Sweeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._name = f"{socket.gethostname()}-{secrets.token_hex(4)}"

    def sweep(self) -> None:
        try:
            self._context.jobs.sweep(self._name)
            self._replace_messages()
        except RedisError as error:
            log.warning("The sweep failed: %s", error)
            return
        with suppress(OSError):
            (self._context.settings.data_dir / "worker-alive").touch()  # for probes
            self._context.blobs.clear_abandoned()

    def sign_off(self) -> None:
        with suppress(RedisError):
            self._context.jobs.sign_off(self._name)

    def _replace_messages(self) -> None:
        """Work without a message was handed back, or its message was lost."""
        for queue, (n_waiting, n_messages) in self._context.jobs.backlog().items():
            for _ in range(min(n_waiting - n_messages, _MOST_WAKES)):
                if not self._context.queues.wake(queue):
                    return
