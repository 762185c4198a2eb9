"""Shapley values against shap and WOODELF, side by side on one thread each.

    python -m benchmarks.shapley [trees] [forest] [sampled] [scaling]

Times are CPU times. Ours is the median of whole calls: reading the trees, checking the engine, the
importances, and a result that holds every row. The slowest peers
explain only the first rows, and their time for those is scaled up; they take one row at a time.
"""

import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import comb
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import interpret_core as core
from benchmarks.memory import peak_bytes
from benchmarks.workloads import TABLES, friedman, workload
from support.samples import encoded

BOOSTING = ("GradientBoosting", "HistGradientBoosting")
N_BACKGROUND, N_TURNS, OUR_TURN_SECONDS = 100, 2, 0.3
SAMPLED_ROWS, CHECKED_ROWS = 200, 8
TOLERANCES = (0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002)


def timed(call):
    start = time.process_time()
    answer = call()
    return time.process_time() - start, answer


def our_turn(call):
    times = [timed(call)[0]]
    while sum(times) < OUR_TURN_SECONDS:
        times.append(timed(call)[0])
    return times


def print_row(work, ours, peer, theirs, target, note=""):
    ratio = theirs / ours
    aim = f"{target}{'' if ratio >= target else ', missed'}"
    cells = [work, f"{1000 * ours:,.0f} ms", peer, f"{theirs:.2f} s", f"{ratio:,.1f}", aim, note]
    print("|", " | ".join(cells), "|", flush=True)


def interventional(model, X, background, n_rows):
    import shap

    once, explainer = timed(lambda: shap.TreeExplainer(model, background))
    each, values = timed(lambda: explainer.shap_values(X[:n_rows], check_additivity=False))
    return once + each * len(X) / n_rows, values


def path_dependent(model, X, background):
    """It answers another question, so there are no values to compare."""
    import shap

    return timed(lambda: shap.TreeExplainer(model).shap_values(X, check_additivity=False))[0], None


def woodelf(model, X, background):
    from woodelf import WoodelfExplainer

    return timed(lambda: WoodelfExplainer(model, background).shap_values(X, verbose=False))


def against_trees(name, n_background, peer_name, peer, target, n_turns=N_TURNS):
    model, X, _ = workload("Friedman", name)
    background = X[:n_background]
    ours = partial(core.shapley, model, X, reference=background if n_background else None)
    values, own_times, peer_times = np.array(ours().attributions[0].values), [], []
    for _ in range(n_turns):
        own_times += our_turn(ours)
        seconds, theirs = peer(model, X, background)
        peer_times.append(seconds)
    if theirs is not None:
        n_rows = min(len(values), len(theirs))
        # shap rounds rows and thresholds to float32, which sends a rare row down another branch.
        assert np.quantile(np.abs(values[:n_rows] - theirs[:n_rows]), 0.99) < 1e-3 * np.ptp(values)
    assert len(values) == len(X)
    as_json = statistics.median(our_turn(ours().model_dump_json))
    work = f"{name}, {n_background or 'all'} background rows"
    note = f"{1000 * as_json:,.0f} ms more to write it as JSON, with all the reasons"
    own_time, peer_time = map(statistics.median, (own_times, peer_times))
    print_row(work, own_time, peer_name, peer_time, target, note)


def trees():
    for name in BOOSTING:
        peer = partial(interventional, n_rows=1024)
        against_trees(name, N_BACKGROUND, "shap, interventional", peer, 100)
        against_trees(name, None, "WOODELF", woodelf, 4)
        against_trees(name, None, "shap, path-dependent", path_dependent, 3)


def forest():
    peer = partial(interventional, n_rows=512)
    against_trees("forest", N_BACKGROUND, "shap, interventional", peer, 3, n_turns=1)


def enumerated(pipeline, rows, background):
    """Computes the exact values of the network's probability, from all 2^14 sets of columns."""
    steps, network, n = pipeline[:-1], pipeline[-1], rows.shape[1]
    names = [name.partition("__")[2] for name in steps.get_feature_names_out()]
    owners = [max((c for c in rows if name.startswith(c)), key=len) for name in names]
    own_weights = [network.coefs_[0] * (np.array(owners) == c)[:, None] for c in rows]
    ours, theirs = (steps.transform(table) @ np.array(own_weights) for table in (rows, background))
    sets = np.arange(2**n)
    members = (sets[:, None] >> np.arange(n) & 1).astype(float)
    worth = np.zeros((len(rows), len(sets)))
    for row, other in np.ndindex(len(rows), len(background)):
        hidden = members @ (ours[:, row] - theirs[:, other])
        hidden += theirs[:, other].sum(axis=0) + network.intercepts_[0]
        raw = np.maximum(hidden, 0, out=hidden) @ network.coefs_[1][:, 0] + network.intercepts_[1]
        worth[row] += 1 / (1 + np.exp(-raw)) / len(background)
    shares = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
    lacking = [sets[sets >> player & 1 == 0] for player in range(n)]
    gains = [worth[:, own | 1 << player] - worth[:, own] for player, own in enumerate(lacking)]
    return np.transpose(
        [g @ shares[np.bitwise_count(s)] for g, s in zip(gains, lacking, strict=True)]
    )


