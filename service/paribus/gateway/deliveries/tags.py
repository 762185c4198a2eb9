"""The tags of a model version: a few for each method, which tell of its latest job."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

from paribus.gateway.context import Services

# `status` comes last, so that whoever waits for it finds the others.
_TAGS = (
    *("model", "submitted_at", "job", "link", "features", "scores"),
    *("warnings", "against", "error", "status"),
)
# What a result calls the score of the job's own model on the job's own rows.
_OWN_SCORE = ("value", "model", "dataset")
_LEADING = 5
_LONGEST = 5000  # what every backend of MLflow takes


async def set_tags(
    services: Services,
    name: str,
    version: int,
    run_id: str | None,
    method: str,
    submitted_at: datetime,
    facts: dict[str, str | None],
) -> None:
    """Tags of the method that are not in `facts` are deleted, and without a status all are."""
    facts = facts | {
        "model": f"models:/{name}/{version}",
        "submitted_at": submitted_at.isoformat(timespec="milliseconds"),
    }
    tags = {tag: (facts.get(tag) or "")[:_LONGEST] or None for tag in _TAGS}
    await services.mlflow.ask(
        "set_tags", name=name, version=version, run_id=run_id, prefix=prefix_of(method), tags=tags
    )


def prefix_of(method: str) -> str:
    return f"paribus.{method}."


def summary(result: dict[str, Any]) -> dict[str, str | None]:
    findings = [one for one in result.get("findings", ()) if one["severity"] == "warning"]
    codes = dict.fromkeys(
        one["code"] for one in (findings if "findings" in result else result["warnings"])
    )
    return {
        "features": ", ".join(_leading_features(result)),
        "scores": ", ".join(f"{name}={value:.6g}" for name, value in scores(result).items()),
        "warnings": ", ".join(codes),
    }


def scores(result: dict[str, Any]) -> dict[str, float]:
    """The model's own score by each metric, and any change, under names that MLflow takes."""
    found = {}
    for score in result.get("scores") or ():
        name = re.sub(r"[^A-Za-z0-9_-]", "_", score["metric"])
        found[name] = next((score[own] for own in _OWN_SCORE if own in score), None)
        found[f"{name}.change"] = score.get("change")
    return {name: value for name, value in found.items() if value is not None}


def _leading_features(result: dict[str, Any]) -> list[str]:
    """By the first metric, if the result has importances or holds another result that has."""
    results = [result, *(one for one in result.values() if isinstance(one, dict))]
    rows: list[Any] = next((one["importances"] for one in results if "importances" in one), [])
    first = [row for row in rows if row["metric"] == rows[0]["metric"]]
    # Of two models' importances, it is the candidate's that count.
    sizes = {row["feature"]: row["model"] if "against" in row else row["mean"] for row in first}
    return [name for name, size in Counter(sizes).most_common(_LEADING) if size > 0]
