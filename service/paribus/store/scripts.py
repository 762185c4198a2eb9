"""The names of Redis keys, and the Lua scripts that make every change atomic."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redis import ResponseError

_LUA = Path(__file__).with_name("lua")
# Each script is run with these before it, in this order, and each may use those before it.
_COMMON = ("context", "audit", "records", "keeping", "lanes", "endings", "removal")

# Raise it when another release would misread what this one stores, and add to `upgrades.py`.
FORMAT_VERSION = 3


def key(*words: str) -> str:
    return ":".join(("paribus", *words))


def as_fields(flat: Sequence[str]) -> dict[str, str]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def script_commands() -> list[str]:
    code = "".join(file.read_text() for file in _LUA.rglob("*.lua"))
    return sorted({*re.findall(r"\.call\('([A-Z]+)'", code)})


def script_files(folder: str) -> tuple[list[Path], list[Path]]:
    """Return the files that go before each script of a folder, in order, and the scripts."""
    own = sorted((_LUA / folder).rglob("*.lua"))
    shared = [_LUA / "common" / f"{name}.lua" for name in _COMMON]
    shared += [file for file in own if file.name.startswith("_")]
    return shared, [file for file in own if file not in shared]


def refusal(error: ResponseError) -> str:
    """Return the code with which a script refused to run, or else Redis's own message."""
    return str(error).removeprefix("REFUSED ")


class Scripts:
    """Runs the scripts of one folder by name. With an asyncio client, the reply must be awaited."""

    def __init__(self, client: Any, folder: str) -> None:
        shared, scripts = script_files(folder)
        common = "".join(file.read_text() for file in shared)
        self._scripts = {
            file.stem: client.register_script(common + file.read_text()) for file in scripts
        }

    def __call__(self, script: str, /, *payload: str | bytes, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        return self._scripts[script](
            args=[json.dumps(given | {"format": FORMAT_VERSION}), *payload]
        )
