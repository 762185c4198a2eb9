"""Putting the gate's decision into a version's tags. They hold codes, and no one's sentences."""

from collections.abc import Iterable
from datetime import datetime

from interpret_core.errors import InputError
from interpret_core.planning.results import Finding
from paribus.gateway.context import Services
from paribus.gateway.deliveries.sender import PermanentFailure
from paribus.gateway.mlflow.addresses import parse_uri, require_access
from paribus.schemas.gate import StoredDecision
from paribus.schemas.records import Fields

GATE_PREFIX = "paribus.gate."
# `status` comes last, so that whoever waits for it finds the others.
_TAGS = (
    *("model", "submitted_at", "decision", "sha256", "actor", "console"),
    *("rejecting", "waived", "status"),
)


async def tag_decision(services: Services, fields: Fields) -> None:
    decision = StoredDecision.from_fields(fields)
    address = parse_uri(decision.uri or "")
    name, version = address.name or "", address.version or 0
    require_access(services.settings, fields["tenant"], name)
    for subscription in decision.subscriptions:
        _, trigger = await services.subscriptions.latest_trigger(subscription, name, version)
        if int(trigger.get("created", 0)) > int(fields["created"]):
            return  # New jobs have been started since, so the decision is out of date.
    facts = {
        "decision": decision.id,
        "sha256": decision.sha256,
        "actor": decision.actor,
        "console": (url := services.settings.public_url) and f"{url}/decisions/{decision.id}",
        "rejecting": _codes(one for check in decision.checks for one in check.findings),
        "waived": _codes(decision.waived),
        "status": decision.status,
    }
    try:
        await set_gate_tags(services, name, version, decision.decided_at, facts)
    except InputError as error:
        if error.code == "not_found":
            raise PermanentFailure(error.code, error.message) from None
        raise


async def set_gate_tags(
    services: Services, name: str, version: int, time: datetime, facts: dict[str, str | None]
) -> None:
    """Without a status, the tags of any decision before `time` are deleted."""
    facts = facts | {
        "model": f"models:/{name}/{version}",
        "submitted_at": time.isoformat(timespec="milliseconds"),
    }
    tags = {tag: facts.get(tag) or None for tag in _TAGS}
    await services.mlflow.set_tags(name, version, None, GATE_PREFIX, tags)


def _codes(findings: Iterable[Finding]) -> str:
    return ", ".join(dict.fromkeys(one.code for one in findings))
