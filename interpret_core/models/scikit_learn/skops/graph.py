"""Visit everything that a loaded model holds."""

from collections.abc import Iterable
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from sklearn.neighbors import BallTree, KDTree

_LEAVES = (str, bytes, int, float, type(None), np.generic, type, FunctionType, ModuleType)


def objects_in(model: Any) -> list[Any]:
    found: dict[int, Any] = {}
    pending = [model]
    while pending:
        item = pending.pop()
        if not isinstance(item, _LEAVES) and id(item) not in found:
            found[id(item)] = item
            pending += _held_by(item)
    return list(found.values())


def _held_by(item: Any) -> Iterable[Any]:
    if isinstance(getattr(item, "__dict__", None), dict):
        yield item.__dict__
    if isinstance(item, dict):
        yield from item.values()
    elif isinstance(item, list | tuple | set | frozenset):
        yield from item
    elif isinstance(item, np.ndarray) and item.dtype == object:
        yield from np.asarray(item).flat
    elif isinstance(item, partial):
        yield from (item.func, item.args, item.keywords)
    elif isinstance(item, MethodType):
        yield item.__self__
    elif isinstance(item, KDTree | BallTree):
        yield from item.__getstate__()
