"""The names of Redis keys, and the Lua scripts that make every change atomic."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_LUA = Path(__file__).with_name("lua")

# Raise it when an earlier release would misread what this one stores.
FORMAT_VERSION = 2


def key(*words: str) -> str:
    return ":".join(("paribus", *words))


def as_fields(flat: Sequence[str]) -> dict[str, str]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def script_commands() -> list[str]:
    code = "".join(file.read_text() for file in _LUA.rglob("*.lua"))
    return sorted({*re.findall(r"\.call\('([A-Z]+)'", code)})


class Scripts:
    """Runs the scripts of one folder by name. With an asyncio client, the reply must be awaited."""

    def __init__(self, client: Any, folder: str) -> None:
        own = sorted((_LUA / folder).rglob("*.lua"), key=lambda file: file.name)
        shared = [_LUA / "common.lua", *(file for file in own if file.name.startswith("_"))]
        common = "".join(file.read_text() for file in shared)
        self._scripts = {
            file.name.removesuffix(".lua"): client.register_script(common + file.read_text())
            for file in own
            if file not in shared
        }

    def __call__(self, script: str, /, *payload: str | bytes, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        return self._scripts[script](
            args=[json.dumps(given | {"format": FORMAT_VERSION}), *payload]
        )
