"""Exact interactions against one predict, and the search for segments against effector's.

python -m benchmarks.interactions          the times, as CPU seconds on one thread
python -m benchmarks.interactions RUNS     how often the search is right
"""

import sys
import time
from functools import partial
from statistics import median

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import interpret_core as core
from benchmarks.workloads import workload
from support import regions

TURNS = 3
SEARCHES = {
    "the formula": (None, 2000),
    "boosted trees": (regions.boosting, 2000),
    "a forest": (regions.forest, 2000),
    "a forest on 300 rows": (regions.forest, 300),
}


def in_turns(*calls):
    """Gives each call's median time and its last answer. The first turn only loads the code."""
    times, answers = np.zeros((TURNS + 1, len(calls))), [None] * len(calls)
    for turn, i in np.ndindex(times.shape):
        start = time.process_time()
        answers[i] = calls[i]()
        times[turn, i] = time.process_time() - start
    return [median(own) for own in times[1:].T], answers


def all_pairs(name):
    model, X, _ = workload("Friedman", name)
    (ours, theirs), (result, _) = in_turns(
        lambda: core.interaction_strength(model, X, top=190), lambda: model.predict(X)
    )
    assert (result.n_rows, len(result.interactions)) == (len(X), 20 + 190)
    assert result.interactions[20].features == ["x0", "x1"]
    print(f"All pairs, {name}: {ours:.3f} s; predict {theirs:.3f} s; {ours / theirs:.1f} predicts")
    return ours <= 10 * theirs


def regional_effects():
    from effector import PDP

    model, X, _ = workload("Friedman", "HistGradientBoosting")

    def effector():
        def predict(values):
            return model.predict(pd.DataFrame(values, columns=X.columns))

        return PDP(X.to_numpy(), predict, nof_instances="all").find_regions(0)

    (ours, theirs), (result, partition) = in_turns(
        lambda: core.partial_dependence(model, X, features=["x0"], by="auto"), effector
    )
    # Only x1 changes the effect of x0, so both must have split on it.
    assert {one.column for effect in result.effects[1:] for one in effect.segment} == {"x1"}
    assert all("x_1 " in leaf.name for leaf in partition.leaves), [p.name for p in partition.leaves]
    print(f"Regional effects: {ours:.3f} s; effector {theirs:.2f} s; ratio {theirs / ours:.1f}")
    return theirs >= 20 * ours


def hit_rates(n_runs):
    for kind, (learner, n_rows) in SEARCHES.items():
        search = partial(regions.search, learner=learner, n_rows=n_rows)
        for region in regions.REGIONS:
            n_found = sum(regions.is_found(*search(seed, region, 0.5)) for seed in range(n_runs))
            print(f"{kind}, {region}: found in {n_found} of {n_runs}")
        for correlation in (0.5, 0.9):
            n_claims = sum(bool(search(seed, None, correlation)[0]) for seed in range(n_runs))
            print(f"{kind}, additive, correlation {correlation}: claimed in {n_claims} of {n_runs}")


def main(n_runs=None):
    with threadpool_limits(1):
        if n_runs:
            return hit_rates(int(n_runs))
        if not all([all_pairs("HistGradientBoosting"), regional_effects()]):
            sys.exit("A target was missed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
