"""Small tables and models that several tests use."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from interpret_core.data.source import Source
from interpret_core.models.model import Model
from interpret_core.planning.params import Params
from interpret_core.planning.scope import Scope, WorkLimits
from interpret_core.planning.study import Study
from interpret_core.tables import Table


class Formula(RegressorMixin, BaseEstimator):
    """A regressor that is a known function, so that its explanations have closed forms."""

    def __init__(self, function):
        self.function = function

    def fit(self, X, y=None):
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        return np.asarray(self.function(X), dtype=float)


def formula(function, X):
    return Formula(function).fit(X)


def uniform(n_rows, columns="abc", seed=0):
    values = np.random.default_rng(seed).uniform(size=(n_rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def normal(n_rows, columns="abc", seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def customers(n_rows=300, seed=0):
    """Floats, integers, text and gaps; a number to predict; and weights."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, n_rows),
            "income": random.lognormal(1, 0.5, n_rows),
            "city": random.choice(["Lyon", "Oslo", "Porto"], n_rows),
            "noise": random.normal(size=n_rows),
        }
    )
    y = X.age / 20 + X.income * (1 + (X.city == "Oslo")) / 2 + random.normal(0, 0.5, n_rows)
    X.loc[::13, "income"] = np.nan
    X.loc[3::19, "city"] = np.nan
    return X, y.rename("spend"), random.integers(1, 4, n_rows)


def as_task(y, task):
    if task == "regression":
        return y
    labels = ["leaves", "stays"] if task == "binary" else ["low", "mid", "high"]
    return pd.qcut(y, len(labels), labels=labels).astype("str")


def encoded(X, model):
    """The usual pipeline for the columns of X."""
    numbers = list(X.select_dtypes("number"))
    words = [name for name in X if name not in numbers]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    )
    return make_pipeline(columns, model)


def fit(model, X, y, weights=None):
    if weights is None:
        return model.fit(X, y)
    prefix = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
    return model.fit(X, y, **{f"{prefix}sample_weight": weights})


def answers(estimator, X, response="prediction", options=None):
    """What Paribus takes the model to answer for these rows."""
    model, read = (
        Model(estimator, options),
        Source.of_table if isinstance(X, Table) else Source.of_arrays,
    )
    source = read(X, None, None)
    scope = Scope(model.info, source.header, WorkLimits())
    study = Study(model, source, scope, Params(engine="batched"), False, lambda: None)
    values = study.start_engine([response]).baseline([response])[response]
    return values[:, 0] if values.shape[1] == 1 else values


def numbers_in(value):
    if isinstance(value, dict):
        return [number for item in value.values() for number in numbers_in(item)]
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers_in(item)]
    return [value] if isinstance(value, float) else []


def values_of(result, metric=None):
    return np.array([one.values for one in result.importances if metric in (None, one.metric)])


def means_of(result):
    first = result.importances[0].metric
    return {one.feature: one.mean for one in result.importances if one.metric == first}


def warned(result):
    return {warning.code: warning for warning in result.warnings}
