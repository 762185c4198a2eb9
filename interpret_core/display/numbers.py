"""Numbers as text."""

from collections.abc import Sequence
from math import floor, log10

from numpy.typing import ArrayLike

from interpret_core.rounding import shared_digits


def number(value: float, sign: str = "", digits: int = 3) -> str:
    """Writes this many significant digits, and never drops one before the decimal point."""
    if 10**digits - 0.5 <= abs(value) < 1e12:
        return f"{value:{sign},.0f}"
    if 1e-6 <= abs(value) < 1e-3:  # where Python would soon turn to an exponent
        return f"{value:{sign}.{digits - 1 - floor(log10(abs(value)))}f}"
    return f"{value:{sign}#,.{digits}g}".rstrip(".") if value else "0"


def digits_for(values: ArrayLike) -> int:
    """Counts the significant digits needed to show three in which the values differ."""
    return 3 + shared_digits(values)


def percent(share: float) -> str:
    """Writes a share in percent, and never rounds it to 0% or 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1 - 1e-12:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def column_text(values: Sequence[float], digits: int = 3, among: Sequence[float] = ()) -> list[str]:
    """Writes all values with the same decimals, so that the largest has `digits` digits."""
    largest = max(map(abs, [*values, *among]), default=0)
    if largest and not 1e-6 <= largest < 1e12:
        return [f"{value:.{digits - 1}e}" if value else "0" for value in values]
    decimals = max(0, digits - 1 - floor(log10(largest))) if largest else 0
    return [f"{value:z,.{decimals}f}" if value else "0" for value in values]


def interval_text(ci: Sequence[float] | None, digits: int = 3, among: Sequence[float] = ()) -> str:
    return "" if ci is None else " to ".join(column_text(ci, digits, among))


def estimate_text(value: float, ci: Sequence[float] | None, digits: int = 3) -> str:
    interval = "" if ci is None else f" (95% interval {interval_text(ci, digits)})"
    return number(value, digits=digits) + interval


def point_text(point: object, digits: int = 5) -> str:
    """Writes a point of a grid. A time at midnight is written as its day."""
    if not isinstance(point, float):
        return str(point).removesuffix("T00:00:00")
    return f"{point:.0f}" if 10**digits - 0.5 <= abs(point) < 1e12 else f"{point:.{digits}g}"


def grid_text(grid: Sequence[object]) -> list[str]:
    """Writes the points with just enough digits to tell them apart."""
    for digits in range(3, 18):
        labels = [point_text(point, digits) for point in grid]
        if len(set(labels)) >= len(set(grid)):
            break
    return labels
