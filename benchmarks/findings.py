"""How often each finding is made where its truth was planted, and where it was not.

Every case draws seeded rows twice, with the truth and without it, and fits a linear model, a forest
and boosted trees. Run it from the repository's root: python -m benchmarks.findings [CASE ...]
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from interpret_core import Finding, compare, drift, performance, report

FAMILIES = ("linear", "forest", "boosting")
LEAST_FOUND, MOST_CLAIMED = 0.9, 0.05
ROWS = 1000
TRAIN, TEST = slice(ROWS), slice(ROWS, None)


@dataclass(frozen=True)
class Run:
    family: str
    is_planted: bool
    random: np.random.Generator

    def table(self, columns: str = "abcde") -> pd.DataFrame:
        """Independent normal columns: `TRAIN` rows, and then as many `TEST` rows."""
        values = self.random.normal(size=(2 * ROWS, len(columns)))
        return pd.DataFrame(values, columns=list(columns))

    def noise(self) -> Any:
        return self.random.normal(size=2 * ROWS)

    def fit(self, X: pd.DataFrame, y: Any, products: bool = False, **of_trees: Any) -> Any:
        """On the `TRAIN` rows. A target of booleans gets a classifier."""
        is_binary = y.dtype == bool
        if self.family == "linear":
            model = LogisticRegression(solver="liblinear") if is_binary else LinearRegression()
            if products:
                model = make_pipeline(PolynomialFeatures(interaction_only=True), model)
        elif self.family == "forest":
            forest = RandomForestClassifier if is_binary else RandomForestRegressor
            model = forest(15, min_samples_leaf=8, max_features=0.8, random_state=0)
        else:
            trees = HistGradientBoostingClassifier if is_binary else HistGradientBoostingRegressor
            model = trees(max_iter=25, learning_rate=0.25, max_leaf_nodes=8, max_bins=63)
        if self.family != "linear":
            model.set_params(**of_trees)
        return model.fit(X[TRAIN], y[TRAIN])


def claims(findings: Sequence[Finding], code: str, run: Run, about: str = "") -> bool:
    """With the truth, a finding must name the right columns. Without it, any one counts."""
    wanted = set(about.split()) if run.is_planted else set()
    return any(one.code == code and wanted <= set(one.features) for one in findings)


def leak(run: Run) -> bool:
    """A column that is a noisy copy of the target, or else one more honest feature."""
    X = run.table()
    y = X.a + X.b + 0.5 * X.c + 0.5 * X.e + run.noise()
    if run.is_planted:
        X["e"] = y + 0.2 * X.e
    result = report(run.fit(X, y), X[TEST], y[TEST], top=0, n_repeats=3)
    return claims(result.findings, "possible_leak", run, "e")


def partial_leak(run: Run) -> bool:
    """A column that is filled for 30% of the bad rows, and without the truth for 5% of the rest."""
    X = run.table()
    y = X.a + 0.5 * X.b + 1.5 * run.noise() > 1
    chance = np.where(y, 0.3, 0 if run.is_planted else 0.05)
    X["e"] = np.exp(X.e) * (run.random.random(len(X)) < chance)
    result = report(run.fit(X, y), X[TEST], y[TEST], top=0, n_repeats=3)
    return claims(result.findings, "possible_leak", run, "e")


def identifier(run: Run) -> bool:
    """A shuffled row number that the target drifts with, or else a whole-numbered amount."""
    X = run.table("abcd")
    amounts = np.exp(10 + 0.5 * run.noise()).astype(int)
    X["e"] = run.random.permutation(len(X)) if run.is_planted else amounts
    y = X.a + X.b + 0.5 * X.e / X.e.std() + run.noise()
    result = report(run.fit(X, y), X[TEST], y[TEST], top=0, n_repeats=3)
    return claims(result.findings, "identifier", run, "e")


def interaction(run: Run) -> bool:
    X = run.table()
    y = X.a + X.b + X.c + 0.5 * X.d + run.is_planted * X.b * X.c + run.noise()
    result = report(run.fit(X, y, products=True), X[TEST], y[TEST], n_repeats=3)
    return claims(result.findings, "interaction", run, "b c")


def disagreement(run: Run) -> bool:
    """Two columns go together in the explained rows. Their product misleads partial dependence."""
    X = run.table("abcd")
    y = X.a + X.b + X.c + run.is_planted * X.a * X.b + run.noise()
    model = run.fit(X, y, products=True)
    X["b"] = 0.85 * X.a + np.sqrt(1 - 0.85**2) * X.b
    result = report(model, X[TEST], model.predict(X[TEST]) + run.noise()[TEST], pairs=0)
    return claims(result.findings, "effects_disagree", run)


def _own_outcomes(run: Run, bend: Callable[[Any], Any]) -> list[Finding]:
    """Outcomes follow the model's own probabilities, or with the truth a bent form of them."""
    X = run.table()
    model = run.fit(X, X.a + 0.5 * X.b + run.noise() > 0.5)
    own = model.predict_proba(X)[:, 1]
    y = run.random.random(len(X)) < (bend(own) if run.is_planted else own)
    return performance(model, X, y, by=[]).findings


