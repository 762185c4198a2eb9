"""The Celery app, which `celery -A paribus_worker` finds and `paribus worker` runs.

Only a worker imports the library, so commands such as `celery inspect ping` do not wait for it.
"""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import signals
from celery.bootsteps import StartStopStep
from celery.concurrency.prefork import TaskPool
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from click import IntRange, Option

from paribus.config import logs, startup
from paribus.config.launch_settings import LaunchSettings
from paribus.store.checks import allows_any_channel, checked_settings, connection_fault
from paribus.store.work.queues import (
    POOL_PREFIX,
    QUEUES,
    TAKE_WORK,
    Queue,
    Queues,
    broker_queue,
)

log = logging.getLogger(__name__)

_SWEEP_SECONDS, _WATCH_SECONDS, _RECONNECT_SECONDS = 1.0, 0.25, 0.5
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Lifecycle(StartStopStep):  # type: ignore[misc]
    """Prepares the main process before it forks, and hands work back before the pool stops."""

    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, threads: int | None = None, **_: object) -> None:
        if worker.pool_cls is not TaskPool:
            raise startup.StartError("a job needs a process of its own. Leave --pool out.")
        # Numerical libraries read these once, when they are imported.
        threads = threads or startup.threads_each(worker.concurrency)
        os.environ |= dict.fromkeys(_THREAD_VARIABLES, str(threads))
        with startup.importing():
            settings = checked_settings(_launch)
            from paribus_worker import context, sweeper, tasks, watchdog
            from paribus_worker.explaining.group import Explainers

        if not allows_any_channel(_redis_url):
            log.warning("Celery's remote control is off, as Redis's ACL denies its channels.")
            app.conf.worker_enable_remote_control = False
        consumed = app.amqp.queues.consume_from
        served = [queue for queue in QUEUES if broker_queue(queue) in consumed]
        shared = context.prepare(settings, served, worker.concurrency)
        own = POOL_PREFIX + shared.pool.name
        app.amqp.queues.select_add(own, exchange=own, routing_key=own)
        worker.sweeper, worker.watchdog = sweeper.Sweeper(shared), watchdog.Watchdog(shared)
        worker.explainers = Explainers(shared, _prepare_child)
        signals.worker_shutting_down.connect(worker.watchdog.ask_to_stop, weak=False)

        @app.task(name=TAKE_WORK)  # type: ignore[untyped-decorator]
        def take_work(queue: Queue) -> None:
            tasks.take_work(shared, queue)

    def stop(self, worker: Any) -> None:
        worker.explainers.stop()
        worker.watchdog.drain()
        worker.sweeper.sign_off()


class Timers(StartStopStep):  # type: ignore[misc]
    """Runs the upkeep on Celery's timer. A thread would not do, as a fork copies its locks."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timers: tuple[Any, ...] = ()

    def start(self, consumer: Any) -> None:
        # The sweeper replaces messages, so a closing channel need put none back.
        consumer.task_consumer.channel.do_restore = False
        worker, repeat = consumer.controller, consumer.timer.call_repeatedly
        self._timers = (
            repeat(_SWEEP_SECONDS, worker.sweeper.sweep),
            repeat(worker.explainers.period, worker.explainers.tend),
            repeat(_WATCH_SECONDS, lambda: worker.watchdog.watch(worker.pool.info["processes"])),
        )
        worker.explainers.tend()
        worker.sweeper.sweep()

    def stop(self, consumer: Any) -> None:
        for timer in self._timers:
            timer.cancel()


class PromptConsumer(Consumer):  # type: ignore[misc]
    """Celery's pauses between attempts to connect grow to half a minute, and have no setting."""

    def ensure_connected(self, conn: Any) -> Any:
        if fault := connection_fault(_redis_url):
            log.warning("Waiting for Redis: %s", fault)
        while fault:
            maybe_shutdown()
            self.controller.sweeper.show_life()
            time.sleep(_RECONNECT_SECONDS)
            fault = connection_fault(_redis_url)
        return super().ensure_connected(conn)


def _prepare_child(**_: object) -> None:
    logs.silence_output()
    with suppress(OSError):  # When memory runs out, Linux should end a child and not its parent.
        Path("/proc/self/oom_score_adj").write_text("1000")


_launch = startup.read_settings(LaunchSettings)
_redis_url = startup.shared_redis(_launch)

app = Queues(_redis_url).celery
app.conf.update(
    task_queues={
        name: {"exchange": name, "routing_key": name} for name in map(broker_queue, QUEUES)
    },
    worker_consumer=PromptConsumer,
)
app.steps["worker"].add(Lifecycle)
app.steps["consumer"].add(Timers)
app.user_options["worker"].add(Option(["--threads"], type=IntRange(1), help="For each process."))
signals.worker_process_init.connect(_prepare_child)
signals.setup_logging.connect(lambda **_: logs.set_up_logging(_launch.log_level), weak=False)
