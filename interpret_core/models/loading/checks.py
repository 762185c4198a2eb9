"""Refusing a damaged file, and the check that every kind of decision tree shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from interpret_core.errors import InputError


def unreadable(message: str) -> InputError:
    return InputError("unreadable_model", message)


def describe(error: BaseException) -> str:
    """A library's error as one short line that is safe to print."""
    return f"{type(error).__name__}: " + ascii(str(error).partition("\n")[0])[1:-1][:200]


def require(sound: Any, part: str) -> None:
    if not sound:
        raise InputError(
            "unsafe_model",
            f"The model is inconsistent in {part}, so predicting could crash or hang. The file "
            "was damaged or altered; save the fitted model again.",
        )


def within(indices: Any, stop: int, start: int = 0) -> bool:
    values = np.asarray(indices)
    return bool(((values >= start) & (values < stop)).all())


def check_splits(
    children: NDArray[Any], features: NDArray[Any], n_nodes: int, n_features: int
) -> None:
    """Every walk from node 0 ends if no node has two parents and the root has none."""
    require(n_nodes > 0 and within(children, n_nodes, start=1), "a tree's child indices")
    require(np.bincount(children.astype(np.intp)).max(initial=0) <= 1, "a tree's branches")
    require(within(features, n_features), "a tree's feature indices")
