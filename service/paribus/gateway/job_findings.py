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
from paribus.schemas.records import Job
from paribus.store.results.packing import FINDINGS, Packed, pack, unpack, unpack_small

_PARSING_SECONDS = 120


class _Score(BaseModel):
    change: float | None = None


class _Rates(BaseModel):
    column: str
    groups: dict[str, Any]


class _Measured(BaseModel):
    fairness: list[_Rates] = []
    performance: "_Measured | None" = None

    @property
    def compared(self) -> list[str]:
        """A group that has no row, or no weight, has no rate."""
        return [
            one.column
            for one in (self.performance or self).fairness
            if sum(rate is not None for rate in one.groups.values()) > 1
        ]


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
    # The protected entries that had two groups or more. It is None until the result has been read.
    compared_entries: list[str] | None = None

    @property
    def rule(self) -> DecisionRule:
        parts = self.params.keys() & DecisionRule.model_fields.keys()
        return DecisionRule.model_validate({name: self.params[name] for name in parts})

    def seeks_unfairness(self, method: str) -> bool:
        return is_sought("unequal_selection", [GatedJob(method, self.params, False)])

    def examined(self, method: str) -> list[ProtectedEntry]:
        """List the protected entries, without those whose rates the job had no groups for."""
        entries, compared = self.rule.protected, self.compared_entries or ()
        if self.seeks_unfairness(method):
            return [one for one in entries if entry_name(one) in compared]
        return list(entries)

    @property
    def has_change(self) -> bool:
        return any(score.change is not None for score in self.scores)


async def read_findings(call: Caller, job: Job) -> JobFindings:
    """If the job's file of findings is missing or lacks what the gate needs, it is made again."""
    services, tenant = call
    with suppress(InputError, ValidationError):
        async with services.results.file(tenant, job, FINDINGS) as file:
            if file is not None:
                kept = JobFindings.model_validate_json(await to_thread.run_sync(unpack, file))
                if kept.compared_entries is not None or not kept.seeks_unfairness(job.method):
                    return kept
    async with services.results.packed(tenant, job) as result:
        if not (found := await services.limiters.small_results.run(tenant, _if_small, result)):
            async with services.limiters.old_results.admit(tenant):
                found = await call_in_process(_PARSING_SECONDS, f"{__name__}:_extract", result)
    with suppress(InputError, OSError, RedisError):  # The next call then makes it again.
        await services.results.keep(tenant, job, FINDINGS, pack(found))
    return JobFindings.model_validate_json(found)


def _if_small(result: Packed) -> bytes:
    return _extract(text) if (text := unpack_small(result)) else b""


def _extract(result: Packed) -> bytes:
    found = JobFindings.model_validate_json(text := unpack(result))
    found.result_sha256 = hashlib.sha256(text).hexdigest()
    found.compared_entries = _Measured.model_validate_json(text).compared
    return found.model_dump_json().encode()
