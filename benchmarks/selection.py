"""Feature selection: its speed on wide tables, and the bias of its scores.

Times are CPU times on one thread. Run it from the repository's root:
python -m benchmarks.selection [houses | forward | needles | bias]
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from interpret_core import feature_selection
from support.selection_truth import errors

N_COLUMNS, N_SEARCHED, FORWARD_SIZE = 73, 1_904, 15


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def house_table(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """Like Ames: 33 numbers and 40 columns of levels, which measure twelve traits with noise."""
    shape, random = np.random.default_rng(0), np.random.default_rng(1)
    traits = 0.6 * random.normal(size=(n_rows, 1)) + 0.8 * random.normal(size=(n_rows, 12))
    columns = {}
    for j in range(N_COLUMNS):
        loading = shape.uniform(0.8, 0.95) if j < 18 else shape.uniform(0, 0.75)
        values = loading * traits[:, j % 12] + (1 - loading**2) ** 0.5 * random.normal(size=n_rows)
        if j % 2 or j >= 65:
            cuts = np.sort(shape.normal(size=shape.integers(2, 12)))
            labels = shape.permutation(len(cuts) + 1)
            columns[f"kind_{j}"] = pd.Categorical(labels[np.searchsorted(cuts, values)])
        else:
            has_gap = random.random(n_rows) < 0.1 * (j % 10 == 8)
            columns[f"amount_{j}"] = np.where(has_gap, np.nan, np.round(100 * np.exp(values / 3)))
    signal = traits @ 0.75 ** np.arange(12) + 0.3 * traits[:, 0] * traits[:, 1]
    return pd.DataFrame(columns), pd.Series(signal + 0.3 * random.normal(size=n_rows))


class Houses:
    def __init__(self) -> None:
        X, y = house_table(N_SEARCHED + 20_000)
        self.X, self.y, self._new = X[:N_SEARCHED], y[:N_SEARCHED], (X[N_SEARCHED:], y[N_SEARCHED:])
        self.model = LGBMRegressor(n_estimators=60, n_jobs=1, verbose=-1).fit(self.X, self.y)

    def select(self, **params):
        return timed(lambda: feature_selection(self.model, self.X, self.y, **params))

    def on_new_rows(self, names: list[str]) -> float:
        X, y = self._new
        return clone(self.model).fit(self.X[names], self.y).score(X[names], y)


def houses() -> None:
    """Forward search is timed on steps of every fifth size, and scaled by its count of sets."""
    work = Houses()
    work.select(features=list(work.X)[:8], search="elimination", n_features=7, cv=2)  # warms up
    seconds, result = work.select()
    print(f"Default: {seconds:.1f} s, {len(result.selected)} columns, nested R² ", end="")
    print(f"{result.nested_score:.3f}, on new rows {work.on_new_rows(result.selected):.4f}")
    for step in result.path[-FORWARD_SIZE:]:
        print(f"  {step.size}: claims {step.score:.3f}, new {work.on_new_rows(step.features):.4f}")
    order = list(dict.fromkeys(name for step in result.path[::-1] for name in step.features))
    forward = 0.0
    for size in (3, 8, 13):
        keep, tried = order[: size - 1], order[size - 1 :: 6]
        asked = {"keep": keep, "features": tried, "n_features": size}
        took, _ = work.select(direction="forward", nested=False, **asked)
        # It also scores the kept set, and the larger set of all, which counts as two.
        each = took / (len(tried) + 3)
        forward += each * sum(N_COLUMNS + 1 - near for near in range(size - 2, size + 3))
    print(
        f"Forward to {FORWARD_SIZE}: about {forward:.0f} s, or {forward / seconds:.1f} times that"
    )


def forward(*keep: str) -> None:
    """The forward search's own sets. It takes minutes, so it can go on from the names in `keep`."""
    work = Houses()
    while len(keep) < FORWARD_SIZE:
        asked = {"direction": "forward", "nested": False, "n_features": len(keep) + 1}
        seconds, result = work.select(keep=keep, **asked)
        keep, claim = result.selected, result.path[-1].score
        scores = f"claims {claim:.3f}, new {work.on_new_rows(keep):.4f}"
        print(f"  {len(keep)}: {scores}, {seconds:.1f} s:", *keep, flush=True)


def needles() -> None:
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2_000, 120))).add_prefix("x")
    y = 2 * X.x7 + np.sin(2 * X.x23) + X.x48 * X.x71 + abs(X.x110) + random.normal(0, 0.5, 2_000)
    model = LGBMRegressor(n_jobs=1, verbose=-1)
    one_fit = min(timed(lambda: model.fit(X, y))[0] for _ in range(3))
    seconds, result = timed(lambda: feature_selection(model, X, y))
    print(f"2,000 by 120: {seconds:.1f} s, or {seconds / one_fit:.0f} fits of {one_fit:.2f} s")
    print("Selected:", *result.selected)


def bias(n_runs: str = "100") -> None:
    for search in ("greedy", "elimination"):
        for name, slopes in (("noise", []), ("signal", [1, 0.7, 0.4, 0.2])):
            runs = [errors(seed, slopes, 200, 16, search=search) for seed in range(int(n_runs))]
            means, spreads = pd.DataFrame(runs).mean(), pd.DataFrame(runs).sem()
            found = (f"{column} {means[column]:.3f} ± {spreads[column]:.3f}" for column in runs[0])
            print(f"{search}, {name}:", "; ".join(found))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (houses, forward, needles, bias)}
    with threadpool_limits(1):
        for name in sys.argv[1:2] or parts:
            parts[name](*sys.argv[2:])
