"""Seeded tables with one kind of drift planted, or none, and how often `drift` claims each."""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import ensemble, linear_model

import interpret_core as core
from support.samples import encoded

N_ROWS = 600
MODELS = {
    "linear": lambda: linear_model.LinearRegression(),
    "forest": lambda: ensemble.RandomForestRegressor(10, max_depth=5, random_state=0),
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(max_iter=20, max_depth=3),
}
# For each kind of change, the claim that must be made and those that must not.
TRUTHS = {
    "nothing": (None, ("drift", "score_dropped", "outside_training_range")),
    "nothing, in 20 rows": (None, ("drift", "score_dropped", "outside_training_range")),
    "targets for low predictions only": (None, ("score_dropped",)),
    "a shifted feature": ("drift", ()),
    "other shares of levels": ("drift", ("outside_training_range",)),
    "more gaps": ("drift", ("outside_training_range",)),
    "values beyond the range": ("outside_training_range", ()),
    "a new level": ("outside_training_range", ()),
    "a changed relation": ("score_dropped", ("drift", "outside_training_range")),
}


def draw(seed, truth="nothing", n_rows=N_ROWS):
    """Rows with a skewed number, a count, text and an identifier; and their signal with noise."""
    random = np.random.default_rng(seed)
    cities = [0.2, 0.3, 0.5, 0] if truth == "other shares of levels" else [0.5, 0.3, 0.2, 0]
    X = pd.DataFrame(
        {
            "a": random.normal(0.5 * (truth == "a shifted feature"), 1, n_rows),
            "b": random.uniform(0, 1.15 if truth == "values beyond the range" else 1, n_rows),
            "skewed": random.lognormal(size=n_rows),
            "count": random.poisson(0.3, n_rows),
            "city": random.choice(
                list("pqrs"),
                n_rows,
                p=[0.45, 0.27, 0.18, 0.1] if truth == "a new level" else cities,
            ),
            "postcode": random.zipf(1.3, n_rows).astype(str),
        }
    )
    slope = 0.5 if truth == "a changed relation" else 2
    signal = slope * X.a + 2 * X.b + (X.city == "q") - 1.3
    X["skewed"] = X.skewed.mask(random.random(n_rows) < (0.2 if truth == "more gaps" else 0.02))
    return X, signal + random.normal(size=n_rows), random.random(n_rows) < expit(signal)


@cache
def fitted(family):
    X, number, label = draw([0, 0], n_rows=2_000)
    model = encoded(X.drop(columns="postcode"), MODELS[family]())
    return model.fit(X, label if family == "boosting" else number)


def claims(family, truth, seeds):
    """In how many runs each code is found."""
    found, target = Counter(), 2 if family == "boosting" else 1
    for seed in seeds:
        now = draw([seed, 1], truth, 20 if truth == "nothing, in 20 rows" else N_ROWS)
        then, model, y = draw([seed, 2]), fitted(family), pd.Series(now[target])
        if truth == "targets for low predictions only":
            own = model.predict_proba(now[0])[:, 1] if target == 2 else model.predict(now[0])
            y = y.astype(object if target == 2 else float).where(own < np.median(own))
        result = core.drift(model, now[0], y, reference=then[0], reference_y=then[target])
        found.update(one.code for one in result.findings)
    return found
