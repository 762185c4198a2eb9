"""The case of jobs that the caller names.

Any writer may have submitted them, so they are held against the rule that an admin has stated.
"""

from collections.abc import Iterator
from contextlib import suppress

from interpret_core.errors import InputError, listing
from interpret_core.methods import METHODS
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule
from paribus.gateway.context import Caller
from paribus.gateway.gate import departures
from paribus.gateway.gate.checks import Case
from paribus.gateway.gate.policy import Policy, check_codes, planned_job
from paribus.gateway.job_findings import JobFindings, read_findings
from paribus.gateway.submission import inspected
from paribus.schemas.gate import GateRequest
from paribus.schemas.records import Dataset, Job, Model
from paribus.store.sieve import Sieve, entry


async def judge_jobs(call: Caller, request: GateRequest) -> Case:
    jobs = [await call.get(Job, one) for one in sorted(set(request.jobs or ()))]
    _require_judgeable(jobs)
    planned = [planned_job(j.method, j.params, j.decision, bool(j.reference)) for j in jobs]
    advice = "Submit the job with a 'reference'."
    check_codes(request.fail_on, request.allow, planned, "given job", advice)
    model = await call.get(Model, jobs[0].model)
    holder = await _holder_of_rule(call, model)
    rule = (holder and holder.decision) or None
    case = Case(call, facts={"uri": None, "rule": rule})
    done = {job.id: await read_findings(call, job) for job in jobs if job.status == "succeeded"}
    if done and rule and rule.stated:
        # A job may end before its model's inspection, and the rule's cut needs the classes.
        model.info = await inspected(call, model)
    sizes = {job.id: await _dataset_rows(call, job) for job in jobs}
    whose, remedy = "The model's decision rule", "Submit a report that follows the model's rule."
    if holder and holder.id != model.id:
        whose = f"This model has no decision rule, so that of {holder.id} counts, which"
        remedy = "Submit a report with that rule, or have an admin state this model's own."
    left_out = _unexamined(rule, model, [(j, done[j.id]) for j in jobs if j.id in done])

    def departs(job: Job, found: JobFindings) -> Iterator[Finding]:
        if left_out and len(done) == len(jobs) and job is jobs[0]:
            yield departures.unexamined_groups(left_out, whose, remedy)
        if rule and rule.stated and model.info:
            yield from departures.other_decisions(
                rule, found.rule, job.method, model.info, whose, remedy
            )
        yield from departures.narrowings(job.method, job.params, sizes[job.id])

    for job in jobs:
        await case.judge(job, Policy(request), departs)
    return case


def _require_judgeable(jobs: list[Job]) -> None:
    if len(models := {job.model for job in jobs}) > 1:
        message = f"A decision is about one model, and these jobs have {listing(sorted(models))}."
        raise InputError("invalid_request", f"{message} Ask about each model apart.", option="jobs")
    if job := next((job for job in jobs if not METHODS[job.method].finding_codes), None):
        having = ", ".join(name for name, plan in METHODS.items() if plan.finding_codes)
        message = (
            f"{job.id} is a job of {job.method}, which has no findings. Give one of: {having}."
        )
        raise InputError("invalid_request", message, option="jobs")


async def _holder_of_rule(call: Caller, model: Model) -> Model | None:
    """Uploading a model again, or as its next version, must not shed its rule."""
    if model.decision:
        return model
    sieves = [Sieve({"name": model.name})] if model.name else []
    for sieve in (*sieves, Sieve(texts=[[entry("sha256", model.sha256)]])):
        found = await call.services.records.page(
            call.tenant, Model, lambda one: bool(one.decision), 1, None, sieve
        )
        if found.items:
            return found.items[0]
    return None


async def _dataset_rows(call: Caller, job: Job) -> int:
    """If the dataset is gone, it may have had more rows than any sample."""
    with suppress(InputError):
        return (await call.get(Dataset, job.dataset or "")).n_rows
    return 2**63


def _unexamined(
    rule: DecisionRule | None, model: Model, results: list[tuple[Job, JobFindings]]
) -> list[str]:
    """List the rule's protected entries whose selection rates no job has compared."""
    examined = [
        one
        for job, found in results
        if found.seeks_unfairness(job.method)
        for one in found.examined(job.method)
    ]
    names = model.info.names if model.info else ()
    return departures.unexamined(rule.protected if rule else (), examined, names)
