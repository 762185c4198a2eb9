"""The `paribus` command. Each subcommand imports what it needs, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from paribus.cli import arguments as explaining
from paribus.cli import audit, gate_arguments, keys, registry_arguments, servers


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("paribus", description="Explains fitted tabular models.")
    parser.add_argument("--version", action="version", version=f"paribus {version('paribus')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    explaining.add_commands(commands)
    gate_arguments.add_commands(commands)
    registry_arguments.add_commands(commands)
    audit.add_commands(commands)
    keys.add_commands(commands)
    servers.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    options = make_parser().parse_args(arguments)
    try:
        options.run(options)
    except KeyboardInterrupt:
        sys.exit(130)
