"""`paribus audit`"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from paribus.cli.arguments import iso_time, whole_number

_FILTERS = ("actor", "action", "subject", "since", "before")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    purpose = "list, export and verify the audit log"
    audit = commands.add_parser("audit", help=purpose, description=purpose)
    actions = audit.add_subparsers(required=True, metavar="ACTION")
    listing, export, verify = [
        actions.add_parser(name, help=purpose, description=purpose)
        for name, purpose in {
            "list": "list entries, newest first",
            "export": "write entries to a file, oldest first",
            "verify": "check the chain of hashes in an exported file, with no service",
        }.items()
    ]
    for command, run in ((listing, _list), (export, _export)):
        command.set_defaults(run=partial(_run, run))
        command.add_argument("--url", help="default: PARIBUS_URL, or http://127.0.0.1:8000")
        command.add_argument("--actor", metavar="NAME")
        command.add_argument("--action", help="such as job.deleted")
        command.add_argument("--subject", metavar="ID")
        for bound in ("--since", "--before"):
            command.add_argument(bound, type=iso_time, metavar="TIME", help="UTC unless it says")
    listing.add_argument("--limit", type=whole_number, default=20, help="default: %(default)s")
    listing.add_argument("--json", action="store_true", help="print JSON instead of text")
    export.add_argument("file", type=Path, metavar="FILE", help=".jsonl, or .csv for a spreadsheet")
    export.add_argument(
        "--after", type=whole_number, default=0, metavar="ID", help="the last entry that you have"
    )
    verify.add_argument("files", type=Path, nargs="+", metavar="FILE", help="in their order")
    verify.set_defaults(run=_verify)


def _run(command: Callable[[argparse.Namespace], int], options: argparse.Namespace) -> None:
    from paribus.cli.commands import guarded

    sys.exit(guarded(command, options))


def _filters(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _FILTERS}


def _list(options: argparse.Namespace) -> int:
    from paribus.cli.terminal import show_entries
    from paribus.client import Client

    with Client(options.url) as client:
        show_entries(list(islice(client.audit(**_filters(options)), options.limit)), options.json)
    return 0


def _export(options: argparse.Namespace) -> int:
    from paribus.client import Client

    with Client(options.url) as client:
        client.save_audit(options.file, after=options.after, **_filters(options))
    return 0


def _verify(options: argparse.Namespace) -> None:
    import fileinput

    from paribus.schemas.audit import BrokenChain, verify_chain

    try:
        with fileinput.input(options.files, encoding="utf-8-sig", errors="replace") as lines:
            first, last = verify_chain(lines)
    except BrokenChain as error:
        sys.exit(f"paribus: {error}")
    except OSError as error:
        sys.exit(f"paribus: {error.filename}: {error.strerror}.")
    print(f"The chain holds from entry {first.id} to entry {last.id}.")
    if first.id > 1:
        print(f"It goes on from the hash {first.previous_hash!a}.")
    print(f"Its last hash is {last.hash}.")