def non_monotonicity(run: Run) -> bool:
    """The slope turns for a sixth of the rows. Without that, trees are fitted with a constraint."""
    X = run.table("abc")
    y = X.a + X.b + run.is_planted * X.a * X.b + run.noise()
    model = run.fit(X, y, products=True, monotonic_cst=None if run.is_planted else [1, 0, 0])
    result = report(model, X[TEST], y[TEST], top=0, n_repeats=1, expect={"a": "increasing"})
    return claims(result.findings, "not_monotonic", run, "a")


def miscalibration(run: Run) -> bool:
    """A fifth fewer events than predicted."""
    return claims(_own_outcomes(run, lambda p: 0.8 * p), "miscalibrated", run)


def overconfidence(run: Run) -> bool:
    """Right on average, but the true probabilities lie 30% closer to their mean."""
    return claims(_own_outcomes(run, lambda p: 0.7 * p + 0.3 * p.mean()), "miscalibrated", run)


def unpredicted_class(run: Run) -> bool:
    """At a high threshold: a rare class that no feature tells, or else one that a feature does."""
    X = run.table()
    y = run.noise() > 1.3 if run.is_planted else X.a + 0.3 * run.noise() > 1.3
    result = performance(run.fit(X, y), X[TEST], y[TEST], by=[], threshold=0.8)
    return claims(result.findings, "class_never_predicted", run)


def weak_spot(run: Run) -> bool:
    """Three times the noise in a sixth of the rows, which two conditions pick out."""
    X = run.table()
    y = X.a + X.b + run.noise() * np.where(run.is_planted & (X.c > 0.5) & (X.d < 0), 3, 1)
    result = performance(run.fit(X, y), X[TEST], y[TEST], by=[])
    return claims(result.findings, "weak_spot", run, "c d")


def weak_spot_of_classes(run: Run) -> bool:
    """In a quarter of the explained rows, the classes have become a coin's toss."""
    X = run.table()
    y = X.a + 0.5 * X.b + 0.7 * run.noise() > 0
    model = run.fit(X, y)
    y = y.mask(run.is_planted & (X.c > 0.7), run.noise() > 0)
    return claims(performance(model, X[TEST], y[TEST], by=[]).findings, "weak_spot", run, "c")


def _two_groups(run: Run, follows: str) -> list[Finding]:
    """A column that is no feature, and that goes with one feature or with none."""
    X = run.table()
    y = X.a + 0.5 * X.b + run.noise() > 0.5
    group = run.is_planted * X[follows] + run.noise() > 0
    rows = X.assign(group=group)[TEST]
    return performance(run.fit(X, y), rows, y[TEST], by=[], protected=["group"]).findings


