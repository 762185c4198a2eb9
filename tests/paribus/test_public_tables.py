"""Real tables through the whole stack, against scikit-learn and the authors of ALE."""

import numpy as np
import pandas as pd
import pytest
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

from support.public_data import public_file
from support.samples import encoded
from tests.interpret_core.methods.effects.ale_reference import (
    assert_matches,
    params_of,
    rebuild,
    reference_cases,
)

TABLES = {
    "adult.csv": (
        "income",
        HistGradientBoostingClassifier(max_iter=10, random_state=0),
        ["age", "workclass"],
    ),
    "california_housing.csv": (
        "median_house_value",
        RandomForestRegressor(3, max_depth=6, max_features=0.5, random_state=0),
        ["total_bedrooms", "ocean_proximity"],
    ),
    "penguins.csv": ("species", LogisticRegression(), ["bill_length_mm", "sex"]),
}


@pytest.fixture(scope="module", params=TABLES)
def case(request, api):
    target, estimator, features = TABLES[request.param]
    file = public_file(f"data/{request.param}")
    X = pd.read_csv(file)
    y = X.pop(target)
    model = encoded(X, estimator).fit(X, y)
    ids = api.add_model(model), api.created("/v1/datasets", file.read_bytes())["id"]

    def explain(method, **params):
        return api.explain(*ids, method, target, **params)

    return explain, model, X, y, features


def test_permutation_equals_scikit_learns(case):
    explain, model, X, y, _ = case
    result = explain("permutation_importance", n_repeats=2, seed=5)
    metrics = list(result["baseline"])
    expected = inspection.permutation_importance(
        model, X, y, scoring=metrics, n_repeats=2, random_state=5
    )
    for metric in metrics:
        values = [one["values"] for one in result["importances"] if one["metric"] == metric]
        np.testing.assert_allclose(values, expected[metric].importances, atol=1e-10)


def test_partial_dependence_equals_brute_force(case):
    explain, model, X, _, features = case
    X = X.astype(dict.fromkeys(X.select_dtypes("integer"), float))
    for feature in features:
        effects = explain("partial_dependence", features=[feature], grid_size=6)["effects"]
        grid = {feature: np.array(effects[0]["grid"][0], dtype=X[feature].to_numpy().dtype)}
        expected = inspection.partial_dependence(
            model, X, [feature], custom_values=grid, method="brute"
        )
        np.testing.assert_allclose(
            [effect["values"] for effect in effects], expected["average"], rtol=1e-10
        )


def test_drop_column_equals_refitting_by_hand(case):
    explain, model, X, y, features = case
    result = explain("drop_importance", features=features, cv=3)
    metric = next(iter(result["baseline"]))
    folds = (KFold if metric == "r2" else StratifiedKFold)(3, shuffle=True, random_state=0)
    full, *without = (
        cross_val_score(encoded(table, model[-1]), table, y, cv=folds, scoring=metric)
        for table in (X, *(X.drop(columns=feature) for feature in features))
    )
    np.testing.assert_allclose(
        [one["values"] for one in result["importances"][:2]], full - without, atol=1e-10
    )


def test_ale_matches_the_authors_package(api):
    uploaded = {}
    for case in reference_cases():
        if case["formula"] not in uploaded:
            model, X = rebuild(case)
            uploaded[case["formula"]] = api.add_model(model), api.add_table(X)
        effect = api.explain(*uploaded[case["formula"]], "ale", **params_of(case))["effects"][0]
        assert_matches(case, effect["grid"], effect["values"])
