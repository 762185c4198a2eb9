"""A result as one HTML file. The charts are drawn here, so the page reads without any script."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from xml.etree import ElementTree

from interpret_core.display.chart import Spec
from interpret_core.display.contents import as_chart, sections
from interpret_core.display.sections import Section, Table
from interpret_core.display.text import printable, shorten
from interpret_core.methods.report.result import ReportResult, Summary
from interpret_core.planning.results import Result

STYLE = files(__package__).joinpath("page.css").read_text("utf-8")
SCRIPT = files(__package__).joinpath("tooltips.js").read_text("utf-8")

_TITLES = {
    "report": "Model report",
    "compare": "Model comparison",
    "ale": "Accumulated local effects",
}
_CAVEAT = (
    "This page describes the model, not causes. It shows how predictions respond to the inputs on "
    "these rows, and not what would happen if someone changed those things in the world."
)
_MOST_WARNINGS = 12


def script_source(script: str) -> str:
    """How a content security policy allows exactly this script."""
    return f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"


POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    f"form-action 'none'; script-src {script_source(SCRIPT)}"
)


def page(result: Result, origin: Mapping[str, str] | None = None) -> str:
    """`origin` says where the result came from, such as the names of files or the id of a job."""
    title = _TITLES.get(result.method, result.method.replace("_", " ").capitalize())
    body = [
        f"<header><h1>{_text(title)}</h1><p>{_text(_summary(result))}</p>",
        # Only a model that was loaded from a file can differ from its owner's.
        f"<p>{_text(_checks(result))}</p></header>" if result.model_sha256 else "</header>",
        *_findings(result),
        *(_section(section, i) for i, section in enumerate(sections(result))),
        *_warnings(result),
        _provenance(result, origin or {}),
        f"<footer>{_CAVEAT}</footer>",
    ]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{_text(title)}</title><style>{STYLE}</style></head>'
        f'<body><main>{"".join(body)}</main><div id="tip" role="tooltip" hidden></div>'
        f"<script>{SCRIPT}</script></body></html>\n"
    )


def _text(text: object) -> str:
    return escape(printable(text))


def _breakable(name: str) -> str:
    return _text(name).replace("_", "_<wbr>")


def _summary(result: Result) -> str:
    facts = [result.estimator] if isinstance(result, ReportResult) else []
    if isinstance(result, Summary):
        facts.append(f"Target: {shorten(', '.join(result.target), 80)}")
        facts += [f"Weight: {shorten(result.weight, 80)}"] if result.weight else []
    facts.append("No dataset" if result.n_rows is None else f"{result.n_rows:,} rows")
    return " · ".join(facts)


def _checks(result: Result) -> str:
    if not result.prediction_checks:
        return "The model was not checked against its owner's own predictions."
    clauses = []
    for check in result.prediction_checks:
        which = "the model" if check.model == "model" else "the model that it is compared with"
        judge = "the predictions of its owner's live object"
        if check.columns:
            judge = f"its owner's predictions in {shorten(', '.join(check.columns), 80)}"
        clauses.append(f"{which} reproduces {judge} on {check.n_rows:,} rows")
    return f"Checked: {'; '.join(clauses)}."


def _findings(result: Result) -> Iterator[str]:
    if isinstance(result, Summary) and result.findings:
        items = "".join(
            f'<li class="{one.severity}"><b>{"Check" if one.severity == "warning" else "Note"}</b>'
            f"<span>{_text(one.message)}</span></li>"
            for one in result.findings
        )
        yield f'<section><h2>Findings</h2><ul class="findings">{items}</ul></section>'


def _warnings(result: Result) -> Iterator[str]:
    said = {one.message for one in result.findings} if isinstance(result, Summary) else set()
    messages = [one.message for one in result.warnings if one.message not in said]
    if len(messages) > _MOST_WARNINGS:
        rest = f"The JSON result holds {len(messages) - _MOST_WARNINGS:,} more."
        messages = [*messages[:_MOST_WARNINGS], rest]
    if messages:
        items = "".join(f"<li>{_text(message)}</li>" for message in messages)
        yield f'<section><h2>Read with care</h2><ul class="care">{items}</ul></section>'


def _section(section: Section, number: int) -> str:
    figures = "".join(
        f"<figure>{_svg(chart, f'c{number}-{i}-')}</figure>"
        for i, chart in enumerate(section.charts)
    )
    table = _table(section.table) if section.table else ""
    if len(section.charts) == 1:
        body = f'<div class="beside">{figures}{table}</div>'
    else:
        body = f'<div class="charts">{figures}</div>' * bool(figures) + table
    return f"<section><h2>{_text(section.heading)}</h2><p>{_text(section.note)}</p>{body}</section>"


def _table(table: Table) -> str:
    head = "".join(f'<th scope="col">{_breakable(name)}</th>' for name in table.header)
    rows = "".join(
        f'<tr><th scope="row"><bdi>{_breakable(shorten(name, 120))}</bdi></th>'
        + "".join(f"<td>{_text(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in table.rows
    )
    body = f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody>"
    return f'<div class="table"><table>{body}</table></div>'


def _svg(spec: Spec, prefix: str) -> str:
    """With ids of its own, since all the charts of a page share one document."""
    root = ElementTree.fromstring(as_chart(spec).to_svg())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        for name in ("id", "clip-path", "fill", "stroke"):
            if value := element.get(name):
                own = prefix + value if name == "id" else value.replace("url(#", f"url(#{prefix}")
                element.set(name, own)
    return ElementTree.tostring(root, encoding="unicode")


def _provenance(result: Result, origin: Mapping[str, str]) -> str:
    params = result.model_dump(mode="json", include={"params"})["params"]
    facts = {
        **origin,
        "Method": result.method,
        "Model SHA-256": result.model_sha256,
        "Against SHA-256": getattr(result, "against_sha256", None),
        "Dataset SHA-256": result.dataset_sha256,
        "Engine": result.engine,
        "Versions": ", ".join(f"{name} {number}" for name, number in result.versions.items()),
        "Parameters": json.dumps(params, ensure_ascii=False),
    }
    items = "".join(
        f"<dt>{_text(name)}</dt><dd>{_text(value)}</dd>" for name, value in facts.items() if value
    )
    return f"<section><h2>To reproduce this</h2><dl>{items}</dl></section>"
