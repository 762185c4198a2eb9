"""The tags of a model version: a few for each method, which tell of its latest job."""

from datetime import datetime
from typing import Any

from paribus.gateway.context import Parts

# `status` comes last, so that whoever waits for it finds the others.
_TAGS = ("submitted_at", "job", "link", "features", "warnings", "against", "error", "status")
_LEADING = 5
_LONGEST = 5000  # what every backend of MLflow takes


async def set_tags(
    parts: Parts,
    name: str,
    version: int,
    run_id: str | None,
    method: str,
    submitted_at: datetime,
    facts: dict[str, str | None],
) -> None:
    """Tags of the method that are not in `facts` are deleted."""
    facts = facts | {"submitted_at": submitted_at.isoformat(timespec="milliseconds")}
    await parts.registry.ask(
        "set_tags",
        name=name,
        version=version,
        run_id=run_id,
        tags={
            f"paribus.{method}.{tag}": (facts.get(tag) or "")[:_LONGEST] or None for tag in _TAGS
        },
        age=f"paribus.{method}.submitted_at",
    )


def summary(result: dict[str, Any]) -> dict[str, str | None]:
    findings = [one for one in result.get("findings", ()) if one["severity"] == "warning"]
    codes = dict.fromkeys(
        one["code"] for one in (findings if "findings" in result else result["warnings"])
    )
    return {"features": ", ".join(_leading_features(result)), "warnings": ", ".join(codes)}


def _leading_features(result: dict[str, Any]) -> list[str]:
    """By the first metric, for the methods that rank."""
    rows = result.get("permutation_importance", result).get("importances", [])
    size = "model" if result["method"] == "compare" else "mean"
    used = [row for row in rows if row["metric"] == rows[0]["metric"] and row[size] > 0]
    return [row["feature"] for row in sorted(used, key=lambda row: -row[size])[:_LEADING]]
