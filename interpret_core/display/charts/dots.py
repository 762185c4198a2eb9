"""One dot for each row: in swarms, or against a feature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import layer, quantity
from interpret_core.display.text import shorten
from interpret_core.types import Floats, Indices

_MOST_IN_SWARM, _MOST_IN_SCATTER = 120, 300
# In pixels.
_DOT, _LABEL_HEIGHT, _SWARM_HEIGHT, _LEVEL_HEIGHT, _SCATTER_HEIGHT = 4, 16, 24, 8, 170
_MARK = {"type": "circle", "size": 16, "opacity": 0.8}
_ZERO = {"type": "rule", "color": style.PALE}


class Swarm(NamedTuple):
    label: str
    values: Floats
    # What colours each dot, from 0 to 1, or NaN. None gives all the plain colour.
    ranks: Floats | None


def swarm_chart(heading: str, notes: Sequence[str], axis: str, swarms: Sequence[Swarm]) -> Spec:
    """Each name stands above its dots, which pile up where they crowd."""
    low = min(0.0, *(float(swarm.values.min()) for swarm in swarms))
    high = max(0.0, *(float(swarm.values.max()) for swarm in swarms))
    has_ranks = swarms[0].ranks is not None
    band = _SWARM_HEIGHT if has_ranks else _LEVEL_HEIGHT
    pitch, dots = _LABEL_HEIGHT + band + _DOT, []
    for place, (_, values, ranks) in enumerate(swarms):
        kept = _thinned(values, _MOST_IN_SWARM if has_ranks else _MOST_IN_SWARM // 3)
        pixels = (values[kept] - low) / (high - low or 1) * style.WIDTH
        downs = place * pitch + _LABEL_HEIGHT + band / 2 + _piled(pixels, band)
        colours = np.full(len(kept), -1) if ranks is None else np.nan_to_num(ranks[kept], nan=-1)
        dots += [
            {"value": value, "down": down, "rank": rank}
            for value, down, rank in np.column_stack([values[kept], downs, colours]).tolist()
        ]
    x = quantity("value", axis, domain=[low, high], nice=False, padding=6)
    y = {"field": "down", "type": "quantitative", "scale": None}
    names = [{"down": i * pitch + 9, "label": shorten(s.label, 46)} for i, s in enumerate(swarms)]
    name = {"type": "text", "align": "left", "color": style.INK, "fontSize": 12}
    plain = _MARK | {"color": "#8792a0" if has_ranks else style.COLOURS[0]}
    borders = [{"down": i * pitch} for i in range(len(swarms))]
    layers = [
        layer(borders, {"type": "rule", "color": "#dde2e8"}, y=y),
        layer([{"value": 0}], _ZERO, x=x),
        layer([dot for dot in dots if dot["rank"] < 0], plain, x=x, y=y),
        layer(names, name, x={"value": 0}, y=y, text={"field": "label"}),
    ]
    if ranked := [dot for dot in dots if dot["rank"] >= 0]:
        layers.append(layer(ranked, _MARK, x=x, y=y, color=_low_to_high()))
    size = {"width": style.WIDTH, "height": pitch * len(swarms)}
    return {"title": style.title(heading, notes), "layer": layers} | size


def scatter_chart(
    heading: str, notes: Sequence[str], x: Spec, along: Floats, axis: str, values: Floats
) -> Spec:
    kept = np.union1d(_thinned(along, _MOST_IN_SCATTER), [values.argmin(), values.argmax()])
    pairs = np.column_stack([along, values])[kept].tolist()
    domain = [min(0.0, float(values.min())), max(0.0, float(values.max()))]
    y = quantity("value", axis, domain=domain, nice=False, padding=6)
    dots = _MARK | {"color": style.COLOURS[0], "opacity": 0.55}
    layers = [
        layer([{"value": 0}], _ZERO, y=y),
        layer([{"at": at, "value": value} for at, value in pairs], dots, x=x, y=y),
    ]
    size = {"width": style.WIDTH - 45, "height": _SCATTER_HEIGHT}
    return {"title": style.title(heading, notes), "layer": layers} | size


def _thinned(values: Floats, most: int) -> Indices:
    """Picks rows at evenly spaced ranks, in ascending order. Both ends stay."""
    ranks = np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)
    return np.asarray(np.argsort(values, kind="stable")[ranks])


def _piled(pixels: Floats, band: int) -> Floats:
    """Stacks dots that share a spot alternately up and down. `pixels` must be ascending."""
    spots = pixels // _DOT
    turn = np.arange(len(spots)) - np.searchsorted(spots, spots)
    steps = (turn + 1) // 2 * np.where(turn % 2, 1, -1)
    return np.asarray(steps * min(_DOT * 0.6, band / 2 / max(np.abs(steps).max(), 1)))


def _low_to_high() -> Spec:
    legend = {
        "values": [0, 1],
        "labelExpr": "datum.value ? 'High value' : 'Low value'",
        "gradientLength": 150,
        "gradientThickness": 6,
    }
    scale = {"domain": [0, 1], "range": style.COLOURS[:2], "interpolate": "lab"}
    return {"field": "rank", "type": "quantitative", "scale": scale, "legend": legend}
