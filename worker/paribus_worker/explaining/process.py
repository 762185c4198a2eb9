"""One explainer: it listens on a channel of its own, and answers one question at a time."""

import ctypes
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from redis import RedisError

from paribus.schemas.problems import Problem, Unavailable
from paribus.store.blobs import BlobsUnavailable
from paribus.store.work import channels
from paribus.store.work.channels import SILENT_SECONDS, Question
from paribus_worker.context import Context
from paribus_worker.explaining.answers import answer
from paribus_worker.failures import as_problem

_LOOK_SECONDS = 0.5


class State(ctypes.Structure):
    """An explainer's state, kept in shared memory for the worker's main process to read."""

    _fields_ = (("is_listening", ctypes.c_bool), ("busy_since", ctypes.c_double))


def serve(context: Context, name: str, state: State, parent: int) -> None:
    with suppress(OSError):  # as `top` shows it
        Path("/proc/self/comm").write_text("explainer")
    # The worker's own handlers came with the fork.
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    while os.getppid() == parent:
        with suppress(RedisError), context.redis.pubsub() as subscription:
            _listen(context, subscription, channels.channel(context.redis, name), state, parent)
        state.is_listening = False
        time.sleep(_LOOK_SECONDS)


def _listen(context: Context, subscription: Any, channel: str, state: State, parent: int) -> None:
    heard = time.monotonic()
    subscription.subscribe(channel)
    while os.getppid() == parent and (silence := time.monotonic() - heard) < SILENT_SECONDS:
        if silence > SILENT_SECONDS / 2:
            subscription.subscribe(channel)  # which a live server confirms
        if message := subscription.get_message(timeout=_LOOK_SECONDS):
            state.is_listening = True
            if message["type"] == "message":
                _reply(context, Question.model_validate_json(message["data"]), state)
            heard = time.monotonic()


def _reply(context: Context, question: Question, state: State) -> None:
    state.busy_since = time.monotonic()
    try:
        message = channels.answer_message(question, False, answer(context, question.request))
    except Exception as error:
        if isinstance(error, RedisError | BlobsUnavailable):
            problem = Problem.of(
                "unavailable", "The worker cannot reach its store. Try again shortly."
            )
        elif isinstance(error, Unavailable):
            problem = Problem.of(error.code, error.message)
        else:
            problem = as_problem(context, error, model_id=question.request.model)
        message = channels.answer_message(question, True, problem.model_dump_json())
    finally:
        state.busy_since = 0
    context.redis.publish(channels.channel(context.redis, question.gateway), message)
