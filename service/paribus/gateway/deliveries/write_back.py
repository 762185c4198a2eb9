"""Putting a job's outcome into MLflow. Every step can be repeated."""

import json
from pathlib import Path

from anyio import to_thread

from interpret_core.errors import InputError
from paribus.gateway.context import Services
from paribus.gateway.deliveries.sender import PermanentFailure
from paribus.gateway.deliveries.tags import prefix_of, scores, set_tags, summary
from paribus.gateway.mlflow.addresses import require_access
from paribus.schemas.records import Fields, Job

_FOLDER = "paribus"


async def write_back(services: Services, fields: Fields) -> None:
    job, to = Job.from_fields(fields), json.loads(fields["record"])["destination"]
    name, run_id = to["registered_model"], to["run_id"]
    require_access(services.settings, fields["tenant"], name)
    facts = {
        "job": job.id,
        "status": job.status,
        "error": job.error.detail if job.error else None,
        "against": to["against"],
    }
    try:
        if job.status == "succeeded":
            facts |= await _store_result(
                services, fields["tenant"], job, run_id, is_registered=bool(name)
            )
        if name:
            await set_tags(services, name, to["version"], run_id, job.method, job.created_at, facts)
    except InputError as error:
        if error.code == "not_found":
            raise PermanentFailure(error.code, error.message) from None
        raise


async def _store_result(
    services: Services, tenant: str, job: Job, run_id: str | None, is_registered: bool
) -> dict[str, str | None]:
    result = await services.results.json(tenant, job)
    parsed = await to_thread.run_sync(json.loads, result)
    facts = summary(parsed)
    if run_id is None:
        return facts
    page = await services.renderer.render(tenant, job, "html")
    stem = f"{job.method}-{job.id}"
    with services.blobs.scratch() as folder:
        for suffix, content in (("html", page), ("json", result)):
            await to_thread.run_sync(Path.write_bytes, folder / f"{stem}.{suffix}", content)
        try:
            link = await services.mlflow.ask(
                "store_result",
                run_id=run_id,
                folder=str(folder),
                path=_FOLDER,
                metrics={prefix_of(job.method) + k: v for k, v in scores(parsed).items()},
                time=int(job.created_at.timestamp() * 1000),
            )
        except InputError as error:
            if is_registered and error.code == "not_found":  # a version can outlive its run
                return facts
            raise
    return facts | {"link": f"{link}/{stem}.html"}
