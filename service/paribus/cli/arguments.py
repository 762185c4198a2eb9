"""The arguments of the commands that explain models and look at jobs."""

import argparse
import json
import sys
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

_EXIT_CODES = (
    "exit codes: 0 done; 1 bad input or a failed job; 2 wrong usage; 3 a finding named in "
    "--fail-on; 4 the service cannot be reached or refuses the key"
)
_TABLE = "a table's file; with --url also an id or a name"
DECISION_HELP = "the decision rule: a JSON file, or the JSON itself"
_STATUSES = ("queued", "running", "succeeded", "failed", "cancelled")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    explain = _command(commands, "explain", "explain a model, and write report.html")
    explain.add_argument(
        "model",
        metavar="MODEL",
        help="a file; with --url also an id, a name or a model server's URL",
    )
    explain.add_argument("dataset", metavar="DATA", nargs="?", help=_TABLE)
    explain.add_argument("--method", default="report", help="default: %(default)s")
    explain.add_argument(
        "--reference",
        metavar="DATA",
        help="a second table: the background, the source of new values, or the earlier rows",
    )
    explain.add_argument(
        "--against", metavar="MODEL", help="for counterfactuals: the model of earlier advice"
    )
    explain.set_defaults(run=partial(_run, "explain"))

    compare = _command(commands, "compare", "compare a model with another on the same rows")
    compare.add_argument(
        "model",
        metavar="MODEL",
        help="a file; with --url also an id, a name or a model server's URL",
    )
    compare.add_argument(
        "against", metavar="AGAINST", help="the model to compare with, in any form of MODEL"
    )
    compare.add_argument("dataset", metavar="DATA", help=_TABLE)
    compare.set_defaults(
        method="compare", reference=None, rows_out=None, run=partial(_run, "explain")
    )
    for command in (explain, compare):
        _add_request(command)

    purpose = "list, show and cancel a service's jobs"
    jobs = commands.add_parser("jobs", help=purpose, description=purpose)
    actions = jobs.add_subparsers(required=True, metavar="ACTION")
    listing = _command(actions, "list", "list jobs, newest first")
    listing.add_argument("--status", choices=_STATUSES)
    listing.add_argument("--method")
    for role in ("model", "dataset"):
        listing.add_argument(f"--{role}", metavar="NAME", help="or NAME:VERSION, or an id")
    for bound, meaning in (("since", "then or later"), ("before", "before then")):
        listing.add_argument(
            f"--{bound}",
            type=iso_time,
            metavar="TIME",
            help=f"created {meaning}; UTC unless it says",
        )
    listing.add_argument("--limit", type=whole_number, default=20, help="default: %(default)s")
    show = _command(actions, "show", "show a job, and its result if it has one")
    show.add_argument(
        "--out", type=Path, metavar="FILE", help="also write .html, .svg, .png or .csv"
    )
    for command in (explain, show):
        command.add_argument(
            "--rows-out",
            type=Path,
            metavar="FILE",
            help="write the Shapley values of all rows, as .parquet or .csv",
        )
    cancel = _command(actions, "cancel", "cancel a job")
    for action in (show, cancel):
        action.add_argument("id", metavar="ID")
    usage = _command(commands, "usage", "show what you store and have computed, and your limits")
    decision = _command(commands, "decision", "state a stored model's decision rule")
    decision.add_argument("model", metavar="MODEL", help="an id or a name")
    decision.add_argument(
        "decision", type=decision_rule, metavar="FILE", help=f"{DECISION_HELP}; '' removes it"
    )
    runs = {"list_jobs": listing, "show_job": show, "cancel_job": cancel, "show_usage": usage}
    runs["set_decision"] = decision
    for name, action in runs.items():
        action.add_argument("--url", help="default: PARIBUS_URL, or http://127.0.0.1:8000")
        action.set_defaults(run=partial(_run, name))


def _command(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, purpose: str
) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=purpose, description=purpose, epilog=_EXIT_CODES)
    command.add_argument("--json", action="store_true", help="print JSON instead of tables")
    return command


def _add_request(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--target", action="append", metavar="COLUMN", help="the true values; repeat for several")
    add("--weight", metavar="COLUMN", help="the rows' weights")
    add("--offset", metavar="COLUMN", help="added on the link scale, as base_margin or init_score")
    add(
        "--predictions",
        action="append",
        metavar="COLUMN",
        help="your own predictions, which the model must reproduce; repeat for several classes",
    )
    add(
        "--read",
        action="append",
        type=_read_option,
        default=[],
        metavar="NAME=VALUE",
        help="how to read the tables' files, such as encoding=cp1250; may be repeated",
    )
    add("--features", action="append", metavar="NAME", help="names the model's columns; repeat it")
    add("--classes", action="append", metavar="LABEL", help="names the model's classes; repeat it")
    add("--missing-value", type=float, metavar="NUMBER", help="what stood for a gap in training")
    add("--trust", action="store_true", help="load your own pickle, which may run any code")
    add("--runtime", metavar="NAME", help="with --url: the operator's Python that opens the model")
    add(
        "--protocol",
        choices=("open_inference", "mlflow"),
        help="of a model server whose URL ends in neither /infer nor /invocations",
    )
    add(
        "--param",
        action="append",
        type=_param,
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the method, as JSON or plain text; may be repeated",
    )
    add("--decision", type=decision_rule, metavar="FILE", help=DECISION_HELP)
    add(
        "--out",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help=".html, .svg, .png or .csv (default: %(default)s)",
    )
    add(
        "--fail-on",
        action="append",
        default=[],
        metavar="CODE",
        help="exit with 3 on a finding with this code, or on any `warning`; may be repeated",
    )
    add("--url", help="let this service compute, with the key in PARIBUS_API_KEY")


def _param(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE, such as max_rows=1000")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def decision_rule(text: str) -> Any:
    """An empty text stands for no rule."""
    if not text:
        return None
    try:
        given = json.loads(text if text.lstrip().startswith("{") else Path(text).read_bytes())
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{text}: {error.strerror}") from None
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"it is not JSON: {error}") from None
    if not isinstance(given, dict):
        raise argparse.ArgumentTypeError('write it as a JSON object, such as {"threshold": 0.1}')
    return given


def _read_option(text: str) -> tuple[str, Any]:
    """Only `types` is JSON, so that a sheet named 2024 stays text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE, such as encoding=cp1250")
    return _param(text) if name == "types" else (name, value)


def iso_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError("write it as 2026-03-01 or 2026-03-01T09:30") from None


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number")
    return int(text)


def _run(name: str, options: argparse.Namespace) -> None:
    from paribus.cli import commands

    sys.exit(commands.guarded(getattr(commands, name), options))
