"""The model card: a decision and the main figures behind it, on one printed page."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from interpret_core.display.numbers import interval_text, number
from interpret_core.display.sections import Table
from interpret_core.display.text import printable, shorten
from interpret_core.metrics.words import as_read, interval_as_read, metric_words
from paribus.gateway.deliveries.digest import Digest
from paribus.schemas.evidence import report_path
from paribus.schemas.gate import GateCheck, StoredDecision

# The page holds no more than this. It says how much it leaves to the other files.
_MOST_FINDINGS, _MOST_ROWS, _MOST_FEATURES, _MOST_FILES = 6, 4, 6, 5
_ROLES = {"model": "Model", "against": "Compared with", "dataset": "Data", "reference": "Reference"}


def model_card(decision: StoredDecision, content: Path, deleted: list[str]) -> str:
    """`content` is the folder that holds the results of the jobs that are not `deleted`."""
    results: list[dict[str, Any]] = [
        json.loads((content / report_path(one.method, one.job, "json")).read_bytes())
        for one in sorted(decision.checks, key=lambda one: one.method != "report")
        if one.job and one.result_sha256 and one.job not in deleted
    ]
    digests = [Digest.of(one) for one in results]
    findings, files = list(_findings(decision)), _files(decision.checks)
    return _TEMPLATES.get_template("card.html").render(
        title=str(decision.model or decision.uri),
        decision=decision,
        facts=_facts(decision, results, digests),
        findings=findings[:_MOST_FINDINGS],
        further_findings=len(findings[_MOST_FINDINGS:]),
        tables={"Scores": _scores(digests), "Fairness": _fairness(digests)},
        most_rows=_MOST_ROWS,
        files=files[:_MOST_FILES],
        further_files=len(files[_MOST_FILES:]),
        deleted=deleted,
    )


def _facts(
    decision: StoredDecision, results: list[dict[str, Any]], digests: list[Digest]
) -> dict[str, str | None]:
    first = results[0] if results else {}
    checks = sorted(decision.checks, key=lambda one: one.method != "report")
    check = next((one for one in checks if one.rule), None)
    classes = ", ".join(map(str, first.get("classes") or ()))
    parts = (part for digest in digests for part in digest.parts)
    ranked = next(filter(None, map(Digest.ranked_importances, parts)), [])
    leading = [one.feature for one in ranked[:_MOST_FEATURES] if (one.own or 0) > 0]
    facts: dict[str, str | None] = {
        "Version": decision.uri,
        "Kind": f"{first.get('estimator', '')}{f', with the classes {classes}' * bool(classes)}",
    }
    if check and check.rule:
        target = ", ".join(check.target) if isinstance(check.target, list) else check.target
        facts["Judged on"] = (
            f"{check.n_rows or 0:,} rows of {check.inputs.get('dataset', 'no dataset')}"
            + f", with the target {target}" * bool(target)
            + f", weighted by {check.weight}" * bool(check.weight)
            + f", with the offset {check.offset}" * bool(check.offset)
        )
        is_classifier = bool(classes) or check.rule.positive_class is not None
        facts["Decision rule"] = check.rule.in_words(is_classifier)
    return facts | {
        "Relies most on": ", ".join(leading),
        "Jobs": ", ".join(f"{one.method} ({one.status})" for one in checks),
        "Not looked for": ", ".join(decision.not_checked),
    }


def _findings(decision: StoredDecision) -> Iterator[tuple[str, str, str, str, str | None]]:
    """Give each line's label, code, method, message and any remark."""
    for check in decision.checks:
        if check.status == "undecided":
            yield "Undecided", "no result", check.method, check.detail or "", None
        for found in check.findings:
            yield "Rejects", found.code, check.method, found.message, None
    methods = {check.job: check.method for check in decision.checks}
    for one in decision.waived:
        who = decision.actor if one.by == "request" else f"the subscription {one.by}"
        why = f": {one.reason}" if one.reason else ", with no reason given."
        yield "Waived", one.code, methods[one.job], one.message, f"By {who}{why}"


def _scores(digests: list[Digest]) -> Table:
    rows = []
    for digest in digests:
        for one in digest.scores:
            value = one.own if one.change is None else one.change
            if value is None:
                continue
            name = metric_words(one.metric, capital=True)
            if one.change is not None:
                name += f", change from the {'reference' if one.against is None else 'other model'}"
            interval = interval_text(interval_as_read(one.metric, one.ci), 3)
            rows.append((name, number(as_read(one.metric, value), digits=3), interval))
    return Table(["Metric", "Value", "95% interval"], [list(one) for one in dict.fromkeys(rows)])


def _fairness(digests: list[Digest]) -> Table:
    rows = [
        (
            one.column + ("" if gap.outcome is None else f", for {gap.outcome}"),
            number(gap.value, digits=2),
            interval_text(gap.ci, 2),
        )
        for digest in digests
        for part in digest.parts
        if part.method == "performance"
        for one in part.fairness
        for gap in filter(None, (one, one.opposite))
        if gap.value is not None and one.measure.endswith("ratio")
    ]
    header = ["Lowest rate ÷ highest, by", "Ratio", "95% interval"]
    return Table(header, [list(one) for one in dict.fromkeys(rows)])


def _files(checks: list[GateCheck]) -> list[tuple[str, str, str | None]]:
    inputs = (entry for check in checks for entry in check.inputs.items())
    return list(dict.fromkeys((_ROLES[role], str(one), one.sha256) for role, one in inputs))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__, ""),
    autoescape=True,
    finalize=printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["shorten"] = shorten
