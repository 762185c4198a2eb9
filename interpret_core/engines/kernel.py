"""How numerical loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Kept on disk, and free of the GIL so that a worker's heartbeat goes on."""
    compiled: F = njit(nogil=True, cache=True, error_model="numpy")(function)
    return compiled
