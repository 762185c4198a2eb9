"""The cases that Apley's R package ALEPlot 1.1 computed, rebuilt as scikit-learn pipelines."""

import json

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from support.public_data import public_file, public_table


def reference_cases():
    return json.loads(public_file("reference/ale.json").read_text())


def rebuild(case):
    table = public_table(case["data"])
    if case["row_filter"]:
        table = (
            table.dropna() if case["row_filter"] == "dropna" else table.query(case["row_filter"])
        )
    X, recipe = table[case["features"]], case["pipeline"]

    def encode(columns):
        def encoder(name):
            is_category = name in case["categorical"]
            return (
                OneHotEncoder(drop="first", sparse_output=False)
                if is_category
                else StandardScaler()
            )

        return make_column_transformer(*((encoder(name), [name]) for name in columns))

    expanded = make_pipeline(encode(recipe["poly_columns"]), PolynomialFeatures(recipe["degree"]))
    columns = make_column_transformer(
        (expanded, recipe["poly_columns"]),
        (encode(recipe["additive_columns"]), recipe["additive_columns"]),
    )
    y = table.eval(case["formula"], engine="python")
    return make_pipeline(columns, LinearRegression()).fit(X, y), X


def params_of(case):
    explained = case["explained"]
    feature = explained[0] if len(explained) == 1 else explained
    return {"features": [feature], "bins": case["K"] or 40, "binning": "quantile"}


def assert_matches(case, grid, values):
    expected_grid = case["x_values"] if len(grid) == 2 else [case["x_values"]]
    expected = np.array(case["f_values"])
    for axis, (name, own, theirs) in enumerate(
        zip(case["explained"], grid, expected_grid, strict=True)
    ):
        if name in case["categorical"]:
            expected = expected.take(pd.Index(theirs).get_indexer(own), axis)
            assert sorted(own) == sorted(theirs), case["name"]
        else:
            np.testing.assert_allclose(own, theirs, rtol=1e-12, err_msg=case["name"])
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-6, err_msg=case["name"])
