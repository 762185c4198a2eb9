"""What must be settled in a skops schema before anything is built from it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from interpret_core.models.families import FORMATS
from interpret_core.models.loading.archive import Archive, Node, type_name
from interpret_core.models.loading.checks import require
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.scikit_learn.skops import numpy_schema
from interpret_core.models.scikit_learn.skops.allow_list import allowed_types

# These loaders call the type that the file names with arguments from the file. skops would let
# them call anything on the allow-list, so hold each to the types that it exists for.
_CALLED_BY = {
    "ConstructorFromReduceNode": r"datetime\.\w+|builtins\.(range|slice|complex)"
    r"|sklearn\..*\.[A-Z]\w+|scipy\.interpolate\._bsplines\.BSpline",
    "LossNode": r"sklearn\.(_loss\._loss|linear_model\._sgd_fast)\.\w+",
    "ListNode": r"builtins\.list",
    "SetNode": r"builtins\.set",
    "NdArrayNode": r"numpy\.\w+",
}
_KEY_TYPE = r"builtins\.(str|int|float|bool)|numpy\.(str_|bool_?|u?int\d+|float\d+|longlong)"


def prepare(schema: Node, archive: Archive, trusted_types: Sequence[str]) -> None:
    for node in nodes(schema):
        if node["__module__"] == "_loss":  # Its name up to scikit-learn 1.8.
            node["__module__"] = "sklearn._loss._loss"
        if node["__class__"] == "NAType":  # skops saves pandas' NA in a form it cannot load.
            node.update(__module__="pandas", __class__="NA", __loader__="TypeNode")
        numpy_schema.restate(node)
        name = type_name(node)
        package = name.partition(".")[0]
        if name not in trusted_types:
            _check_use(node, package)
        if package in FORMATS:
            require_extra(package)
            FORMATS[package].prepare(node, archive)


def _check_use(node: Node, package: str) -> None:
    if callable_types := _CALLED_BY.get(node["__loader__"]):
        _check_call(type_name(node), callable_types)
    if node["__loader__"] == "DictNode":
        _check_key_types(node["key_types"])
    if package in FORMATS:
        # Called rather than restored, a Booster would open any path.
        _check_call(type_name(node), ".*" if node["__loader__"] == "ObjectNode" else "")


def nodes(schema: Node) -> Iterator[Node]:
    pending: list[Any] = [schema]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            if isinstance(item.get("__loader__"), str):
                yield item
            item = item.values()
        pending += [child for child in item if isinstance(child, dict | list)]


def _check_call(name: str, callable_types: str) -> None:
    # A type that is not on the list at all is left for the audit, which names it.
    require(re.fullmatch(callable_types, name) or name not in allowed_types(), f"its use of {name}")


def _check_key_types(key_types: Node) -> None:
    """Each key's type is called with the key. An id could stand for any earlier node."""
    require(key_types["__loader__"] == "ListNode", "the keys of a dictionary")
    key_types.pop("__id__", None)
    for key_type in key_types["content"]:
        key_type.pop("__id__", None)
        require(key_type["__loader__"] == "TypeNode", "the keys of a dictionary")
        _check_call(type_name(key_type), _KEY_TYPE)
