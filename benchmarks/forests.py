"""A default random forest: Shapley values beside shap's, and jobs beside the forest's own fit.

    python -m benchmarks.forests [ROWS]

Times are CPU times on one thread. The `shapley` job is scaled up from its first units, and `drift`
from every tenth of its units.
"""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks.shapley import timed
from interpret_core.data.source import Source
from interpret_core.methods.drift.plan import Drift, DriftParams
from interpret_core.methods.shapley.few_rows import RowExplainer
from interpret_core.methods.shapley.plan import Shapley
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits

N_SINGLE_ROWS, N_UNITS = 7, 3
LIMITS = WorkLimits()


def default_forest(n_rows, n_trees=100):
    """Gives the forest, its table and its target, and the time of its fit."""
    X, y = make_friedman1(n_rows, 10, noise=1, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    seconds, forest = timed(lambda: RandomForestRegressor(n_trees, random_state=0).fit(X, y))
    return forest, X, y, seconds


def one_row(explain, X):
    return statistics.median(
        timed(lambda n=n: explain(X[n : n + 1]))[0] for n in range(N_SINGLE_ROWS)
    )


def by_shap(forest, X):
    import shap

    explainer = shap.TreeExplainer(forest, X[-100:])
    return one_row(lambda row: explainer.shap_values(row, check_additivity=False), X)


def print_job(name, plan_type, model, sources, params, choose, fit):
    start, plan = timed(
        lambda: plan_type.start({"model": model}, sources, params, LIMITS, lambda: None)
    )
    planning, units = timed(lambda: plan.units({}))
    times = [timed(lambda unit=unit: plan.compute(unit))[0] for unit in choose(units)]
    whole = start + planning + np.mean(times) * len(units)
    print(
        f"{name}: {len(units)} units, the longest {max(times):.1f} s; about {whole:.0f} s, "
        f"or {whole / fit:.1f} fits",
        flush=True,
    )


def measure(forest, X, y, fit):
    print(f"{len(X):,} rows. The fit: {fit:.1f} s", flush=True)
    model, source = Model(forest), Source.of_arrays(X, None, None)
    first, explainer = timed(lambda: RowExplainer(model, source, ShapleyParams(), LIMITS))
    hundred, result = timed(lambda: explainer.explain(X[:100]))
    (found,) = result.attributions
    assert np.allclose(found.base + np.sum(found.values, axis=1), forest.predict(X[:100]))
    print(
        f"{result.background_rows} background rows. Preparing: {first:.1f} s; one warm row: "
        f"{1000 * one_row(explainer.explain, X):.0f} ms; 100 rows: {hundred:.2f} s",
        flush=True,
    )
    # shap crashes on trees of very many nodes, so it gets a process of its own.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            print(f"shap, one row: {1000 * pool.submit(by_shap, forest, X).result():.0f} ms")
        except BrokenProcessPool:
            print("shap crashed")
    params = ShapleyParams(rows=1000)
    print_job("shapley", Shapley, model, {"dataset": source}, params, lambda u: u[:N_UNITS], fit)
    sources = {"dataset": Source.of_arrays(X * 0.95, None, None), "reference": source}
    print_job("drift", Drift, model, sources, DriftParams(), lambda u: u[2::10], fit)


if __name__ == "__main__":
    with threadpool_limits(1):
        measure(*default_forest(int(sys.argv[1]) if sys.argv[1:] else 20_000))
