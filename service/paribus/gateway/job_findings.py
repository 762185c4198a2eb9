"""Reading a job's findings without its whole result, which may be very large."""

import hashlib
from contextlib import suppress
from typing import Any

from anyio import to_thread
from pydantic import BaseModel, ValidationError
from redis import RedisError

from interpret_core.errors import InputError
from interpret_core.methods.gating import GatedJob, is_sought
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule, ProtectedEntry, entry_name
from paribus.gateway.context import Caller
from paribus.gateway.processes import call_in_process
from paribus.schemas.compared import compared_entries
from paribus.schemas.records import Job
from paribus.store.results.packing import FINDINGS, Packed, pack, unpack

_PARSING_SECONDS = 120


class _Score(BaseModel):
    change: float | None = None


class JobFindings(BaseModel):
    """The part of a result by which the gate judges it."""

    findings: list[Finding]
    scores: list[_Score] = []
    params: dict[str, Any]
    n_rows: int | None
    model_sha256: str | None = None
    against_sha256: str | None = None
    dataset_sha256: str | None = None
    reference_sha256: str | None = None
    result_sha256: str = ""
    # The protected entries that had two groups or more.
    compared_entries: list[str] = []

    @property
    def rule(self) -> DecisionRule:
        parts = self.params.keys() & DecisionRule.model_fields.keys()
        return DecisionRule.model_validate({name: self.params[name] for name in parts})

    def seeks_unfairness(self, method: str) -> bool:
        return is_sought("unequal_selection", [GatedJob(method, self.params, False)])

    def examined(self, method: str) -> list[ProtectedEntry]:
        """List the protected entries, without those whose rates the job had no groups for."""
        entries, compared = self.rule.protected, self.compared_entries
        if self.seeks_unfairness(method):
            return [one for one in entries if entry_name(one) in compared]
        return list(entries)

    @property
    def has_change(self) -> bool:
        return any(score.change is not None for score in self.scores)


async def read_findings(call: Caller, job: Job) -> JobFindings:
    """If the worker's file is lost, or a job of store format 1 or 2 has none, it is made again."""
    services, tenant = call
    with suppress(InputError, ValidationError):
        async with services.results.file(tenant, job, FINDINGS) as file:
            if file is not None:
                return JobFindings.model_validate_json(await to_thread.run_sync(unpack, file))
    limiter = services.limiters.old_results
    async with limiter.admit(tenant), services.results.packed(tenant, job) as result:
        found: bytes = await call_in_process(_PARSING_SECONDS, f"{__name__}:_extract", result)
    with suppress(InputError, OSError, RedisError):  # The next call then makes it again.
        await services.results.keep(tenant, job, FINDINGS, pack(found))
    return JobFindings.model_validate_json(found)


def _extract(result: Packed) -> bytes:
    found = JobFindings.model_validate_json(text := unpack(result))
    found.result_sha256 = hashlib.sha256(text).hexdigest()
    found.compared_entries = compared_entries(text)
    return found.model_dump_json().encode()
