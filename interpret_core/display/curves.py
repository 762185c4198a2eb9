"""One feature's curves on shared axes, beside the distribution of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from interpret_core.display import style
from interpret_core.display.axes import axis_text, feature_axis
from interpret_core.display.chart import Spec
from interpret_core.display.numbers import digits_for, estimate_text, number, point_text
from interpret_core.display.style import category, key, layer, quantity
from interpret_core.rounding import rounding
from interpret_core.types import Floats, Label

_PLOT_WIDTH, _PLOT_HEIGHT = style.WIDTH - 45, 170
_MOST_LEVELS, _MOST_POINTS, _MOST_ICE = 24, 120, 50
_GAP = "(missing)"
_ROWS = "#8792a0"


@dataclass
class Line:
    label: str
    grid: Sequence[Label]
    values: Floats
    # (points, 2)
    band: Floats | None = None
    gap: float | None = None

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
    categorical: bool
    axis: str
    lines: list[Line]
    # Along the first line's grid: rows at each point, or in each interval between two.
    counts: Sequence[Any] | None
    n_gaps: int = 0
    ice: Sequence[Any] = ()
    notes: list[str] = field(default_factory=list)

    def chart(self) -> Spec:
        notes = list(self.notes)
        body = self._levels(notes) if self.categorical else self._numbers(notes)
        return {"title": style.title(self.feature, notes), "spacing": 4} | body

    def _domain(self, rows: list[dict[str, Any]]) -> list[float]:
        """All of the curves, but not the outlying rows and wide bands that would flatten them."""
        values = [row["value"] for row in rows]
        reach = (max(values) - min(values)) / 2
        low = max(min(row["low"] for row in rows), min(values) - reach)
        high = min(max(row["high"] for row in rows), max(values) + reach)
        if len(self.ice):
            bulk = np.quantile(self.ice, [0.1, 0.9])
            room = 2 * reach or np.inf
            low = min(low, max(bulk[0], min(values) - room))
            high = max(high, min(bulk[1], max(values) + room))
        is_flat = high - low <= rounding(np.array([low, high]))
        margin = (abs(high) * 1e-5 or 1) if is_flat else (high - low) * 0.04
        return [float(low - margin), float(high + margin)]

    def _numbers(self, notes: list[str]) -> Spec:
        x, place = feature_axis(self.lines[0].grid, notes)
        grid = place(self.lines[0].grid)
        rows = [
            row for i, line in enumerate(self.lines) for row in _thinned(line.rows(i, self.feature))
        ]
        for row, at in zip(rows, place([row["at"] for row in rows]).tolist(), strict=True):
            row["at"] = at
        domain = self._domain(rows)
        y, low = (quantity(f, self.axis, domain=domain, nice=False) for f in ("value", "low"))
        series = style.series([line.label for line in self.lines], "strokeDash")
        ice = [
            {"row": i, "at": at, "value": value}
            for i, curve in enumerate(self.ice[:_MOST_ICE])
            for at, value in _thinned(list(zip(grid.tolist(), curve, strict=True)))
        ]
        upper = x | {"axis": x["axis"] | {"labels": False, "ticks": False}} if self.counts else x
        faint = {"type": "line", "color": style.PALE, "strokeWidth": 0.6, "opacity": 0.6}
        band = {"type": "area", "opacity": 0.15, "clip": True}
        dots = {"type": "point", "filled": True, "size": 70, "opacity": int(len(grid) < 4)}
        coloured = _by_colour(rows)
        layers = [
            layer(ice, faint | {"clip": True}, x=upper, y=y, detail={"field": "row"}),
            *(layer(own, band | c, x=upper, y=low, y2={"field": "high"}) for own, c in coloured),
            layer(rows, {"type": "line", "strokeWidth": 2}, x=upper, y=y, **series),
            *(layer(own, dots | c, x=upper, y=y) for own, c in coloured),
        ]
        if self.n_gaps:
            gaps = [
                f"{one.label} {number(one.gap, digits=digits_for(one.values))}"
                for one in self.lines
                if one.gap is not None
            ]
            notes.append(f"{self.n_gaps:,} rows missing: {', '.join(gaps[:3])}")
        main = {"layer": layers[not ice :], "width": _PLOT_WIDTH, "height": _PLOT_HEIGHT}
        return {"vconcat": [main, *self._distribution(x, grid)]}

    def _bars(self, grid: Floats) -> list[dict[str, Any]]:
        counts = self.counts or []
        places = [f"near {point}" for point in axis_text(self.lines[0].grid)]
        if len(counts) < len(grid):
            places = [f"from {a} to {b}" for a, b in pairwise(axis_text(self.lines[0].grid))]
            grid = grid[:-1] / 2 + grid[1:] / 2
        return [
            {"at": at, "rows": n, "tip": f"{n:,} rows {place}"}
            for at, n, place in zip(grid.tolist(), counts, places, strict=True)
        ]

    def _distribution(self, x: Spec, grid: Floats) -> list[Spec]:
        if not self.counts:
            return []
        y = quantity("rows", "Rows", nice=False)
        y["axis"] |= {"labels": False, "ticks": False, "grid": False, "domain": False}
        mark = {"type": "bar", "size": 2, "color": _ROWS, "stroke": _ROWS}
        bars = layer(_thinned(self._bars(grid)), mark, x=x, y=y)
        return [bars | {"width": _PLOT_WIDTH, "height": 26}]

    def _levels(self, notes: list[str]) -> Spec:
        first, shown = self.lines[0], self._shown_levels(notes)
        keys = {first.grid[j]: key(i, point_text(first.grid[j]), 22) for i, j in enumerate(shown)}
        rows = [
            row | {"at": keys[row["at"]]}
            for i, line in enumerate(self.lines)
            for row in line.rows(i, self.feature)
            if row["at"] in keys
        ]
        bars = [(keys[first.grid[j]], self.counts[j]) for j in shown] if self.counts else []
        if self.n_gaps:
            bars.append((gap_key := key(len(shown), _GAP, 22), self.n_gaps))
            rows += [
                Line(line.label, [_GAP], np.array([line.gap])).rows(i, self.feature)[0]
                | {"at": gap_key}
                for i, line in enumerate(self.lines)
                if line.gap is not None
            ]
        ice = [
            {"at": keys[first.grid[j]], "value": curve[j]}
            for curve in self.ice[:_MOST_ICE]
            for j in shown
        ]
        height = max(14, min(30, _PLOT_HEIGHT // len(shown))) * (len(shown) + bool(self.n_gaps))
        longest = max(len(row["at"]) for row in rows) - len(key(0, "", 22))
        size = {"width": style.WIDTH - 45 - min(6 * longest, 125), "height": height}
        return {"hconcat": [self._dots(rows, ice) | size, *_level_bars(bars, height)]}

    def _shown_levels(self, notes: list[str]) -> list[int]:
        """The most common; words from the highest value down, numbers in their own order."""
        grid, values = self.lines[0].grid, self.lines[0].values
        common = np.argsort(-np.array(self.counts or [1] * len(grid)), kind="stable")
        if len(grid) > _MOST_LEVELS:
            notes.append(f"The {_MOST_LEVELS} most common of {len(grid):,} levels")
        words = any(isinstance(level, str) for level in grid)
        shown: list[int] = common[:_MOST_LEVELS].tolist()
        return sorted(shown, key=lambda j: -values[j] if words else float(grid[j]))

    def _dots(self, rows: list[dict[str, Any]], ice: list[dict[str, Any]]) -> Spec:
        domain, y = self._domain(rows), category("at", grid=True)
        x, low = (quantity(f, self.axis, domain=domain, nice=False) for f in ("value", "low"))
        x["axis"]["tickCount"] = low["axis"]["tickCount"] = 3
        series = style.series([line.label for line in self.lines], "shape")
        faint = {"type": "tick", "color": style.PALE, "opacity": 0.5, "size": 8, "clip": True}
        whisker = {"type": "rule", "clip": True}
        layers = [
            layer(ice, faint, x=x, y=y),
            *(
                layer(own, whisker | c, x=low, x2={"field": "high"}, y=y)
                for own, c in _by_colour(rows)
            ),
            layer(
                rows,
                {"type": "point", "filled": True, "size": 50, "opacity": 0.85},
                x=x,
                y=y,
                **series,
            ),
        ]
        return {"layer": layers[not ice :]}


def _by_colour(rows: list[dict[str, Any]]) -> list[tuple[list[dict[str, Any]], Spec]]:
    """Each series with its colour as a constant, for the marks that the legend leaves out."""
    keys = sorted({row["series"] for row in rows})
    return [
        ([row for row in rows if row["series"] == own], {"color": colour})
        for own, colour in zip(keys, style.COLOURS, strict=False)
    ]


def _thinned(rows: list[Any]) -> list[Any]:
    """A chart this small cannot show more. Both ends stay."""
    kept = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).round().astype(int)
    return [rows[i] for i in kept]


def _level_bars(bars: list[tuple[str, int]], height: int) -> list[Spec]:
    rows = [{"at": at, "rows": n, "tip": f"{n:,} rows"} for at, n in bars]
    x = quantity("rows", "Rows", nice=False)
    x["axis"] |= {"labels": False, "ticks": False, "grid": False, "domain": False}
    y = {"field": "at", "type": "ordinal", "axis": None}
    chart = layer(rows, {"type": "bar", "size": 8, "color": _ROWS}, x=x, y=y)
    return [chart | {"width": 36, "height": height}] if rows else []
