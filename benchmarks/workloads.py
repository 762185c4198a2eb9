"""The tables and models that the benchmarks explain."""

from functools import cache
from typing import Any, NamedTuple

import pandas as pd
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from support.public_data import ROOT
from support.samples import encoded

N_ROWS = 10_240
# Under this folder, data/ holds adult.csv and california_housing.csv.
TABLES = ROOT / "data"

MODELS = {
    "GradientBoosting": lambda: ensemble.GradientBoostingRegressor(random_state=0),
    "HistGradientBoosting": lambda: ensemble.HistGradientBoostingRegressor(early_stopping=False),
    "forest": lambda: ensemble.RandomForestRegressor(min_samples_leaf=5, random_state=0),
    "classifier": lambda: ensemble.HistGradientBoostingClassifier(early_stopping=False),
    "ridge": Ridge,
    "MLP": lambda: MLPRegressor(max_iter=20, random_state=0),
}


class Workload(NamedTuple):
    model: Any
    X: pd.DataFrame
    y: pd.Series


def friedman(n_rows, n_columns=20, seed=0):
    X, y = make_friedman1(n_rows, n_columns, noise=1, random_state=seed)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def _rows(table):
    """The rows to fit on, and those to explain."""
    if table == "Friedman":
        return friedman(N_ROWS), friedman(N_ROWS, seed=1)
    file, target = {
        "California": ("california_housing.csv", "median_house_value"),
        "Adult": ("adult.csv", "income"),
    }[table]
    X = pd.read_csv(TABLES / file)
    y = X.pop(target)
    X = X.astype(
        dict.fromkeys(X.select_dtypes("integer"), float)
    )  # scikit-learn's PD refuses integers
    return (X, y), (X, y)


@cache
def workload(table, model, n_rows=None):
    """A pipeline puts an imputer, a scaler and a one-hot encoder before the model."""
    (X_train, y_train), (X, y) = _rows(table.removesuffix(" pipeline"))
    if table == "Friedman" and model == "classifier":
        y_train, y = y_train > y_train.median(), y > y_train.median()
    if table == "California":
        X_train = X = X.assign(ocean_proximity=X.ocean_proximity.factorize(sort=True)[0] * 1.0)
    estimator = encoded(X, MODELS[model]()) if table.endswith("pipeline") else MODELS[model]()
    return Workload(estimator.fit(X_train, y_train), X[:n_rows], y[:n_rows])
