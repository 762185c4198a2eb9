"""Which findings reject a model, and who has waived the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from interpret_core.methods.gating import FailOn, GatedJob, Judgement
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule
from paribus.gateway.gate.departures import DEPARTURES
from paribus.gateway.job_findings import JobFindings
from paribus.schemas.gate import GateRequest, Waiver
from paribus.schemas.records import Job
from paribus.schemas.subscriptions import Subscription

_EVERY_WARNING = ("warning",)
_REFERENCE_ADVICE = "Give the subscription a 'reference'."


class Verdict(NamedTuple):
    judgement: Judgement
    waived: list[Waiver]
    notes: list[Finding]
    # The codes that the request lets through, and the subscription or the default would not.
    excused: list[str]


@dataclass(frozen=True)
class Policy:
    """A request's `fail_on` and `allow`, on top of those that a subscription states ahead."""

    request: GateRequest
    subscription: Subscription | None = None

    def judge(self, job: Job, found: JobFindings, departures: list[Finding]) -> Verdict:
        def judged(codes: Sequence[str], allow: Sequence[str]) -> Judgement:
            own = FailOn(codes, allow).judge(job.method, found.findings, found.has_change)
            # These say that findings may be missing, so they count whatever `fail_on` names.
            faults = [one for one in departures if one.code not in allow]
            return Judgement([*faults, *own.rejecting], None if faults else own.undecided)

        request, ahead = self.request, self.subscription
        codes, allow = (ahead and ahead.fail_on) or _EVERY_WARNING, ahead.allow if ahead else []
        standing = judged(codes, allow)
        # A request that names a code wants it to count, even if the subscription allows it.
        allow = [code for code in allow if code not in (request.fail_on or ())]
        final = judged(request.fail_on or codes, [*allow, *request.allow])
        waived, notes, excused = [], [], []
        for one in (*departures, *found.findings):
            if one in final.rejecting:
                continue
            if one in standing.rejecting:
                waived.append(Waiver(**dict(one), job=job.id, by="request", reason=request.reason))
                excused.append(one.code)
            elif ahead and one.severity == "warning":
                waived.append(Waiver(**dict(one), job=job.id, by=ahead.id, reason=ahead.reason))
            else:
                notes.append(one)
        if standing.undecided and not (final.undecided or final.rejecting):
            excused.append("a missing score")
        return Verdict(final, waived, notes, excused)


def check_codes(
    fail_on: Sequence[str] | None,
    allow: Sequence[str],
    jobs: Sequence[GatedJob],
    job_name: str = "subscribed job",
    reference_advice: str = _REFERENCE_ADVICE,
) -> None:
    """Refuse a code that does not exist, or that none of the jobs looks for."""

    def of_jobs(codes: Iterable[str]) -> list[str]:
        return [code for code in codes if code not in DEPARTURES]

    FailOn(of_jobs(fail_on or ()), of_jobs(allow)).check(jobs, job_name, reference_advice)


def planned_job(
    method: str, params: dict[str, object], rule: DecisionRule | None, has_reference: bool
) -> GatedJob:
    """Describe a job that has yet to run, and will follow the rule where it does not differ."""
    own = {name: value for name, value in params.items() if value}
    return GatedJob(method, params | (rule.stated if rule else {}) | own, has_reference)
