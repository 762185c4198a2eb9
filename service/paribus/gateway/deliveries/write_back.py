"""Putting a job's outcome into MLflow. Every step can be repeated."""

import json
from pathlib import Path

from interpret_core.errors import InputError
from paribus.gateway.context import Services
from paribus.gateway.deliveries.digest import Digest
from paribus.gateway.deliveries.digest_page import digest_page
from paribus.gateway.deliveries.gate_tags import tag_decision
from paribus.gateway.deliveries.sender import PermanentFailure
from paribus.gateway.deliveries.tags import error_tag, prefix_of, result_tags, scores, set_tags
from paribus.gateway.mlflow.addresses import require_access
from paribus.gateway.processes import call_in_process
from paribus.schemas.gate import StoredDecision
from paribus.schemas.records import Fields, Job
from paribus.store.results.packing import Packed, unpack

_FOLDER = "paribus"
_DRAWING_SECONDS = 120


async def write_back(services: Services, fields: Fields) -> None:
    if fields["kind"] == StoredDecision.kind:
        return await tag_decision(services, fields)
    job, to = Job.from_fields(fields), json.loads(fields["record"])["destination"]
    name, run_id = to["registered_model"], to["run_id"]
    require_access(services.settings, fields["tenant"], name)
    facts = {
        "job": job.id,
        "console": _console_link(services, job),
        "status": job.status,
        "error": error_tag(job.error, "The job's page in the console") if job.error else None,
        "against": to["against"],
    }
    try:
        if job.status == "succeeded":
            facts |= await _store_digest(
                services, fields["tenant"], job, run_id, is_registered=bool(name)
            )
        if name:
            await set_tags(services, name, to["version"], run_id, job.method, job.created_at, facts)
    except InputError as error:
        if error.code == "not_found":
            raise PermanentFailure(error.code, error.message) from None
        raise


def _console_link(services: Services, job: Job) -> str | None:
    return (url := services.settings.public_url) and f"{url}/jobs/{job.id}"


async def _store_digest(
    services: Services, tenant: str, job: Job, run_id: str | None, is_registered: bool
) -> dict[str, str | None]:
    with services.blobs.scratch() as folder:
        async with services.results.packed(tenant, job) as result:
            request = (result, job, _console_link(services, job), folder)
            digest: Digest = await call_in_process(
                _DRAWING_SECONDS, f"{__name__}:_write_files", *request
            )
        facts = result_tags(digest)
        if run_id is None:
            return facts
        metrics = {prefix_of(job.method) + name: value for name, value in scores(digest).items()}
        time = int(job.created_at.timestamp() * 1000)
        try:
            link = await services.mlflow.add_to_run(run_id, folder, _FOLDER, metrics, time)
        except InputError as error:
            if is_registered and error.code == "not_found":  # A version can outlive its run.
                return facts
            raise
    return facts | {"link": f"{link}/{_stem(job)}.html"}


def _write_files(result: Packed, job: Job, link: str | None, folder: Path) -> Digest:
    """This runs in another process, since parsing and drawing hold the interpreter's lock."""
    digest = Digest.of(json.loads(unpack(result)))
    content = digest.model_dump(mode="json", exclude_unset=True) | {"job": job.id, "console": link}
    names = {role.capitalize(): f"{one.name} v{one.version}" for role, one in job.names.items()}
    page = digest_page(digest, job.id, link, {"Job": job.id} | names)
    (folder / f"{_stem(job)}.json").write_text(json.dumps(content), "utf-8")
    (folder / f"{_stem(job)}.html").write_text(page, "utf-8")
    return digest


def _stem(job: Job) -> str:
    return f"{job.method}-{job.id}"
