"""Writes interpret_core/__init__.pyi: python -m tools.write_stubs

The library's functions are made from their plans when it is imported. The stub spells them out for
editors and type checkers, which do not run that code.
"""

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

import interpret_core
from interpret_core.methods import METHODS

STUB = Path(interpret_core.__file__).with_suffix(".pyi")
_HEAD = """\
# Written by `python -m tools.write_stubs`. Do not edit it.
from collections.abc import Iterable, Mapping
from typing import Any, Literal
"""


def spelt(kind: Any) -> str:
    """Spell a parameter's type as widely as the library takes it."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return spelt(inner[0])
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(spelt, inner)))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, inner))}]"
    if origin in (Sequence, list, tuple):  # An array or an index of pandas does as well.
        return f"Iterable[{spelt(inner[0])}]"
    if origin in (Mapping, dict):
        return f"Mapping[{spelt(inner[0])}, {spelt(inner[1])}]"
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return "Mapping[str, Any]"
    if kind in (str, int, float, bool):
        return kind.__name__
    return "None" if kind in (None, NoneType) else "Any"


def parameter_type(kind: Any) -> str:
    """A single name or number serves for a list of one."""
    options = [spelt(kind)]
    for option in get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]:
        option = get_args(option)[0] if get_origin(option) is Annotated else option
        if get_origin(option) in (Sequence, list):
            item = spelt(get_args(option)[0]).split(" | ")
            options += [name for name in ("str", "int", "float", "bool") if name in item]
    return " | ".join(options)


def function(name: str) -> str:
    call, fields = getattr(interpret_core, name), METHODS[name].params_type.model_fields
    lines = []
    for one in inspect.signature(call).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        kind = parameter_type(fields[one.name].annotation if one.name in fields else one.annotation)
        is_plain = isinstance(one.default, str | int | float | tuple | None)
        default = (
            "" if one.default is one.empty else f" = {one.default!r}" if is_plain else " = ..."
        )
        lines.append(f"{one.name}: {kind}{default}")
    signature = "".join(f"    {line},\n" for line in lines)
    doc = textwrap.indent(f'"""{call.__doc__}\n"""', "    ")
    return f"def {name}(\n{signature}) -> {METHODS[name].result_type.__name__}:\n{doc}\n"


def stub() -> str:
    others = {n: getattr(interpret_core, n) for n in interpret_core.__all__ if n not in METHODS}
    imports = sorted(f"from {own.__module__} import {n} as {n}\n" for n, own in others.items())
    names = "".join(f"    {name!r},\n" for name in sorted(interpret_core.__all__))
    return "\n".join([_HEAD, "".join(imports), f"__all__ = [\n{names}]\n", *map(function, METHODS)])


if __name__ == "__main__":
    STUB.write_text(stub(), "utf-8")