def sampling_peers(pipeline, X):
    """shap takes numbers only, so text goes to it as codes. Each has its default budget."""
    import shap

    text = {name: pd.factorize(X[name], use_na_sentinel=False) for name in X.select_dtypes("str")}
    numbers = X.assign(**{name: codes for name, (codes, _) in text.items()}).to_numpy(float)
    levels = {name: own.to_numpy(object) for name, (_, own) in text.items()}
    rows, background = numbers[:CHECKED_ROWS], numbers[-N_BACKGROUND:]

    def predict(values):
        columns = {
            name: pd.Series(levels[name][own.astype(int)], dtype=object) if name in text else own
            for name, own in zip(X, values.T, strict=True)
        }
        return pipeline.predict_proba(pd.DataFrame(columns))[:, 1]

    permutation = shap.PermutationExplainer(predict, background, seed=0)
    permutation(rows[:1], silent=True)  # compiles its loops
    kernel = shap.KernelExplainer(predict, background)
    return {
        "shap, permutation": lambda: permutation(rows, silent=True).values,
        "shap, kernel": lambda: kernel.shap_values(rows, l1_reg=0, silent=True),
    }


def sampled():
    if not TABLES.exists():
        print("Skipped the network on Adult: set PARIBUS_TEST_DATA", file=sys.stderr)
        return
    X = pd.read_csv(TABLES / "adult.csv")
    y = X.pop("income")
    pipeline = encoded(X, MLPClassifier(max_iter=20, random_state=0)).fit(X, y)
    ours = partial(core.shapley, pipeline, reference=X[-N_BACKGROUND:])
    exact = enumerated(pipeline, X[:CHECKED_ROWS], X[-N_BACKGROUND:])

    def error(values):
        return float(np.sqrt(np.mean((np.asarray(values) - exact) ** 2)))

    errors = {
        tolerance: error(ours(X[:CHECKED_ROWS], tolerance=tolerance).attributions[0].values)
        for tolerance in TOLERANCES
    }
    for name, peer in sampling_peers(pipeline, X).items():
        seconds, values = timed(peer)
        tolerance = next(t for t, own in errors.items() if own <= error(values))
        own_time = timed(partial(ours, X[:SAMPLED_ROWS], tolerance=tolerance))[0]
        note = (
            f"error {errors[tolerance]:.5f} at a tolerance of {tolerance}; its {error(values):.5f}"
        )
        peer_time = seconds * SAMPLED_ROWS / CHECKED_ROWS
        print_row("Adult pipeline, MLP", own_time, name, peer_time, 2, note)


def both_sizes(model):
    """Runs in a process of its own, whose peak memory is then that of this work."""
    X = friedman(1_000_000, seed=1)[0]
    with threadpool_limits(1):
        core.shapley(model, X[:100])
        calls = [
            partial(core.shapley, model, table, rows=1000) for table in (X[:100_000].copy(), X)
        ]
        runs = [[timed(call)[0] for call in calls] for _ in range(3)]
        peak, whole = peak_bytes(), timed(partial(core.shapley, model, X))[0]
    sizes = np.array([peak, peak_bytes(), X.memory_usage().sum()]) / 1e6
    return *np.median(runs, axis=0), whole, *sizes


def scaling():
    model = workload("Friedman", "HistGradientBoosting").model
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        small, large, whole, peak, whole_peak, table = pool.submit(both_sizes, model).result()
    print(
        f"HistGradientBoosting, from 100,000 to 1,000,000 rows: {small:.2f} s, then {large:.2f} s, "
        f"{large / small:.1f}x (at most 12x); peak memory {peak:,.0f} MB "
        f"(at most {3 * table + 500:,.0f} MB). That is with 1,000 rows in the result, as in a job. "
        f"With all rows: {whole:.2f} s, and {whole_peak:,.0f} MB",
        flush=True,
    )


PARTS = {part.__name__: part for part in (trees, forest, sampled, scaling)}


def main(*names):
    warnings.simplefilter("ignore")
    print("| Work | Paribus | Against | Its time | Ratio | Target | Note |\n" + "|---" * 7 + "|")
    with threadpool_limits(1):
        for name in names or PARTS:
            PARTS[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
