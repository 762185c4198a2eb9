"""How one explainer shares its time among tenants, without threads.

At its checkpoints, a question makes way for those of other tenants, and then goes on where it was.
Such a *guest* has only a short time. If that is not enough it starts again later, with more.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from interpret_core.engines.base import Checkpoint
from paribus.schemas.explanations import client_gone, took_too_long
from paribus.store.work import channels
from paribus.store.work.channels import BUSY_SECONDS, WITHDRAWN, Question

_LOOK_SECONDS, _GUEST_SECONDS = 0.001, 1.0

# An answer, or the error to report.
Reply: TypeAlias = str | Exception


class _Stop(BaseException):
    """This is no Exception, so that no handler of a model's errors takes it."""

    def __init__(self, error: Exception | None) -> None:
        self.error = error


@dataclass(eq=False)
class _Asked:
    question: Question
    arrived: float
    is_withdrawn: bool = False
    # How long it ran when it last had to stop as a guest, and when it may be one again.
    spent: float = 0.0
    next_try: float = 0.0


class Questions:
    def __init__(
        self,
        listen: Callable[[], str | None],
        answer: Callable[[Question, Checkpoint], str],
        send: Callable[[Question, Reply], None],
        most_seconds: float,
    ) -> None:
        """`listen` gives the next message if there is one, and does not wait."""
        self._listen, self._answer, self._send = listen, answer, send
        self._most_seconds = most_seconds
        self._waiting: list[_Asked] = []
        self._running: list[_Asked] = []
        self._looked = 0.0

    def hear(self, message: str) -> None:
        if not message.startswith(WITHDRAWN):
            self._waiting.append(_Asked(Question.model_validate_json(message), time.monotonic()))
            return
        for one in (*self._waiting, *self._running):
            one.is_withdrawn |= one.question.id == message.removeprefix(WITHDRAWN)

    def answer_all(self) -> None:
        while self._look():
            self._run(self._waiting[0], until=None)

    def _look(self) -> list[_Asked]:
        """Take in what has come, turn away what should not start, and return what waits."""
        while (message := self._listen()) is not None:
            self.hear(message)
        self._looked = now = time.monotonic()
        for one in list(self._waiting):
            is_stale = not one.spent and now - one.arrived > BUSY_SECONDS
            if error := channels.all_busy() if is_stale else self._ending(one, now):
                self._waiting.remove(one)
                self._send(one.question, error)
        return self._waiting

    def _ending(self, asked: _Asked, now: float) -> Exception | None:
        if now - asked.arrived > self._most_seconds:
            return took_too_long(self._most_seconds)
        return client_gone() if asked.is_withdrawn else None

    def _run(self, asked: _Asked, until: float | None) -> None:
        began = time.monotonic()
        self._waiting.remove(asked)
        self._running.append(asked)
        reply: Reply | None
        try:
            reply = self._answer(asked.question, lambda: self._checkpoint(asked, until))
        except _Stop as stop:
            reply = stop.error
        except Exception as error:
            reply = error
        finally:
            self._running.pop()
        if reply is not None:
            self._send(asked.question, reply)
            return
        asked.spent = time.monotonic() - began
        asked.next_try = began + 2 * asked.spent
        self._waiting.append(asked)

    def _checkpoint(self, asked: _Asked, until: float | None) -> None:
        if (now := time.monotonic()) - self._looked < _LOOK_SECONDS:
            return
        self._look()
        if error := self._ending(asked, now):
            raise _Stop(error)
        if until is not None and now > until:
            raise _Stop(None)
        # A guest takes guests too, or two slow tenants would hold a third up.
        for guest in list(self._waiting):
            tenants = {one.question.tenant for one in self._running}
            is_due = guest in self._waiting and guest.next_try <= now
            if is_due and guest.question.tenant not in tenants:
                self._run(guest, time.monotonic() + max(_GUEST_SECONDS, 3 * guest.spent))
