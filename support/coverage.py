"""How often the 95% intervals and bands hold the truth, in a seeded simulation.

The rows are a, b ~ U(0, 1), a level k in {0, 1, 2} and an unused c, all independent. The model is
f = a + 2ab + kb, and y = f + N(0, 0.5²). Every truth below is a closed form.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import interpret_core as core

N_ROWS, NOISE = 400, 0.5
SQUARED_ERROR = {"metrics": ["neg_mean_squared_error"]}
# Shuffling x in x·g adds 2·Var(x)·E[g²] to the squared error.
PERMUTATION = {"a": 2 / 12 * 13 / 3, "b": 2 / 12 * 5, "k": 2 * 2 / 3 * 1 / 3}
# Var(E[f | b]) + E[Var(f | b)] + noise.
VARIANCE_OF_Y = 4 / 12 + PERMUTATION["a"] / 2 + PERMUTATION["k"] / 2 + NOISE**2


def draw(random):
    X = pd.DataFrame(random.uniform(size=(N_ROWS, 3)), columns=list("abc"))
    X["k"] = random.integers(0, 3, N_ROWS)
    return X, X.a + 2 * X.a * X.b + X.k * X.b


def exact_model():
    X, f = draw(np.random.default_rng(0))
    used = make_column_transformer((PolynomialFeatures(interaction_only=True), list("abk")))
    return make_pipeline(used, LinearRegression()).fit(X, f)


def inside(importance, truth):
    return [importance.ci[0] <= truth <= importance.ci[1]]


def in_band(effect, truth):
    return ((effect.band.low <= truth) & (truth <= effect.band.high)).tolist()


def permutation_hits(model, X, y, weights):
    metrics = ["neg_mean_squared_error", "r2"]
    options = {"features": list(PERMUTATION), "metrics": metrics}
    for one in core.permutation_importance(model, X, y, **options).importances:
        scale = VARIANCE_OF_Y if one.metric == "r2" else 1
        yield f"Permutation, {one.metric}", inside(one, PERMUTATION[one.feature] / scale)
    options = {"features": ["a"], **SQUARED_ERROR}
    weighted = core.permutation_importance(model, X, y, weights, **options).importances[0]
    yield "Permutation, weighted", inside(weighted, PERMUTATION["a"])


def conditional_hits(random):
    """Given its level, a has variance 1."""
    level = random.integers(0, 3, N_ROWS)
    X = pd.DataFrame({"a": 4 * level + random.normal(size=N_ROWS), "k": level})
    model, y = LinearRegression().fit(X, X.a), X.a + random.normal(0, NOISE, N_ROWS)
    result = core.permutation_importance(
        model, X, y, features=["a"], conditional=True, **SQUARED_ERROR
    )
    yield "Conditional permutation", inside(result.importances[0], 2)


def ranking_hits(random):
    """Classes one apart on a normal column; shuffling it leaves an AUC of one half."""
    y = random.integers(0, 2, N_ROWS)
    X = pd.DataFrame({"a": y + random.normal(size=N_ROWS)})
    result = core.permutation_importance(LogisticRegression().fit(X, y), X, y, metrics=["roc_auc"])
    yield "Permutation, roc_auc", inside(result.importances[0], norm.cdf(2**-0.5) - 0.5)


def drop_hits(random):
    """Least squares on p normal columns, n rows, has the error σ²(n + 1)(n - 2) / n(n - p - 2)."""
    slopes, n = np.array([1, 0.3, 0]), N_ROWS * 4 // 5
    X = pd.DataFrame(random.normal(size=(N_ROWS, 3)), columns=list("abc"))
    y = X @ slopes + random.normal(size=N_ROWS)
    truths = (n + 1) * (n - 2) / n * ((1 + slopes**2) / (n - 4) - 1 / (n - 5))
    result = core.drop_importance(LinearRegression().fit(X, y), X, y, **SQUARED_ERROR)
    for one, truth in zip(result.importances, truths, strict=True):
        yield "Drop-column", inside(one, truth)


def effect_hits(model, X, weights):
    for label, rows in (("", None), (", weighted", weights)):
        effect = core.partial_dependence(
            model, X, None, rows, features=["a"], grid_size=10
        ).effects[0]
        yield f"Partial dependence{label}", in_band(effect, 2 * np.array(effect.grid[0]) + 0.5)
        effect = core.ale(model, X, None, rows, features=["a"], bins=10).effects[0]
        yield f"ALE{label}", in_band(effect, 2 * np.array(effect.grid[0]) - 1)
    effect = core.ale(model, X, features=["k"], categorical=["k"]).effects[0]
    yield "ALE, categorical", in_band(effect, (np.array(effect.grid[0]) - 1) / 2)
    effect = core.conditional_dependence(model, X, features=["a"], bins=10).effects[0]
    yield "M-plot", in_band(effect, 2 * np.array(effect.grid[0]) + 0.5)


def coverage(n_runs):
    model, hits = exact_model(), defaultdict(list)
    for run in range(n_runs):
        random = np.random.default_rng([1, run])
        X, f = draw(random)
        y, weights = f + random.normal(0, NOISE, N_ROWS), random.uniform(0.1, 2, N_ROWS)
        for name, held in (
            *permutation_hits(model, X, y, weights),
            *ranking_hits(random),
            *conditional_hits(random),
            *drop_hits(random),
            *effect_hits(model, X, weights),
        ):
            hits[name] += held
    return {name: float(np.mean(held)) for name, held in hits.items()}
