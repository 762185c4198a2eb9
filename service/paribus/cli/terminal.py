"""Results, records and progress in a terminal. Users' text cannot move its cursor."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import rich.table
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.text import Text
from tqdm import tqdm

from interpret_core import Result
from interpret_core.display.sections import Table
from interpret_core.display.text import printable, shorten
from interpret_core.errors import counted
from paribus.client.verifying import Verified
from paribus.schemas.audit import AuditEntry
from paribus.schemas.gate import GateDecision, StoredDecision
from paribus.schemas.records import Job, Model
from paribus.schemas.subscriptions import Subscription, Trigger
from paribus.schemas.usage import Usage

_BAR = "[{bar:30}] {n}/{total_fmt}"
_WIDEST_CELL, _WIDEST_NAME = 40, 30


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """On standard error, and only if a person is watching."""
    with tqdm(bar_format=_BAR, ascii=" #", leave=False, disable=None) as bar:

        def draw(done: int, total: int) -> None:
            bar.n, bar.total = done, max(total, done) or None
            bar.refresh()

        yield draw


def note(text: str) -> None:
    """On standard error, above any progress bar."""
    tqdm.write(printable(text), file=sys.stderr)


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
        return
    opening = result.opening()
    width = max((len(label) for label, _ in opening.verdict), default=0) + 2
    for label, text in opening.verdict:
        _paragraph(f"{label}:".ljust(width), text)
    if opening.verdict and opening.findings:
        _say("")
    for severity, text in opening.findings:
        _paragraph("Check: " if severity == "warning" else "Note:  ", text)
    for section in result.sections():
        if section.table:
            _say(f"\n{section.heading}\n")
            _table(section.table)
    _say("")
    for warning in opening.warnings:
        _paragraph("Warning: ", warning)
    if rule := result.rule_in_words():
        _paragraph("", rule)
    _say("This describes the model, not causes.")


def show_jobs(jobs: Sequence[Job], as_json: bool) -> None:
    if as_json:
        print(json.dumps([job.model_dump(mode="json") for job in jobs]))
        return
    header = ["Job", "Method", "Status", "Model", "Dataset", "Progress", "Created (UTC)"]
    rows = [
        [
            *(job.id, job.method, job.status, _name(job, "model"), _name(job, "dataset")),
            f"{job.progress.done}/{job.progress.total}",
            f"{job.created_at:%F %R}",
        ]
        for job in jobs
    ]
    _table(Table(header, rows), n_text=5)


def _name(job: Job, role: str) -> str:
    named = job.names.get(role)
    return f"{shorten(named.name, _WIDEST_NAME)}:{named.version}" if named else ""


def show_job(job: Job, as_json: bool) -> None:
    if as_json:
        print(json.dumps(job.model_dump(mode="json")))
    else:
        show_jobs([job], as_json=False)
        _say("")
        if outlook := outlook_of(job):
            _paragraph("", outlook)


def outlook_of(job: Job) -> str:
    """What it waits for, and when it should end."""
    sentences = [job.waiting.detail] if job.waiting else []
    if job.expected_finish_at:
        sentences.append(f"It should end at {job.expected_finish_at:%F %T} UTC.")
    return " ".join(sentences)


def show_rule(model: Model, as_json: bool) -> None:
    if as_json:
        return _json(model.decision)
    if (rule := model.decision) is None:
        return _say(f"{model.id} has no decision rule.")
    classes = model.info.classes if model.info else None
    if classes and rule.positive_class is None:
        rule = rule.model_copy(update={"positive_class": classes[1]})
    _paragraph("", f"The decision rule of {model.id}: {rule.in_words(bool(classes))}.")


def show_usage(usage: Usage, as_json: bool) -> None:
    if as_json:
        print(usage.model_dump_json())
        return
    month_ago = datetime.now(UTC).date() - timedelta(30)
    seconds = sum(spent for day, spent in usage.worker_seconds.items() if day > month_ago)
    rows = [
        ["Bytes", f"{usage.bytes:,}", f"{usage.max_bytes:,}"],
        ["Unfinished jobs", f"{usage.unfinished_jobs:,}", f"{usage.max_unfinished_jobs:,}"],
        *(
            [kind.capitalize(), f"{getattr(usage, kind):,}", ""]
            for kind in ("jobs", "models", "datasets", "subscriptions")
        ),
        ["Worker seconds in the last 30 days", f"{seconds:,.1f}", ""],
    ]
    _table(Table([f"Tenant {usage.tenant}", "Used", "Limit"], rows))


def show_subscriptions(found: Subscription | list[Subscription], as_json: bool) -> None:
    if as_json:
        return _json(found)
    rules = found if isinstance(found, list) else [found]
    rows = [
        [
            one.id,
            one.registered_model + (f"@{one.alias}" if one.alias else ""),
            one.dataset or "(by tags)",
            ", ".join(job.method for job in one.jobs),
        ]
        for one in rules
    ]
    _table(Table(["Subscription", "Models", "Dataset", "Jobs"], rows), n_text=4)
    for detail in {one.poll_error.detail for one in rules if one.poll_error}:
        _paragraph("Warning: ", detail)


def show_triggers(found: Trigger | list[Trigger], as_json: bool) -> None:
    if as_json:
        return _json(found)
    for one in found if isinstance(found, list) else [found]:
        version = f"{one.registered_model or 'Version'} {one.version}"
        _say(f"{one.created_at:%F %R}  {printable(version)}: {one.start.status}")
        if one.start.error:
            _paragraph("  ", one.start.error.detail)


def show_decision(decision: GateDecision, as_json: bool) -> None:
    if as_json:
        return _json(decision)
    for check in decision.checks:
        job = f" ({check.job})" if check.job else ""
        _say(printable(f"{check.method}: {check.status}{job}"))
        for one in check.findings:
            _paragraph("  ", f"{one.code}: {one.message}")
        if check.detail:
            _paragraph("  ", check.detail)
    for one in decision.waived:
        who = decision.actor if one.by == "request" else one.by
        why = f"Reason: {one.reason}" if one.reason else "No reason was given."
        _paragraph("", f"Waived by {who}: {one.code}. {why}")
        _paragraph("  ", one.message)
    if decision.id and decision.decided_at:
        when = f"{decision.decided_at:%F %R} UTC"
        _say(printable(f"Decision {decision.id}, asked by {decision.actor} at {when}."))
    subject = decision.uri or decision.model or "The jobs"
    advice = " Run this again, or raise --timeout." if decision.status == "pending" else ""
    _say(f"{printable(subject)}: {_outcome(decision)}.{advice}")


def _outcome(decision: GateDecision) -> str:
    waived = f", with {counted(len(decision.waived), 'waived finding')}"
    return decision.status + waived * bool(decision.waived)


def show_decisions(decisions: Sequence[StoredDecision], as_json: bool) -> None:
    if as_json:
        return _json(decisions)
    rows = [
        [one.id, str(one.model or one.uri), _outcome(one), one.actor, f"{one.decided_at:%F %R}"]
        for one in decisions
    ]
    _table(Table(["Decision", "Model", "Outcome", "Asked by", "Time (UTC)"], rows), n_text=5)


def show_verified(verified: Verified, is_anchored: bool, as_json: bool) -> None:
    if as_json:
        return _json(verified._asdict())
    show_decision(verified.decision, as_json=False)
    _say("")
    _paragraph("", f"All {verified.n_files} files match the manifest and the decision.")
    for file, role in verified.roles.items():
        _paragraph("", f"{file} is the decision's {role}.")
    for job in verified.deleted:
        _paragraph("Incomplete: ", f"{job} had been deleted, so only its hashes are here.")
    _say(f"The decision's SHA-256 is {verified.decision.sha256}.")
    proof = (
        "That is the hash you gave, so the decision and the JSON results are the originals."
        if is_anchored
        else "Anyone can make a zip that agrees with itself. To prove that this is the original, "
        "pass the hash from the audit log as --sha256."
    )
    _paragraph("", proof)


def show_entries(entries: list[AuditEntry], as_json: bool) -> None:
    if as_json:
        return _json(entries)
    for one in entries:
        _say(printable(f"{one.id}  {one.at:%F %T}  {one.actor}  {one.action}  {one.subject}"))
        if one.details:
            _paragraph("  ", json.dumps(one.details, ensure_ascii=False))


def _json(shown: object) -> None:
    print(json.dumps(to_jsonable_python(shown)))


def _say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _paragraph(lead: str, text: str) -> None:
    columns = max(min(shutil.get_terminal_size().columns, 100), 40)
    _say(textwrap.fill(lead + printable(text), columns, subsequent_indent=" " * len(lead)))


def _table(table: Table, n_text: int = 1) -> None:
    """The first columns are text, set to the left; the others numbers, set to the right."""
    grid = rich.table.Table.grid(padding=(0, 0, 0, 2), collapse_padding=False, pad_edge=True)
    for place in range(len(table.header)):
        grid.add_column(justify="left" if place < n_text else "right")
    for row in (table.header, *table.rows):
        grid.add_row(*(Text(shorten(cell, _WIDEST_CELL)) for cell in row))
    # As wide as it needs, since a number that is cut or folded would mislead.
    console = Console(width=sys.maxsize, color_system=None)
    with console.capture() as shown:
        console.print(grid, end="")
    _say(shown.get().rstrip("\n"))
