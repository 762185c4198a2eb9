"""A worker's explainers, which its main process starts, watches and announces."""

import logging
import multiprocessing
import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.sharedctypes import RawValue

import psutil
from redis import RedisError

from paribus.store.work import channels
from paribus.store.work.channels import Announcement
from paribus_worker.context import Context
from paribus_worker.explaining.process import State, serve

log = logging.getLogger(__name__)

# How long past its time limit a prediction may go on before its process is ended.
_GRACE_SECONDS = 1.0


class Explainers:
    period = channels.ANNOUNCE_SECONDS

    def __init__(self, context: Context, prepare_child: Callable[[], None]) -> None:
        self._context, self._prepare_child = context, prepare_child
        self._name = secrets.token_hex(8)
        self._children: list[_Child] = []

    def tend(self) -> None:
        settings = self._context.settings
        for child in list(self._children):
            if fault := child.fault(
                settings.max_explanation_seconds, settings.max_job_memory_bytes
            ):
                log.warning("Replacing an explainer that %s", fault)
                child.end()
                self._children.remove(child)
        while len(self._children) < settings.explainers and not self._context.stopping.value:
            self._children.append(_Child(self._context, self._prepare_child))
        self._announce()

    def stop(self) -> None:
        while self._children:
            self._children.pop().end()
        self._announce()

    def _announce(self) -> None:
        redis, names = self._context.redis, [c.name for c in self._children if c.state.is_listening]
        news = Announcement(worker=self._name, explainers=names, serves=self._context.pool.words)
        with suppress(RedisError):
            redis.publish(channels.channel(redis), news.model_dump_json())


class _Child:
    def __init__(self, context: Context, prepare: Callable[[], None]) -> None:
        self.name, self.state, parent = secrets.token_hex(8), RawValue(State), os.getpid()

        def run() -> None:
            prepare()
            serve(context, self.name, self.state, parent)

        self._process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
        self._process.start()

    def fault(self, most_seconds: float, most_bytes: int | None) -> str | None:
        if not self._process.is_alive():
            return "has ended"
        since = self.state.busy_since
        if since and time.monotonic() - since > most_seconds + _GRACE_SECONDS:
            return "took too long"
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            if process.status() == psutil.STATUS_STOPPED:
                return "is frozen"
            if most_bytes and process.memory_info().rss > most_bytes:
                return "needs too much memory"
        return None

    def end(self) -> None:
        self._process.kill()
        self._process.join(_GRACE_SECONDS)
