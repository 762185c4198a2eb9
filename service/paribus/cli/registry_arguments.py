"""The arguments of `subscriptions`."""

import argparse
import json
import sys
from functools import partial
from typing import Any, TypeAlias

from paribus.cli.arguments import DECISION_HELP, decision_rule

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_commands(commands: Commands) -> None:
    purpose = "explain a registry's versions as they come"
    subscriptions = commands.add_parser("subscriptions", help=purpose, description=purpose)
    actions = subscriptions.add_subparsers(required=True, metavar="ACTION")
    new = _command(actions, "add", "subscribe to registered models")
    new.add_argument("registered_model", metavar="MODEL", help="a name, or a pattern with *")
    _add_rule(new)
    _command(actions, "list", "list subscriptions, newest first", run="list_all")
    change = _command(actions, "change", "change the fields that are given; '' clears one")
    delete = _command(actions, "delete", "delete a subscription")
    trigger = _command(actions, "trigger", "explain one version now")
    triggers = _command(actions, "triggers", "list the versions that it has acted on")
    for action in (change, delete, trigger, triggers):
        action.add_argument("id", metavar="ID")
    change.add_argument("--registered-model", metavar="MODEL", default=argparse.SUPPRESS)
    _add_rule(change)
    trigger.add_argument("uri", metavar="URI", help="models:/NAME/VERSION")


def add_gate_codes(command: argparse.ArgumentParser, default: object) -> None:
    add = partial(command.add_argument, default=default)
    codes = partial(add, action="append", metavar="CODE")
    codes("--fail-on", help="reject only on this finding (default: any `warning`); repeat it")
    codes("--allow", help="waive this finding; repeat it")
    add("--reason", metavar="TEXT", help="why findings are waived; it is stored")


def _command(
    commands: Commands, name: str, purpose: str, run: str | None = None
) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=purpose, description=purpose)
    command.add_argument("--json", action="store_true", help="print JSON instead of text")
    command.add_argument("--url", help="default: PARIBUS_URL, or http://127.0.0.1:8000")
    command.set_defaults(run=partial(_run, run or name))
    return command


def _add_rule(command: argparse.ArgumentParser) -> None:
    add = partial(command.add_argument, default=argparse.SUPPRESS)
    add("--dataset", help="an id or name; by default each version's tag paribus.dataset")
    add("--reference", metavar="DATASET", help="for the methods that take a second dataset")
    add("--target", action="append", metavar="COLUMN", help="the true values; repeat for several")
    add("--weight", metavar="COLUMN", help="the rows' weights")
    add("--offset", metavar="COLUMN", help="added on the link scale")
    add("--predictions", action="append", metavar="COLUMN", help="what versions must reproduce")
    add(
        "--job",
        dest="jobs",
        action="append",
        type=_job,
        metavar="METHOD[=JSON]",
        help="""such as 'ale={"bins": 20}'; may be repeated (default: report)""",
    )
    add("--decision", type=decision_rule, metavar="FILE", help=DECISION_HELP)
    add("--against", metavar="ALIAS", help="also compare with the version that has this alias")
    add("--alias", help="act when this alias moves, and not on every new version")
    add("--backfill", choices=("none", "latest", "all"), help="which existing versions count")
    add("--callback-url", metavar="URL", help="is told when each job ends")
    add("--write-back", action=argparse.BooleanOptionalAction, help="put results into MLflow")
    add_gate_codes(command, default=argparse.SUPPRESS)


def _job(text: str) -> dict[str, Any]:
    method, _, params = text.partition("=")
    try:
        return {"method": method, "params": json.loads(params or "{}")}
    except ValueError:
        raise argparse.ArgumentTypeError("write the parameters as a JSON object") from None


def _run(name: str, options: argparse.Namespace) -> None:
    from paribus.cli import commands, registry_commands

    sys.exit(commands.guarded(getattr(registry_commands, name), options))
