"""Judging jobs one by one, and gathering what the decision on them has to say."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from interpret_core.errors import InputError
from interpret_core.methods.gating import GatedJob
from interpret_core.planning.results import Finding
from paribus.gateway.context import Caller
from paribus.gateway.gate.policy import Policy
from paribus.gateway.job_findings import JobFindings, read_findings
from paribus.schemas.gate import GateCheck, JudgedFile, Waiver
from paribus.schemas.records import Dataset, Job, Model, Upload

Departures: TypeAlias = Callable[[Job, JobFindings], Iterable[Finding]]

_ROLES: dict[str, type[Upload]] = {
    "model": Model,
    "against": Model,
    "dataset": Dataset,
    "reference": Dataset,
}


@dataclass
class Case:
    """What has been judged so far, for one request."""

    call: Caller
    checks: list[GateCheck] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    # The triggers that started the jobs. They say which jobs are current, so they are kept too.
    triggers: list[str] = field(default_factory=list)
    # The jobs that have a result, with the parameters that they used.
    results: list[GatedJob] = field(default_factory=list)
    waived: list[Waiver] = field(default_factory=list)
    # What the request lets through beyond the standing policy, which only an admin may.
    excused: list[str] = field(default_factory=list)
    # Further fields of the decision.
    facts: dict[str, Any] = field(default_factory=lambda: {"uri": None})
    write_back: bool = False

    async def judge(self, job: Job, policy: Policy, departures: Departures) -> None:
        subscription = policy.subscription.id if policy.subscription else None
        check = GateCheck(
            subscription=subscription, method=job.method, status="pending", job=job.id
        )
        self.checks.append(check)
        self.jobs.append(job)
        if job.is_pending:
            return
        found = await read_findings(self.call, job) if job.status == "succeeded" else None
        check.inputs, check.target = await self._inputs(job, found), job.target
        check.weight, check.offset = job.weight, job.offset
        if found is None:
            check.status = "undecided"
            check.detail = job.error.detail if job.error else "The job was cancelled."
            return
        verdict = policy.judge(job, found, list(departures(job, found)))
        check.findings, check.detail = verdict.judgement
        check.status = "undecided" if check.detail else "rejected" if check.findings else "passed"
        check.notes, check.n_rows, check.rule = verdict.notes, found.n_rows, found.rule
        check.result_sha256 = found.result_sha256
        params = found.params | {"protected": found.examined(job.method)}
        self.results.append(GatedJob(job.method, params, bool(job.reference)))
        self.waived += verdict.waived
        self.excused += verdict.excused

    async def _inputs(self, job: Job, found: JobFindings | None) -> dict[str, JudgedFile]:
        """A result names the hashes of its files, even if they have been deleted since."""
        inputs = {}
        for role, kind in _ROLES.items():
            if (upload := getattr(job, role)) is None:
                continue
            if (sha256 := getattr(found, f"{role}_sha256", None)) is None:
                with suppress(InputError):
                    sha256 = (await self.call.get(kind, upload)).sha256
            name = job.names.get(role)
            spelt = name.model_dump(include={"name", "version"}) if name else {}
            inputs[role] = JudgedFile(id=upload, sha256=sha256, **spelt)
        return inputs
