"""What a draw consists of, and the rows that it is fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

N_ROWS = 160
MARKER = -999.0
TEXT = ["north", "east", "west", "south"]
INTEGERS = [7, 2, 11, 3]


def pick(rng, *options):
    return options[rng.integers(len(options))]


@dataclass
class Case:
    model: object
    # The rows to explain it on.
    rows: pd.DataFrame
    # By scale, a function of rows. A scale that is absent must be refused.
    scales: dict[str, Callable]
    # What was drawn, in words.
    traits: set[str]
    # By file name, a function that saves the model there.
    savers: dict[str, Callable] = field(default_factory=dict)


def draw_rows(rng, categories, gaps):
    """Rows to fit on, rows to explain, and a signal that depends on every column."""
    a, b = rng.normal(size=(2, N_ROWS)).round(3)
    count, zone = rng.integers(4, size=(2, N_ROWS))
    flag = rng.random(N_ROWS) < 0.5
    rows = pd.DataFrame({"a": a, "b": b, "count": count, "flag": flag})
    signal = a + 0.5 * a * b + 0.3 * count + 0.5 * flag + rng.normal(size=N_ROWS) / 4
    if categories != "none":
        signal += np.array([1.0, -1.0, 0.5, -0.5])[zone] * (1 + b / 2)
        rows.insert(rng.integers(5), "zone", _zones(zone, categories))
    holes = rng.random((4, N_ROWS)) < 0.15
    if gaps != "none":
        signal += 1.5 * holes[0] - holes[1]
        mark = {"marker": MARKER, "zero": 0.0}.get(gaps, np.nan)
        rows["a"], rows["b"] = rows.a.mask(holes[0], mark), rows.b.mask(holes[1], mark)
    if gaps == "nullable":
        rows = rows.astype({"b": "Float64", "count": "Int64", "flag": "boolean"})
        # No row is all gaps, since a CSV file's empty rows are left out.
        rows["count"] = rows["count"].mask(holes[2] & ~holes[0])
        rows["flag"] = rows.flag.mask(holes[3])
    if gaps == "nan" and categories in ("text", "integer", "ordered"):
        rows["zone"] = rows.zone.mask(holes[2])
    explained = rows[:60].copy()
    if categories == "unseen":
        explained["zone"] = explained.zone.cat.add_categories("centre").mask(
            holes[3, :60], "centre"
        )
    return rows, explained, signal - signal.mean()


def _zones(codes, kind):
    if kind == "declared":
        return np.array(INTEGERS)[codes]
    if kind == "ordered":
        return pd.Categorical.from_codes(codes, TEXT, ordered=True)
    return pd.Categorical(np.array(INTEGERS if kind == "integer" else TEXT)[codes])


def draw_target(signal, kind):
    thirds = np.digitize(signal, np.quantile(signal, [1 / 3, 2 / 3]))
    return {
        "real": 3 + 2 * signal,
        "several": np.column_stack([signal, signal**2]),
        "positive": np.exp(signal / 3),
        "share": expit(signal),
        "binary": (signal > 0).astype(int),
        "multiclass": thirds,
        "grades": thirds,
    }[kind]


def both_classes(positive):
    return np.column_stack([1 - positive, positive])
