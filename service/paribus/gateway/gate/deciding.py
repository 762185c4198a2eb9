"""Answering a request to the gate, and storing every answer that is not `pending`."""

from interpret_core.methods.gating import unsought_warnings
from paribus.gateway.context import Caller
from paribus.gateway.gate.plain_jobs import judge_jobs
from paribus.gateway.gate.versions import judge_version
from paribus.schemas.gate import GateDecision, GateRequest


async def decide(call: Caller, request: GateRequest) -> GateDecision:
    case = await (judge_jobs if request.jobs else judge_version)(call, request)
    statuses = {check.status for check in case.checks}
    status = next((s for s in ("pending", "rejected", "undecided") if s in statuses), "passed")
    if case.excused:
        attempt = f"Waiving {', '.join(sorted(set(case.excused)))}"
        await call.require("admin", attempt, case.facts["uri"] or case.jobs[0].model)
    decision = GateDecision.model_validate(
        case.facts
        | {
            "status": status,
            "model": next((one.inputs["model"] for one in case.checks if one.inputs), None),
            "checks": case.checks,
            "waived": case.waived,
            "not_checked": [] if status == "pending" else unsought_warnings(case.results),
            "reason": request.reason,
            "fail_on": request.fail_on and sorted(set(request.fail_on)),
            "allow": sorted(set(request.allow)),
        }
    )
    if status == "pending":
        return decision
    shared = {
        name: value
        for job in case.jobs[:1]
        for name, value in job.labels.items()
        if all(other.labels.get(name) == value for other in case.jobs)
    }
    return await call.services.decisions.add(
        call.tenant, decision, shared, case.triggers, write_back=case.write_back
    )
