"""The gateway's application."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from paribus.config.settings import Settings
from paribus.gateway.context import Services
from paribus.gateway.deliveries.callbacks import send_callbacks
from paribus.gateway.deliveries.polling import poll_registry
from paribus.gateway.deliveries.sender import send_deliveries
from paribus.gateway.deliveries.triggers import start_jobs
from paribus.gateway.deliveries.write_back import write_back
from paribus.gateway.explainers import Explainers
from paribus.gateway.http import examples
from paribus.gateway.http.access import ROLE_FIELD, Access, role_needed
from paribus.gateway.http.errors import UNAUTHORIZED, install_handlers, problem_replies
from paribus.gateway.http.metrics import Metrics
from paribus.gateway.http.middleware import RequestMiddleware
from paribus.gateway.limiters import Limiters, UploadPlaces
from paribus.gateway.mlflow.connection import MlflowConnection
from paribus.gateway.routes import API_ROUTERS, health
from paribus.gateway.routes.uploads import ImportRequest
from paribus.gateway.waiting import Endings
from paribus.gateway.web.rendering import Renderer
from paribus.schemas.requests import EndpointRequest
from paribus.store.audit.log import AuditLog
from paribus.store.blobs import open_blobs
from paribus.store.connection import open_async_redis
from paribus.store.gate import DecisionStore
from paribus.store.outbox import Outbox
from paribus.store.records import RecordStore
from paribus.store.results.reader import ResultReader
from paribus.store.subscriptions import SubscriptionStore
from paribus.store.uploads import UploadStore
from paribus.store.work.queues import Queues

log = logging.getLogger(__name__)

_DESCRIPTION = (
    "Explains fitted tabular models. Register a model and a dataset, submit a job, and poll for "
    "its result. Every error is an RFC 9457 problem whose `detail` names the cause and the remedy."
)
# The tags are in the order in which a user needs them.
_TAGS = {
    "Models": "Register a fitted model.",
    "Datasets": "Register a table of rows to explain a model on.",
    "Jobs": "Submit a job, poll it, and fetch its result.",
    "Explanations": "Explain a few rows at once, without a job.",
    "Subscriptions": "Have every version in a registry explained.",
    "Gate": "Decide whether a model may be promoted, and keep the evidence.",
    "Audit": "Who did what, and when.",
    "Usage": "What your tenant has used.",
    "Health": "For the operator.",
}
_COMMON_PROBLEMS = UNAUTHORIZED | problem_replies(
    _403="The caller lacks the role that `x-role` names.",
    _422="The request cannot be met.",
    _503="Redis, a bucket or MLflow does not answer.",
)


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with _connect(settings) as app.state.services:
            yield

    app = FastAPIOffline(
        title="Paribus",
        version=version("paribus"),
        description=_DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        # Swagger UI would otherwise ask a site on the internet to check the document.
        swagger_ui_parameters={"validatorUrl": None, "persistAuthorization": True},
        openapi_tags=[{"name": name, "description": text} for name, text in _TAGS.items()],
    )
    for router in API_ROUTERS:
        app.include_router(router, responses=_COMMON_PROBLEMS)
    app.include_router(health.router)
    install_handlers(app)
    app.state.metrics = Metrics()
    app.add_middleware(RequestMiddleware, settings=settings, metrics=app.state.metrics)
    _add_examples(app)
    return app


@asynccontextmanager
async def _connect(settings: Settings) -> AsyncIterator[Services]:
    assert settings.redis_url
    async with open_async_redis(settings.redis_url) as redis:
        records = RecordStore(redis, settings)
        blobs = open_blobs(settings.data_dir, settings.blob_url)
        results = ResultReader(redis, blobs)
        services = Services(
            settings=settings,
            records=records,
            uploads=UploadStore(redis, records, blobs),
            results=results,
            blobs=blobs,
            queues=Queues(settings.redis_url),
            endings=Endings(redis, settings.max_wait_seconds),
            explainers=Explainers(redis, settings),
            upload_places=UploadPlaces(settings.max_tenant_uploads),
            limiters=Limiters(),
            access=Access(settings, records),
            audit=AuditLog(redis, records, blobs),
            renderer=Renderer(results),
            mlflow=MlflowConnection(settings),
            decisions=DecisionStore(redis, records),
            subscriptions=SubscriptionStore(redis, records, settings),
        )
        tasks = list(map(asyncio.create_task, _background_tasks(services, Outbox(redis, settings))))
        for task in tasks:
            task.add_done_callback(_report_end)
        try:
            yield services
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)


def _background_tasks(services: Services, outbox: Outbox) -> Iterator[Coroutine[Any, Any, None]]:
    yield services.endings.listen()
    yield services.explainers.listen()
    yield services.uploads.collect_blobs()
    yield services.audit.tend()
    if services.settings.keys_file:
        yield services.access.keys.log_changes(services.audit)
    if services.settings.callback_hosts:
        yield send_callbacks(outbox, services.settings)
    if services.settings.mlflow_url:
        yield poll_registry(services)
        yield send_deliveries(outbox, "start", partial(start_jobs, services), at_once=1)
        yield send_deliveries(outbox, "write_back", partial(write_back, services), at_once=1)


def _report_end(task: asyncio.Task[None]) -> None:
    if not task.cancelled():
        log.critical("A task has stopped; restart the gateway", exc_info=task.exception())


def _add_examples(app: FastAPI) -> None:
    generate = app.openapi

    def with_examples() -> dict[str, Any]:
        document = generate()
        paths = document["paths"].items()
        document["paths"] = {
            path: routes
            for tag in _TAGS
            for path, routes in paths
            if next(iter(routes.values()))["tags"] == [tag]
        }
        for routes in document["paths"].values():
            for method, operation in routes.items():
                if {"ApiKey": []} in operation.get("security", ()):
                    operation[ROLE_FIELD] = role_needed(method, operation)
        # FastAPI does not see these, as the routes that take them read their own bodies.
        schemas = document["components"]["schemas"]
        for kind in (ImportRequest, EndpointRequest):
            schema = kind.model_json_schema(ref_template="#/components/schemas/{model}")
            schema.pop("$defs", None)  # The records define the same schemas.
            schemas[kind.__name__] = schema
        for name, example in examples.SCHEMAS.items():
            document["components"]["schemas"][name]["examples"] = [example]
        return document

    app.openapi = with_examples  # type: ignore[method-assign]
