"""How numerical loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Kept on disk, and free of the GIL so that a worker's heartbeat goes on.

    A kernel allocates nothing. That lets numba leave out the counting of references, which would
    cost more than the work in a call from one kernel to another.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": False}
    try:
        compiled: F = njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no folder that it may write to
        compiled = njit(**options)(function)
    return compiled