def unequal_selection(run: Run) -> bool:
    return claims(_two_groups(run, "b"), "unequal_selection", run, "group")


def proxy(run: Run) -> bool:
    return claims(_two_groups(run, "c"), "proxy", run, "c group")


def fairness_worse(run: Run) -> bool:
    """A candidate that takes a proxy of the group, or else one that takes a column of noise.

    Without the truth it is also fitted to other rows, and both models are equally unfair.
    """
    X, other = run.table(), run.table()
    y, other_y = (own.a + own.b + 0.7 * own.c + run.noise() > 0 for own in (X, other))
    old = run.fit(X[["a", "b"]], y)
    new = run.fit(other[["a", "b", "c" if run.is_planted else "d"]], other_y)
    rows = X.assign(group=X.c + 0.2 * X.b + 0.7 * run.noise() > 0)[TEST]
    quick = {"features": ["a"], "n_repeats": 1, "grid_size": 2}
    result = compare(new, old, rows, y[TEST], protected=["group"], **quick)
    return claims(result.findings, "fairness_worse", run, "group")


def _by_month(run: Run, shift: float, slope: float) -> list[Finding]:
    """Twelve months of 250 rows, the last without targets. The truth changes the eighth alone."""
    X = run.table("abc")
    y = 2 * X.a + X.b + run.noise()
    now = pd.DataFrame(run.random.normal(size=(3000, 3)), columns=X.columns)
    month = np.arange(len(now)) % 12 + 1
    is_odd = run.is_planted & (month == 8)
    now["b"] += shift * is_odd
    target = np.where(is_odd, slope, 2) * now.a + now.b + run.random.normal(size=len(now))
    now["day"] = [f"2025-{own:02}-15" for own in month]
    reference = {"reference": X[TEST], "reference_y": y[TEST]}
    result = drift(run.fit(X, y), now, target.mask(month == 12), by="day", **reference)
    return result.periods[7].findings if run.is_planted else result.findings


def drift_by_period(run: Run) -> bool:
    """One month's feature moves by half a standard deviation. Without that, any finding counts."""
    found = _by_month(run, shift=0.5, slope=2)
    return claims(found, "drift", run, "b") if run.is_planted else bool(found)


def decay_by_period(run: Run) -> bool:
    """For one month, the main feature has two fifths of its effect on the target."""
    return claims(_by_month(run, shift=0, slope=0.8), "score_dropped", run)


CASES: dict[str, Callable[[Run], bool]] = {
    case.__name__: case
    for case in (
        leak,
        partial_leak,
        identifier,
        interaction,
        disagreement,
        non_monotonicity,
        miscalibration,
        overconfidence,
        unpredicted_class,
        weak_spot,
        weak_spot_of_classes,
        unequal_selection,
        proxy,
        fairness_worse,
        drift_by_period,
        decay_by_period,
    )
}


def rate(case: str, family: str, is_planted: bool, n_runs: int) -> float:
    runs = (Run(family, is_planted, np.random.default_rng(seed)) for seed in range(n_runs))
    return sum(map(CASES[case], runs)) / n_runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=40, help="for each rate")
    options = parser.parse_args()
    print(f"Found with the truth / claimed without it, in {options.runs} runs each")
    print(" " * 20 + "".join(f"{family:>14}" for family in FAMILIES))
    missed = []
    with threadpool_limits(1):
        for case in options.cases or CASES:
            rates = [[rate(case, f, own, options.runs) for own in (True, False)] for f in FAMILIES]
            cells = "".join(f"{found:7.0%} /{claimed:5.0%}" for found, claimed in rates)
            print(f"{case:20}{cells}", flush=True)
            if any(found < LEAST_FOUND or claimed > MOST_CLAIMED for found, claimed in rates):
                missed.append(case)
    if missed:
        sys.exit(f"Outside the bounds: {', '.join(missed)}")


if __name__ == "__main__":
    main()
