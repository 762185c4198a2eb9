"""The library against its peers, side by side on one thread each.

    python -m benchmarks.speed [PATTERN]

Our time is the median of whole calls, made in turns with the peer's after one that loads the
kernels. It includes reading the trees, checking the engine, intervals and warnings.
"""

import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import interpret_core as core
from benchmarks import peers
from benchmarks.workloads import TABLES, workload


def dependence(work, **options):
    return core.partial_dependence(work.model, work.X, **options)


def few_dependences(work, **options):
    return dependence(work, features=["age", "occupation", "sex"], **options)


def permutation(work, **options):
    metric = "neg_log_loss" if hasattr(work.model, "classes_") else "r2"
    return core.permutation_importance(*work, metrics=[metric], **options)


def ale(work):
    # The peers take neither text nor gaps in the feature that they explain.
    features = [name for name in work.X.select_dtypes("number") if work.X[name].notna().all()]
    return core.ale(work.model, work.X, features=features, binning="quantile")


def selection(work):
    return core.feature_selection(*work, direction="backward", n_features=10, nested=False)


class Case(NamedTuple):
    work: str
    table: tuple
    ours: Callable
    # For each peer, the least ratio aimed at, and how far it may differ as a share of the range.
    against: dict


BRUTE, SHUFFLE = peers.brute_force, peers.permutation
ALE_PEERS = {peers.pyale: (20, 0.01), peers.effector: (20, 0.25)}
BOOSTING = [("Friedman", "GradientBoosting"), ("Friedman", "HistGradientBoosting")]
HOUSING, HOUSING_FOREST = ("California", "HistGradientBoosting"), ("California", "forest")
CASES = [
    *(
        Case("PD", t, dependence, {BRUTE: (1000, 1e-9), peers.woodelf: (10, 1e-3)})
        for t in BOOSTING
    ),
    Case("PD", HOUSING, dependence, {BRUTE: (1000, 1e-9)}),
    Case("PD", ("Friedman", "forest"), dependence, {BRUTE: (300, 1e-9), peers.woodelf: (10, 1e-3)}),
    Case("PD", HOUSING_FOREST, dependence, {BRUTE: (300, 1e-9)}),
    *(
        Case("PD in probability", (t, "classifier"), dependence, {BRUTE: (100, 1e-9)})
        for t in ("Friedman", "Adult pipeline")
    ),
    *(
        Case("Permutation", t, permutation, {SHUFFLE: (50, 1e-9)})
        for t in (*BOOSTING, HOUSING, ("Adult pipeline", "classifier"))
    ),
    *(
        Case("Permutation", t, permutation, {SHUFFLE: (10, 1e-9)})
        for t in (("Friedman", "forest"), HOUSING_FOREST)
    ),
    *(Case("ALE", t, ale, ALE_PEERS) for t in (*BOOSTING, HOUSING)),
    Case("PD", ("California pipeline", "ridge"), dependence, {BRUTE: (100, 1e-9)}),
    Case("PD", ("California pipeline", "MLP"), dependence, {BRUTE: (3, 1e-9)}),
    Case(
        "Backward selection", ("Friedman", "ridge"), selection, {peers.backward_selection: (50, 0)}
    ),
    *(
        Case(
            f"{name}, {n_rows:,} rows{label}",
            ("Adult pipeline", "classifier", n_rows),
            partial(ours, engine=engine),
            {peer: (target if engine == "auto" else 1, 1e-9)},
        )
        for n_rows, target in ((500, 3), (10_000, 1))
        for name, ours, peer in (
            ("PD of 3 features", few_dependences, BRUTE),
            ("Permutation", permutation, SHUFFLE),
        )
        for engine, label in (("auto", ""), ("batched", ", batched engine"))
    ),
]
MOST_TURNS, OUR_TURN_SECONDS, PEER_SECONDS = 5, 0.5, 10
PEER_NAMES = {peers.woodelf: "WOODELF", peers.pyale: "PyALE", peers.effector: "effector"}


def timed(call, times):
    start = time.perf_counter()
    answer = call()
    times.append(time.perf_counter() - start)
    return answer


def in_turns(ours, peer):
    """Both median times, and the peer's answer. Turns even out a machine whose pace drifts."""
    own_times, peer_times, answer = [], [], None
    while True:
        until = time.perf_counter() + OUR_TURN_SECONDS
        while time.perf_counter() < until:
            timed(ours, own_times)
        if len(peer_times) == MOST_TURNS or sum(peer_times) > PEER_SECONDS:
            return statistics.median(own_times), statistics.median(peer_times), answer
        answer = timed(peer, peer_times)


def run(case):
    work = workload(*case.table)
    result = case.ours(work)
    for peer, (target, tolerance) in case.against.items():
        own_time, peer_time, (theirs, ours) = in_turns(
            partial(case.ours, work), partial(peer, work, result)
        )
        difference = np.abs(theirs - ours).max() / np.ptp(theirs)
        assert difference <= tolerance, (
            f"{case.work} differs from {peer.__name__} by {difference:.1e}"
        )
        ratio, name = peer_time / own_time, PEER_NAMES.get(peer, "scikit-learn")
        cells = [
            case.work,
            ", ".join(case.table[:2]),
            f"{1000 * own_time:,.0f} ms",
            name,
            f"{peer_time:.2f} s",
            f"{ratio:,.{int(ratio < 100)}f}",
            f"{target:,}{'' if ratio >= target else ', missed'}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


def main(pattern=""):
    warnings.simplefilter("ignore")
    print(
        "| Work | Table and model | Paribus | Against | Its time | Ratio | Target |\n"
        + "|---" * 7
        + "|"
    )
    with threadpool_limits(1):
        for case in CASES:
            if not re.search(pattern, f"{case.work} {' '.join(case.table[:2])}"):
                continue
            if case.table[0] == "Friedman" or TABLES.exists():
                run(case)
            else:
                print(
                    f"Skipped {case.work} on {case.table[0]}: set PARIBUS_TEST_DATA",
                    file=sys.stderr,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
