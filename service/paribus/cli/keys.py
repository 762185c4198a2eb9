"""`paribus keys`, which edits the keys file and needs no service."""

import argparse
import json
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paribus.cli.arguments import iso_time
from paribus.config.roles import ROLES

if TYPE_CHECKING:
    from paribus.config.keys_file import NamedKey

_RULES = {
    "tenant": "1 to 64 letters, digits, '_', '.' or '-'",
    "name": "1 to 100 letters, digits, inner spaces, '_', '.', '@', '+' or '-'",
}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    purpose = "add, list and remove the keys in a keys file"
    keys = commands.add_parser("keys", help=purpose, description=purpose)
    actions = keys.add_subparsers(required=True, metavar="ACTION")
    add, listing, remove = parsers = [
        actions.add_parser(name, help=purpose, description=purpose)
        for name, purpose in {
            "add": "make a key and print it; the file gets only its hash",
            "list": "list the keys' names, roles and times of expiry",
            "remove": "remove a key",
        }.items()
    ]
    file = os.environ.get("PARIBUS_KEYS_FILE") or None
    for parser, run in zip(parsers, (_add, _list, _remove), strict=True):
        parser.set_defaults(run=partial(_run, run))
        parser.add_argument(
            "--file", type=Path, default=file, required=not file, help="default: PARIBUS_KEYS_FILE"
        )
        parser.add_argument("--tenant", required=parser is not listing)
    for parser in (add, remove):
        parser.add_argument("--name", required=True, help="the audit log's name for its holder")
    add.add_argument("--role", required=True, choices=ROLES)
    add.add_argument(
        "--expires", type=iso_time, metavar="TIME", help="such as 2030-01-31; UTC unless it says"
    )
    listing.add_argument("--json", action="store_true", help="print JSON instead of a table")


def _run(command: Callable[[argparse.Namespace], None], options: argparse.Namespace) -> None:
    from paribus.config.keys_file import KeysFileError

    try:
        command(options)
    except KeysFileError as error:
        sys.exit(f"paribus: {error}.")
    except OSError as error:
        sys.exit(f"paribus: {options.file} cannot be written: {error.strerror}.")


def _add(options: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from paribus.config.keys_file import NamedKey, hash_key

    secret, expires = f"paribus_{secrets.token_hex(32)}", options.expires
    try:
        new = NamedKey(
            tenant=options.tenant,
            name=options.name,
            role=options.role,
            sha256=hash_key(secret.encode()),
            expires_at=expires and expires.replace(tzinfo=expires.tzinfo or UTC),
        )
    except ValidationError as error:
        field = str(error.errors()[0]["loc"][0])
        sys.exit(f"paribus: --{field} must be {_RULES[field]}.")
    if new.has_expired:
        sys.exit("paribus: --expires must be in the future.")
    with _editing(options.file, may_create=True) as keys:
        if _named(keys, options):
            sys.exit(
                f"paribus: {new.tenant} already has a key named {new.name!r}. Choose another name, "
                "or remove that key first."
            )
        keys.append(new)
    print(secret)


def _remove(options: argparse.Namespace) -> None:
    with _editing(options.file, may_create=False) as keys:
        if not (key := _named(keys, options)):
            sys.exit(f"paribus: {options.tenant} has no key named {options.name!r}.")
        keys.remove(key)


def _list(options: argparse.Namespace) -> None:
    from paribus.config.keys_file import read_keys

    keys = [key for key in read_keys(options.file) if options.tenant in (None, key.tenant)]
    if options.json:
        print(json.dumps([key.model_dump(mode="json", exclude={"sha256"}) for key in keys]))
        return
    rows = [("Tenant", "Name", "Role", "Expires")]
    rows += [(key.tenant, key.name, key.role, _expiry(key.expires_at)) for key in keys]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _expiry(time: datetime | None) -> str:
    if time is None:
        return "never"
    return f"{time:%F %R %Z}" + (" (expired)" if time <= datetime.now(UTC) else "")


def _named(keys: list["NamedKey"], options: argparse.Namespace) -> "NamedKey | None":
    wanted = options.tenant, options.name
    return next((key for key in keys if (key.tenant, key.name) == wanted), None)


@contextmanager
def _editing(path: Path, may_create: bool) -> Iterator[list["NamedKey"]]:
    """Two edits at once both count, and a gateway never reads half a file."""
    import fcntl  # Windows lacks it, and runs the other commands.

    from paribus.config.keys_file import KeysFile, read_keys

    path = path.resolve()
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        is_new = may_create and not (path.exists() and path.stat().st_size)
        yield (keys := [] if is_new else read_keys(path))
        draft = path.with_name(f".{path.name}.new")
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as file:
            file.write(KeysFile(keys=keys).model_dump_json(indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        # The gateway may run as another user, who must still be able to read it.
        with suppress(FileNotFoundError, PermissionError):
            shutil.copymode(path, draft)
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)
        os.fsync(folder)
    finally:
        os.close(folder)
