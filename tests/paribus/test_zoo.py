"""Ordinary models through upload and every method that applies to them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from support.stack import assert_problem
from support.zoo import ZOO

CHEAP_PARAMS = {
    "permutation_importance": {"n_repeats": 2},
    "partial_dependence": {"grid_size": 3},
    "conditional_dependence": {"bins": 3},
    "ale": {"bins": 3},
    "interaction_strength": {"max_rows": 20, "top": 1},
    "drop_importance": {"cv": 2},
    "feature_selection": {"cv": 2, "n_features": 1},
    "tree_importance": {},
}
NEEDS = {"drop_importance": "refit", "feature_selection": "refit", "tree_importance": "trees"}


def owners_predictions(model, X):
    if not is_classifier(model):
        return model.predict(X).reshape(len(X), -1)
    scores = getattr(model, "predict_proba", None) or model.decision_function
    values = scores(X).reshape(len(X), -1)
    return values[:, -1:] if values.shape[1] <= 2 else values


def served_predictions(api, model, dataset, X):
    """Each row's ICE value at its own value of `visits`."""
    result = api.explain(model, dataset, "partial_dependence", features=["visits"], ice=len(X))
    own = pd.Index(result["effects"][0]["grid"][0]).get_indexer(X.visits)
    return np.column_stack(
        [np.array(e["ice"]["values"])[np.arange(len(X)), own] for e in result["effects"]]
    )


def run_every_method(api, model, dataset, target, features):
    abilities = api.inspected(model)["info"]["abilities"]
    jobs = []
    for method, params in CHEAP_PARAMS.items():
        reply = api.submit(model, dataset, method, target, features=features, **params)
        if NEEDS.get(method) in (None, *abilities):
            jobs.append(reply.json()["id"])
        else:
            assert_problem(reply, 422, "unsupported_method", "permutation_importance")
    for result in map(api.result, jobs):
        assert "feature_skipped" not in [warning["code"] for warning in result["warnings"]], result[
            "warnings"
        ]


@pytest.mark.parametrize("name", ZOO)
def test_a_model_predicts_as_for_its_owner_and_every_method_runs(api, name):
    estimator, X, y = ZOO[name]()
    model, dataset = api.add_model(estimator), api.add_table(pd.concat([X, y], axis=1))
    if name == "xgboost_regressor":
        job = api.ended(api.start(model, dataset, "ale"))
        assert_problem(job["error"], 422, "unsupported_model", "beyond ASCII")
        X = X.assign(city=X.city.cat.rename_categories({"São Paulo": "Sao Paulo"}))
        model, dataset = (
            api.add_model(estimator.fit(X, y)),
            api.add_table(pd.concat([X, y], axis=1)),
        )
    tolerance = 1e-5 if "xgboost" in name else 1e-9
    np.testing.assert_allclose(
        served_predictions(api, model, dataset, X), owners_predictions(estimator, X), atol=tolerance
    )
    run_every_method(
        api, model, dataset, list(y) if y.ndim == 2 else y.name, list(X.columns[[1, -1]])
    )


@pytest.mark.parametrize("form", ["text", "json", "ubj"])
def test_a_native_booster_file(api, form):
    estimator, X, y = ZOO["lightgbm_classifier" if form == "text" else "xgboost_regressor"]()
    if form == "text":
        file, y = estimator.booster_.model_to_string(), (y == "stays").astype(int)
    else:
        X = X.assign(city=X.city.cat.rename_categories({"São Paulo": "Sao Paulo"}))
        file = bytes(estimator.fit(X, y).get_booster().save_raw(form))
    model, dataset = api.created("/v1/models", file)["id"], api.add_table(X.assign(y=y))
    np.testing.assert_allclose(
        served_predictions(api, model, dataset, X), owners_predictions(estimator, X), atol=1e-5
    )
    run_every_method(api, model, dataset, "y", ["income", "city"])
    assert (
        api.explain(model, None, "partial_dependence", background="training")["engine"] == "trees"
    )
