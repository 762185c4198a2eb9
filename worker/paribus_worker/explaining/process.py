"""One explainer: it listens on a channel of its own, and answers the questions that come."""

import ctypes
import os
import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from redis import RedisError

from interpret_core.engines.base import Checkpoint
from paribus.schemas.problems import Problem, Unavailable
from paribus.store.blobs import BlobsUnavailable
from paribus.store.work import channels
from paribus.store.work.channels import SILENT_SECONDS, Question
from paribus_worker.context import Context
from paribus_worker.explaining.answers import answer
from paribus_worker.explaining.sharing import Questions, Reply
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
    questions = Questions(
        partial(_next_message, subscription),
        partial(_answer, context, state),
        partial(_send, context),
        context.settings.max_explanation_seconds,
    )
    heard = time.monotonic()
    subscription.subscribe(channel)
    while os.getppid() == parent and (silence := time.monotonic() - heard) < SILENT_SECONDS:
        if silence > SILENT_SECONDS / 2:
            subscription.subscribe(channel)  # which a live server confirms
        if message := subscription.get_message(timeout=_LOOK_SECONDS):
            state.is_listening = True
            if message["type"] == "message":
                questions.hear(message["data"])
                questions.answer_all()
            heard = time.monotonic()


def _next_message(subscription: Any) -> str | None:
    """It is called from within a model's work, where an error of Redis would be the model's."""
    with suppress(RedisError):
        while message := subscription.get_message(timeout=0):
            if message["type"] == "message":
                return str(message["data"])
    return None


def _answer(context: Context, state: State, question: Question, checkpoint: Checkpoint) -> str:
    # A guest's host is not to blame for the guest's time, and stops by itself once it is overdue.
    has_host, state.busy_since = bool(state.busy_since), time.monotonic()
    try:
        return answer(context, question.request, checkpoint)
    finally:
        state.busy_since = time.monotonic() if has_host else 0


def _send(context: Context, question: Question, reply: Reply) -> None:
    body = reply if isinstance(reply, str) else _problem(context, question, reply).model_dump_json()
    message = channels.answer_message(question, not isinstance(reply, str), body)
    with suppress(RedisError):  # The gateway has then lost its subscription too, and says so.
        context.redis.publish(channels.channel(context.redis, question.gateway), message)


def _problem(context: Context, question: Question, error: Exception) -> Problem:
    if isinstance(error, RedisError | BlobsUnavailable):
        return Problem.of("unavailable", "The worker cannot reach its store. Try again shortly.")
    if isinstance(error, Unavailable):
        return Problem.of(error.code, error.message)
    return as_problem(context, error, model_id=question.request.model)
