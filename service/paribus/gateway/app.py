"""The gateway's application."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError

from paribus.config.settings import Settings
from paribus.gateway.collector import collect_blobs
from paribus.gateway.context import Parts
from paribus.gateway.deliveries.callbacks import send_callbacks
from paribus.gateway.deliveries.sender import send_deliveries
from paribus.gateway.deliveries.triggers import start_jobs
from paribus.gateway.deliveries.write_back import write_back
from paribus.gateway.http import examples
from paribus.gateway.http.access import Keys
from paribus.gateway.http.errors import UNAUTHORIZED, install_handlers, problem_replies
from paribus.gateway.http.metrics import Metrics
from paribus.gateway.http.middleware import Front
from paribus.gateway.mlflow.connection import Registry
from paribus.gateway.routes import API_ROUTERS, health
from paribus.gateway.routes.uploads import ImportRequest
from paribus.gateway.waiting import Endings
from paribus.gateway.web.rendering import Renderer
from paribus.store.blobs import open_blobs
from paribus.store.outbox import Outbox
from paribus.store.queues import Queues
from paribus.store.scripts import CONNECTION_OPTIONS
from paribus.store.subscriptions import Subscriptions
from paribus.store.uploads import Catalogue

log = logging.getLogger(__name__)

_DESCRIPTION = (
    "Explains fitted tabular models. Register a model and a dataset, submit a job, and poll for "
    "its result. Every error is an RFC 9457 problem whose `detail` names the cause and the remedy."
)
_COMMON_PROBLEMS = UNAUTHORIZED | problem_replies(
    _422="The request cannot be met.", _503="Redis, a bucket or MLflow does not answer."
)


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with _connect(settings) as app.state.parts:
            yield

    app = FastAPIOffline(
        title="Paribus",
        version=version("paribus"),
        description=_DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        # Swagger UI would otherwise ask a site on the internet to check the document.
        swagger_ui_parameters={"validatorUrl": None},
    )
    for router in API_ROUTERS:
        app.include_router(router, responses=_COMMON_PROBLEMS)
    app.include_router(health.router)
    install_handlers(app)
    app.state.metrics = Metrics()
    app.add_middleware(Front, settings=settings, metrics=app.state.metrics)
    _add_examples(app)
    return app


@asynccontextmanager
async def _connect(settings: Settings) -> AsyncIterator[Parts]:
    assert settings.redis_url
    # One retry, for a connection that a restart of Redis has closed. Every script can be repeated.
    retry = Retry(NoBackoff(), 1, (RedisConnectionError,))
    pool = BlockingConnectionPool.from_url(
        settings.redis_url, max_connections=128, timeout=3, retry=retry, **CONNECTION_OPTIONS
    )
    async with Redis.from_pool(pool) as redis:
        catalogue = Catalogue(redis, settings)
        parts = Parts(
            settings=settings,
            catalogue=catalogue,
            blobs=open_blobs(settings.data_dir, settings.blob_url),
            queues=Queues(settings.redis_url),
            endings=Endings(redis, settings.max_wait_seconds),
            heavy_work=CapacityLimiter(2),
            keys=Keys(settings.api_keys),
            renderer=Renderer(),
            registry=Registry(settings),
            subscriptions=Subscriptions(redis, catalogue, settings),
        )
        chores = list(map(asyncio.create_task, _chores(parts, Outbox(redis, settings))))
        for chore in chores:
            chore.add_done_callback(_report_end)
        try:
            yield parts
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores, timeout=1)


def _chores(parts: Parts, outbox: Outbox) -> Iterator[Coroutine[Any, Any, None]]:
    yield parts.endings.listen()
    yield collect_blobs(parts.catalogue, parts.blobs)
    if parts.settings.callback_hosts:
        yield send_callbacks(outbox, parts.settings)
    if parts.settings.mlflow_url:
        yield send_deliveries(outbox, "start", partial(start_jobs, parts), at_once=1)
        yield send_deliveries(outbox, "write_back", partial(write_back, parts), at_once=1)


def _report_end(chore: asyncio.Task[None]) -> None:
    if not chore.cancelled():
        log.critical("A chore has stopped; restart the gateway", exc_info=chore.exception())


def _add_examples(app: FastAPI) -> None:
    generate = app.openapi

    def with_examples() -> dict[str, Any]:
        document = generate()
        # FastAPI does not see it, as the routes that take it read their own bodies.
        document["components"]["schemas"]["ImportRequest"] = ImportRequest.model_json_schema()
        for name, example in examples.SCHEMAS.items():
            document["components"]["schemas"][name]["examples"] = [example]
        return document

    app.openapi = with_examples  # type: ignore[method-assign]
