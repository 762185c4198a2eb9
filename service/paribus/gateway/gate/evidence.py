"""A decision and all that it rests on, as one zip."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from anyio import to_thread

from interpret_core.errors import InputError
from paribus.gateway.context import Caller
from paribus.gateway.gate.card import model_card
from paribus.gateway.processes import call_in_process
from paribus.schemas.evidence import CARD, DECISION, FORMAT, MANIFEST, Manifest, report_path
from paribus.schemas.gate import StoredDecision
from paribus.schemas.records import Job
from paribus.store.blobs import sha256_of
from paribus.store.results.packing import unpacked_chunks

_PACKING_SECONDS = 120


async def evidence_chunks(call: Caller, decision_id: str) -> Iterator[bytes]:
    services, tenant = call
    fields = await services.records.fields(tenant, StoredDecision, decision_id)
    decision, deleted = StoredDecision.from_fields(fields), []
    async with services.limiters.evidence.admit(tenant):
        with services.blobs.scratch() as folder:
            content, archive = folder / "content", folder / "evidence.zip"
            await to_thread.run_sync(_write, content / DECISION, iter([fields["record"].encode()]))
            for check in decision.checks:
                if check.job and check.result_sha256 and not await _add(call, check.job, content):
                    deleted.append(check.job)
            request = (decision, deleted, content, archive)
            await call_in_process(_PACKING_SECONDS, f"{__name__}:_pack", *request)
            return unpacked_chunks(archive)


async def _add(call: Caller, job_id: str, content: Path) -> bool:
    """Write the job's result as JSON and as a page. Returns False if the job has been deleted."""
    services, tenant = call
    try:
        job = await call.get(Job, job_id)
    except InputError:
        return False
    await call.audit_reading(job)
    async with services.results.packed(tenant, job) as packed:
        path = content / report_path(job.method, job.id, "json")
        await to_thread.run_sync(_write, path, unpacked_chunks(packed))
    page = await services.renderer.chunks(tenant, job, "html")
    await to_thread.run_sync(_write, path.with_suffix(".html"), page)
    return True


def _write(path: Path, chunks: Iterator[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)


def _pack(decision: StoredDecision, deleted: list[str], content: Path, archive: Path) -> None:
    """This runs in another process, since parsing results holds the interpreter's lock."""
    (content / CARD).write_text(model_card(decision, content, deleted), "utf-8")
    files = sorted(one for one in content.rglob("*") if one.is_file())
    hashes = {one.relative_to(content).as_posix(): sha256_of(one) for one in files}
    manifest = Manifest(format=FORMAT, decision=decision.id, files=hashes, deleted=deleted)
    (content / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")
    with ZipFile(archive, "w") as packed:
        for name in (MANIFEST, *hashes):
            # With the decision's time, one release always makes the same bytes.
            entry = ZipInfo(name, decision.decided_at.timetuple()[:6])
            entry.compress_type, entry.external_attr = ZIP_DEFLATED, 0o100644 << 16
            entry.file_size = (content / name).stat().st_size
            with (content / name).open("rb") as source, packed.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
