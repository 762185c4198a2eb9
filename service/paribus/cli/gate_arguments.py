"""The arguments of `gate`, `evidence` and `verify`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from paribus.cli.registry_arguments import Commands, add_gate_codes

_GATE_EXIT_CODES = (
    "exit codes: 0 passed; 1 no decision, for a failed job, bad input or lack of time; 2 wrong "
    "usage; 3 rejected; 4 the service cannot be reached or refuses the key"
)
_VERIFY_EXIT_CODES = (
    "exit codes: 0 the evidence is whole and unchanged; 1 it is changed, damaged or unreadable; "
    "2 wrong usage; 3 it is unchanged, but a job had been deleted"
)


def add_commands(commands: Commands) -> None:
    gate = _command(commands, "gate", "decide whether a model may be promoted", "gate")
    gate.epilog = _GATE_EXIT_CODES
    subject = gate.add_mutually_exclusive_group(required=True).add_argument
    subject("uri", nargs="?", metavar="URI", help="models:/NAME/VERSION or models:/NAME@ALIAS")
    subject("--job", dest="jobs", action="append", metavar="ID", help="judge this job; repeat it")
    add_gate_codes(gate, default=None)
    add = gate.add_argument
    add("--timeout", type=_seconds, default=3600, metavar="SECONDS", help="default: %(default)s")
    add("--evidence", type=Path, metavar="FILE", help="save the decision's evidence as a zip")

    purpose = "read the gate's stored decisions"
    evidence = commands.add_parser("evidence", help=purpose, description=purpose)
    actions = evidence.add_subparsers(required=True, metavar="ACTION")
    listing = _command(actions, "list", "list decisions, newest first", "list_all")
    listing.add_argument("--model", help="an id, a name, or NAME:VERSION")
    listing.add_argument("--status", choices=("passed", "rejected", "undecided"))
    show = _command(actions, "show", "show one decision", "show")
    show.add_argument("id", metavar="ID")
    show.add_argument("--out", type=Path, metavar="FILE", help="save its evidence as a zip")
    for command in (gate, listing, show):
        command.add_argument("--url", help="default: PARIBUS_URL, or http://127.0.0.1:8000")

    verify = _command(commands, "verify", "check a decision's evidence, with no service", "verify")
    verify.epilog = _VERIFY_EXIT_CODES
    add = verify.add_argument
    add("file", type=Path, metavar="FILE", help="the zip")
    add("--sha256", metavar="HASH", help="the decision's hash, from a source that you trust")
    add(
        "--input",
        dest="inputs",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a model or a table that the decision must have been made on; repeat it",
    )


def _command(commands: Commands, name: str, purpose: str, run: str) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=purpose, description=purpose)
    command.add_argument("--json", action="store_true", help="print JSON instead of text")
    command.set_defaults(run=partial(_run, run))
    return command


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError("must be a number of seconds")
    return float(text)


def _run(name: str, options: argparse.Namespace) -> None:
    from paribus.cli import commands, gate_commands

    sys.exit(commands.guarded(getattr(gate_commands, name), options))
