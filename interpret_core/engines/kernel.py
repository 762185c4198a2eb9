"""How numerical loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import boolean, njit
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Kept on disk, and free of the GIL so that a worker's heartbeat goes on."""
    try:
        compiled: F = njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # numba found no folder that it may write to
        compiled = njit(nogil=True, error_model="numpy")(function)
    return compiled


def _count_ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_one(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        never_zero = context.get_constant(boolean, True)
        return builder.cttz(args[0], never_zero)

    return word(word), emit


# Single instructions, for use inside kernels.
count_ones: Callable[[Any], Any] = intrinsic(_count_ones)
lowest_one: Callable[[Any], Any] = intrinsic(_lowest_one)
