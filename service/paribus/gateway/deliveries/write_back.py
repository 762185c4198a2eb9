"""Putting a job's outcome into MLflow. Every step can be repeated."""

import json
from pathlib import Path

from anyio import to_thread

from interpret_core.errors import InputError
from paribus.gateway.context import Services
from paribus.gateway.deliveries.sender import PermanentFailure
from paribus.gateway.deliveries.tags import set_tags, summary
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
            facts |= await _store_result(services, job, run_id)
        if name:
            await set_tags(services, name, to["version"], run_id, job.method, job.created_at, facts)
    except InputError as error:
        if error.code == "not_found":
            raise PermanentFailure(error.code, error.message) from None
        raise


async def _store_result(services: Services, job: Job, run_id: str | None) -> dict[str, str | None]:
    result = await services.records.result(job)
    facts = await to_thread.run_sync(lambda: summary(json.loads(result)))
    if run_id is None:
        return facts
    page = await services.renderer.render("html", job, result)
    stem = f"{job.method}-{job.id}"
    with services.blobs.scratch() as folder:
        for suffix, content in (("html", page), ("json", result.encode())):
            await to_thread.run_sync(Path.write_bytes, folder / f"{stem}.{suffix}", content)
        link = await services.mlflow.ask(
            "store_files", run_id=run_id, folder=str(folder), path=_FOLDER
        )
    return facts | {"link": f"{link}/{stem}.html"}
