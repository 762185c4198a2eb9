"""Selections on simulated rows, where the score on new rows is known in closed form."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from interpret_core import feature_selection


def errors(seed: int, slopes: list[float], n_rows: int, n_columns: int, **params) -> dict:
    """Give what each score claims beyond the truth, and the nested score's own standard error.

    Columns and noise are independent and standard normal. So a linear fit's mean squared error on
    new rows is 1, plus the squared errors of its slopes and intercept.
    """
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")
    truth = pd.Series(np.pad(slopes, (0, n_columns - len(slopes))), X.columns, float)
    y = X @ truth + random.normal(size=n_rows)
    model = LinearRegression().fit(X, y)
    result = feature_selection(model, X, y, metrics=["neg_mean_squared_error"], seed=seed, **params)
    final = LinearRegression().fit(X[result.selected], y)
    misses = truth.sub(pd.Series(final.coef_, result.selected), fill_value=0)
    on_new_rows = -(1 + (misses**2).sum() + final.intercept_**2)
    on_path = next(step.score for step in result.path if step.features == result.selected)
    return {
        "nested": result.nested_score - on_new_rows,
        "path": on_path - on_new_rows,
        "standard_error": result.nested_standard_error,
    }
