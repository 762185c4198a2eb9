"""Tables in which a feature's effect does, or does not, differ in a known region."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from interpret_core import from_function, partial_dependence

REGIONS = {
    "a threshold": lambda X: X.b > 0.5,
    "some levels": lambda X: X.kind.isin(["q", "s"]),
    "two conditions": lambda X: (X.b > 0) & (X.c < 0.3),
}


def boosting():
    return HistGradientBoostingRegressor()


def forest():
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    return make_pipeline(encoder, RandomForestRegressor(random_state=0))


def table(seed, n_rows, correlation):
    random = np.random.default_rng(seed)
    shared, own = random.normal(size=(n_rows, 1)), random.normal(size=(n_rows, 5))
    X = pd.DataFrame(correlation**0.5 * shared + (1 - correlation) ** 0.5 * own, columns=[*"abcde"])
    return X.assign(kind=pd.Categorical(random.choice([*"pqrs"], n_rows)))


def members(conditions, X):
    inside = np.ones(len(X), bool)
    for one in conditions:
        values = X[one.column]
        if one.levels is not None:
            inside &= values.isin(one.levels) | (values.isna() & (None in one.levels))
        else:
            inside &= values.notna()
            inside &= True if one.low is None else values > one.low
            inside &= True if one.high is None else values <= one.high
    return np.asarray(inside)


def search(seed, region, correlation, learner, n_rows=2000):
    """Gives the rows of each segment that is found for `a`, and those of the planted region.

    Without a learner, the model is the true formula.
    """

    def truth(X):
        additive = X.a + np.sin(2 * X.b) + X.c**2 / 2 + X.d + (X.kind == "p")
        return additive + (1.5 * X.a * REGIONS[region](X) if region else 0)

    X = table([seed, 0], n_rows, correlation)
    if learner:
        train = table([seed, 1], n_rows, correlation)
        y = truth(train) + np.random.default_rng([seed, 2]).normal(0, 0.5, n_rows)
        model = learner().fit(train, y)
    else:
        model = from_function(truth, list(X))
    effects = partial_dependence(model, X, features=["a"], by="auto", grid_size=5).effects
    planted = REGIONS[region](X).to_numpy() if region else None
    return [members(one.segment, X) for one in effects[1:]], planted


def is_found(segments, planted):
    """Whether some segment and the region share four fifths of the rows that either has."""
    return any((own & planted).sum() >= 0.8 * (own | planted).sum() for own in segments)
