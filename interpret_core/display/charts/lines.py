"""What a chart of one feature is given, and what its two forms share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import key
from interpret_core.display.numbers import digits_for, estimate_text, number, point_text
from interpret_core.errors import counted
from interpret_core.rounding import rounding
from interpret_core.types import Floats, Label

ROWS_COLOUR = "#8792a0"
_MOST_ICE = 100


class Histogram(NamedTuple):
    # At each level of the first line's grid, or between two edges.
    shares: Sequence[float]
    edges: Sequence[Label] | None = None
    log_scale: float | None = None
    order: Sequence[Label] | None = None


@dataclass
class Line:
    label: str
    grid: Sequence[Label]
    values: Floats
    # (points, 2)
    band: Floats | None = None
    gap: float | None = None
    # Left out where it would flatten the others.
    is_optional: bool = False

    def rows(self, position: int, feature: str) -> list[dict[str, Any]]:
        bands = [None] * len(self.grid) if self.band is None else self.band.tolist()
        digits = digits_for(self.values)
        return [
            {
                "series": key(position, self.label, 22),
                "at": at,
                "value": value,
                "low": ci[0] if ci else value,
                "high": ci[1] if ci else value,
                "tip": f"{self.label} at {feature} = {point_text(at)}: "
                + estimate_text(value, ci, digits),
            }
            for at, value, ci in zip(self.grid, self.values.tolist(), bands, strict=True)
        ]


@dataclass
class Curves:
    feature: str
    axis: str
    lines: list[Line]
    histogram: Histogram | None = None
    n_gaps: int = 0
    # Single rows' curves, on the first line's grid.
    ice: Sequence[Any] = ()
    notes: list[str] = field(default_factory=list)

    def legible(self) -> "Curves":
        """Samples the single rows, and drops an optional line that would squeeze the others flat.

        A note says what is left out.
        """
        notes, ice = list(self.notes), np.asarray(self.ice)
        main = np.concatenate([one.values for one in self.lines if not one.is_optional])
        if len(ice) > _MOST_ICE:
            # They come in the table's order, and the table may be sorted.
            ice = np.random.default_rng(0).choice(ice, _MOST_ICE, replace=False)
        if len(ice):
            among = f" of the result's {len(self.ice):,}" * (len(ice) < len(self.ice))
            notes.append(f"Grey: {counted(len(ice), 'single row')}{among}, drawn at random")
        shown, lines = np.concatenate([main, ice.ravel()]), []
        for one in self.lines:
            if one.is_optional and np.ptp([*shown, *one.values]) > 2 * np.ptp(shown):
                digits = digits_for(one.values)
                ends = [number(end, digits=digits) for end in (one.values.min(), one.values.max())]
                notes.append(f"Not drawn: the {one.label}, which runs from {' to '.join(ends)}")
            else:
                lines.append(one)
        return Curves(self.feature, self.axis, lines, self.histogram, self.n_gaps, [*ice], notes)

    def domain(self, rows: list[dict[str, Any]], ice: list[dict[str, Any]]) -> list[float]:
        """Covers all the curves, but not the wide bands that would flatten them."""
        values = [row["value"] for row in rows + ice]
        reach = (max(values) - min(values)) / 2
        low = min(min(values), max(min(row["low"] for row in rows), min(values) - reach))
        high = max(max(values), min(max(row["high"] for row in rows), max(values) + reach))
        is_flat = high - low <= rounding(np.array([low, high]))
        margin = (abs(high) * 1e-5 or 1) if is_flat else (high - low) * 0.04
        return [float(low - margin), float(high + margin)]


def by_colour(rows: list[dict[str, Any]]) -> list[tuple[list[dict[str, Any]], Spec]]:
    """Gives each series with its colour as a constant, for the marks that the legend leaves out."""
    keys = sorted({row["series"] for row in rows})
    return [
        ([row for row in rows if row["series"] == own], {"color": colour})
        for own, colour in zip(keys, style.COLOURS, strict=False)
    ]


def share_axis() -> Spec:
    channel = style.quantity("share", "Rows", nice=False)
    channel["axis"] |= {"labels": False, "ticks": False, "grid": False, "domain": False}
    return channel
