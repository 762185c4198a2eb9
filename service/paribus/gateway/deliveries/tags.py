"""The tags of a model version: a few for each method, which tell of its latest job."""

import re
from datetime import datetime

from paribus.gateway.context import Services
from paribus.gateway.deliveries.digest import Digest
from paribus.schemas.problems import Problem

# `status` comes last, so that whoever waits for it finds the others.
_TAGS = (
    *("model", "submitted_at", "job", "link", "console", "features", "scores"),
    *("warnings", "against", "error", "status"),
)
# The messages of these errors name models and columns. Any other message may quote a row.
_SHAREABLE_ERRORS = (
    *("not_found", "forbidden", "too_large", "no_rival", "unknown_alias"),
    *("dataset_required", "target_required"),
    *("pickled_model", "unsupported_model", "untrusted_type", "incompatible_version"),
    *("missing_package", "missing_column", "unknown_feature"),
)
_LEADING = 5
_LONGEST = 5000  # Every backend of MLflow takes this many characters.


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
    await services.mlflow.set_tags(name, version, run_id, prefix_of(method), tags)


def prefix_of(method: str) -> str:
    return f"paribus.{method}."


def error_tag(problem: Problem, place: str) -> str:
    """`place` names where in Paribus the whole message is."""
    if problem.code in _SHAREABLE_ERRORS:
        return problem.detail
    return f"{problem.code}. {place} has the cause."


def result_tags(digest: Digest) -> dict[str, str | None]:
    flags = digest.warnings if digest.findings is None else digest.findings
    codes = dict.fromkeys(one.code for one in flags if one.severity == "warning")
    ranked = next(filter(None, map(Digest.ranked_importances, digest.parts)), [])
    return {
        "features": ", ".join(one.feature for one in ranked[:_LEADING] if (one.own or 0) > 0),
        "scores": ", ".join(f"{name}={value:.6g}" for name, value in scores(digest).items()),
        "warnings": ", ".join(codes),
    }


def scores(digest: Digest) -> dict[str, float]:
    """The model's own score by each metric, and any change, under names that MLflow takes."""
    found: dict[str, float | None] = {}
    for score in digest.scores:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", score.metric)
        found |= {name: score.own, f"{name}.change": score.change}
    return {name: value for name, value in found.items() if value is not None}
