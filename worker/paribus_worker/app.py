"""Running a worker: Celery's main process and its children."""

import logging
from contextlib import suppress
from pathlib import Path

from celery import signals

from interpret_core.inputs.models import preload
from interpret_core.warm_up import warm_up
from paribus.store.logs import silence_output
from paribus.store.queues import HELP, QUEUES, TAKE_WORK, Queue, broker_queue
from paribus.store.settings import Settings
from paribus_worker import tasks
from paribus_worker.consumer import chores_step, draining_step, prompt_consumer
from paribus_worker.overseer import Overseer
from paribus_worker.parts import Parts
from paribus_worker.sweeper import Sweeper


def run_worker(settings: Settings, processes: int, quick_only: bool) -> int:
    # No real model yet: one that has computed before a fork crashes or hangs after it.
    preload()
    warm_up()
    parts = Parts.of(settings, processes, quick_only)
    celery, sweeper, overseer = parts.queues.celery, Sweeper(parts), Overseer(parts)

    def take_work(queue: Queue) -> None:
        tasks.take_work(parts, queue)

    def help_with(job_id: str) -> None:
        tasks.help_with(parts, job_id)

    def begin_to_stop(**_: object) -> None:
        parts.stopping.value = True

    celery.task(name=TAKE_WORK, shared=False)(take_work)
    celery.task(name=HELP, shared=False)(help_with)
    celery.steps["consumer"].add(chores_step(sweeper, overseer))
    celery.steps["worker"].add(draining_step(overseer))
    signals.worker_process_init.connect(_prepare_child)
    signals.worker_shutting_down.connect(begin_to_stop, weak=False)
    # With a receiver here, Celery leaves the logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    celery.set_current()
    celery.set_default()
    worker = celery.Worker(
        concurrency=processes,
        consumer_cls=prompt_consumer(str(settings.redis_url)),
        queues=[broker_queue(queue) for queue in QUEUES if queue == "quick" or not quick_only],
        loglevel=logging.WARNING,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    try:
        worker.start()
    finally:
        sweeper.sign_off()
    return int(worker.exitcode or 0)


def _prepare_child(**_: object) -> None:
    silence_output()
    with suppress(OSError):  # when memory runs out, Linux should end a child and not its parent
        Path("/proc/self/oom_score_adj").write_text("1000")
