"""Effects as they may go to MLflow.

A result's grid holds rows' own values, among them the least and the greatest. So a numeric curve is
read off at round numbers instead, and only where enough rows lie on either side.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel

from interpret_core.types import Floats, Indices, Label

FEWEST_ROWS = 5
_FEWEST_STEPS = 10


class Curve(BaseModel):
    feature: str
    output: Label | None
    categorical: bool
    grid: list[Label]
    values: list[float]
    against: list[float] | None = None
    """In a comparison, the other model's curve."""


def shareable_curves(effects: Iterable[dict[str, Any]]) -> Iterator[Curve]:
    """Pairs, dates and curves whose rows were not counted are left out.

    So are the curves of segments, whose conditions are levels or the values of rows.
    """
    for effect in effects:
        if effect.get("segment"):
            continue
        if "against" in effect:
            feature, grid, categorical = effect["feature"], effect["grid"], effect["categorical"]
            lines = {"values": effect["model"], "against": effect["against"]}
        elif len(effect["features"]) == 1 and effect["counts"]:
            (feature,), (grid,) = effect["features"], effect["grid"]
            (categorical,), lines = effect["categorical"], {"values": effect["values"]}
        else:
            continue
        counts = np.array(effect["counts"])
        if len(counts) == len(grid) and (categorical or _are_consecutive(grid)):
            kept = np.flatnonzero(counts >= FEWEST_ROWS)
            points = [grid[i] for i in kept]
            lines = {name: [line[i] for i in kept] for name, line in lines.items()}
        elif not categorical and not isinstance(grid[0], str):
            order = np.argsort(grid)
            numbers = np.array(grid, float)[order]
            points = _round_points(numbers, counts[order] if len(counts) == len(grid) else counts)
            lines = {
                name: np.interp(points, numbers, np.array(line)[order]).tolist()
                for name, line in lines.items()
            }
        else:
            continue
        if points:
            about = {"feature": feature, "output": effect["output"], "categorical": categorical}
            yield Curve.model_validate(about | lines | {"grid": points})


def _are_consecutive(grid: list[Any]) -> bool:
    """Whether the grid is a run of whole numbers, as of a flag, whose points count as levels."""
    return not isinstance(grid[0], str) and grid == [int(grid[0]) + i for i in range(len(grid))]


def _round_points(grid: Floats, counts: Indices) -> list[float]:
    """`counts` are of the rows between the grid's points, or else of those nearest to each."""
    running = np.concatenate([[0], counts.cumsum()])
    below, above = running[: len(grid)], running[-1] - running[-len(grid) :]
    inner = grid[(below >= FEWEST_ROWS) & (above >= FEWEST_ROWS)]
    if len(inner) < 2 or inner[0] == inner[-1]:
        return []
    widest = inner[-1] / _FEWEST_STEPS - inner[0] / _FEWEST_STEPS
    if (grid % 1 == 0).all():
        widest = max(widest, 1)
    power = math.floor(math.log10(widest))
    digit = next((digit for digit in (5, 2) if digit * 10.0**power <= widest), 1)
    step = digit * 10.0**power
    multiples = range(math.ceil(inner[0] / step), math.floor(inner[-1] / step) + 1)
    return [float(f"{digit * multiple}e{power}") for multiple in multiples]
