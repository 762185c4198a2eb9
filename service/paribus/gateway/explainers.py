"""The workers' explainers as a gateway knows them, and the requests that wait for one."""

import asyncio
import hashlib
import secrets
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from redis import RedisError
from redis.asyncio import Redis

from paribus.config.settings import Settings
from paribus.schemas.explanations import ExplanationRequest, client_gone, took_too_long
from paribus.schemas.problems import Problem, Unavailable
from paribus.schemas.waiting import SEPARATOR, no_worker
from paribus.store.work import channels
from paribus.store.work.channels import ANNOUNCE_SECONDS, SILENT_SECONDS, Announcement, Question
from paribus.store.work.pools import joined

# How long a request waits for an explainer to appear.
_ABSENT_SECONDS = 2.0


@dataclass(eq=False)
class _Waiter:
    tenant: str
    needs: frozenset[str]
    # Requests with the same subject prefer the same explainer, which then is warm for them.
    subject: str
    # This is done once the client has gone.
    gone: asyncio.Future[Any]
    explainer: str | None = None
    answer: tuple[bool, str] | None = None
    # Those that are still announced, but did not listen.
    deaf: set[str] = field(default_factory=set)
    began: float = field(default_factory=time.monotonic)
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    async def pause(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(ANNOUNCE_SECONDS):
                await self.woken.wait()
        self.woken.clear()


class Explainers:
    """Hands questions to explainers, which share their time among the tenants that ask them.

    An explainer gets one question of a tenant at a time. It cannot share while a model loads or
    predicts, so where there are several tenants, none gets all the explainers.
    """

    def __init__(self, redis: Redis, settings: Settings) -> None:
        self._redis: Any = redis
        self._name, self._most_seconds = secrets.token_hex(8), settings.max_explanation_seconds
        self._workers: dict[str, tuple[Announcement, float]] = {}
        self._waiting: list[_Waiter] = []
        self._asking: dict[str, _Waiter] = {}
        # Each explainer that has a question, with that question's tenant.
        self._held: set[tuple[str, str]] = set()
        # A file of keys may gain a tenant at any time.
        self._has_keys_file = settings.keys_file is not None
        self._tenants = {*settings.api_keys.values(), *settings.read_only_keys.values()}
        self._last_served = defaultdict[str, float](float)

    async def listen(self) -> None:
        news, answers = channels.channel(self._redis), channels.channel(self._redis, self._name)
        while True:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub() as subscription:
                    await subscription.subscribe(answers, news)
                    while message := await subscription.get_message(timeout=SILENT_SECONDS):
                        if message["type"] == "message":
                            with suppress(ValueError):  # of another release
                                self._hear(message["data"], is_news=message["channel"] == news)
            self._workers.clear()  # their answers may have been missed
            await asyncio.sleep(ANNOUNCE_SECONDS / 2)

    def live(self, needs: frozenset[str] = frozenset()) -> set[str]:
        now = time.monotonic()
        heard = (news for news, until in self._workers.values() if until > now)
        return set().union(*(news.explainers for news in heard if news.serves >= needs))

    async def ask(
        self,
        tenant: str,
        needs: frozenset[str],
        request: ExplanationRequest,
        gone: asyncio.Future[Any] | None = None,
    ) -> str:
        """Gives the result as JSON. The work stops once `gone` is done."""
        waiter = _Waiter(tenant, needs, request.model + request.reference, gone or asyncio.Future())
        waiter.gone.add_done_callback(lambda _: waiter.woken.set())
        self._tenants.add(tenant)
        while waiter.answer is None:
            try:
                await self._wait_for_explainer(waiter)
                await self._put(waiter, request)
            finally:
                with suppress(ValueError):
                    self._waiting.remove(waiter)
                self._held.discard((waiter.explainer or "", tenant))
                waiter.explainer = None
                self._hand_out()
        is_problem, body = waiter.answer
        if is_problem:
            problem = Problem.model_validate_json(body)
            raise problem.as_error()
        return body

    async def _wait_for_explainer(self, waiter: _Waiter) -> None:
        self._waiting.append(waiter)
        self._hand_out()
        while waiter.explainer is None:
            waited = time.monotonic() - waiter.began
            if waited > _ABSENT_SECONDS and not self._able(waiter):
                cause = no_worker(f"quick{SEPARATOR}{joined(waiter.needs)}")
                raise Unavailable(f"{cause} It needs PARIBUS_EXPLAINERS above 0.")
            if waited > channels.BUSY_SECONDS:
                raise channels.all_busy()
            if waiter.gone.done():
                raise client_gone()
            await waiter.pause()

    async def _put(self, waiter: _Waiter, request: ExplanationRequest) -> None:
        """Leaves the waiter without an answer if another explainer should be tried."""
        assert waiter.explainer
        question = Question(
            id=secrets.token_hex(8), gateway=self._name, tenant=waiter.tenant, request=request
        )
        self._asking[question.id], began = waiter, time.monotonic()
        try:
            address = channels.channel(self._redis, waiter.explainer)
            if not await self._redis.publish(address, question.model_dump_json()):
                waiter.deaf.add(waiter.explainer)
                return
            while not waiter.answer and waiter.explainer in self._able(waiter):
                if time.monotonic() - began > self._most_seconds + SILENT_SECONDS:
                    break
                if waiter.gone.done():  # The explainer counts as held until it has stopped.
                    await self._redis.publish(address, channels.withdrawal(question))
                await waiter.pause()
        finally:
            del self._asking[question.id]
        if waiter.answer:
            return
        if time.monotonic() - began > self._most_seconds:
            raise took_too_long(self._most_seconds)
        raise Unavailable(
            "The worker's explainer ended before it answered. Try again shortly. If it happens "
            "each time, the model may crash it or need more memory than it has.",
        )

    def _hear(self, text: str, is_news: bool) -> None:
        now = time.monotonic()
        if is_news:
            news = Announcement.model_validate_json(text)
            self._workers[news.worker] = news, now + SILENT_SECONDS
            self._workers = {name: one for name, one in self._workers.items() if one[1] > now}
            self._hand_out()
            return
        question_id, is_problem, body = channels.read_answer(text)
        if waiter := self._asking.get(question_id):
            waiter.answer = is_problem, body
            waiter.woken.set()

    def _able(self, waiter: _Waiter) -> set[str]:
        return self.live(waiter.needs) - waiter.deaf

    def _open_to(self, waiter: _Waiter) -> set[str]:
        """Name the explainers that may get this question: idle ones, if there are any."""
        able = self._able(waiter)
        others = {name for name in able if (name, waiter.tenant) not in self._held}
        if len(others) == 1 < len(able) and (self._has_keys_file or len(self._tenants) > 1):
            return set()
        return others - {name for name, _ in self._held} or others

    def _hand_out(self) -> None:
        while ready := [one for one in self._waiting if self._open_to(one)]:
            waiter = min(ready, key=lambda one: self._last_served[one.tenant])
            waiter.explainer = _preferred(waiter.subject, self._open_to(waiter))
            self._held.add((waiter.explainer, waiter.tenant))
            self._waiting.remove(waiter)
            self._last_served[waiter.tenant] = time.monotonic()
            waiter.woken.set()


def _preferred(subject: str, names: set[str]) -> str:
    """Rendezvous hashing: all gateways agree, and few subjects move when an explainer comes."""
    return max(names, key=lambda name: hashlib.sha256((subject + name).encode()).digest())
