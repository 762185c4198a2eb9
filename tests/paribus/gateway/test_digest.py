"""What is written back to MLflow, for a table in which single rows' values can be recognised."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import interpret_core as core
from paribus.gateway.deliveries.digest import Digest
from paribus.gateway.deliveries.digest_page import digest_page
from paribus.gateway.deliveries.tags import error_tag, result_tags
from paribus.schemas.problems import Problem
from support.samples import encoded

N, RNG = 300, np.random.default_rng(0)
RARE = ["Zyxhaven", *["Qwertown"] * 4]
X = pd.DataFrame(
    {
        "income": [987_654.321, *RNG.uniform(10_000, 90_000, N - 1)],
        "account": RNG.choice(np.arange(1_000_003, 9_000_000, 10), N, replace=False),
        "flag": RNG.integers(0, 2, N),
        "city": [*RARE, *["Fivefold"] * 5, *RNG.choice(["Lyon", "Metz"], N - 10)],
    }
)
Y = X.income / 10 + X.account / 1000 + 3000 * X.flag + 4000 * (X.city == "Lyon")
Y += RNG.normal(0, 300, N)
MODEL = encoded(X, LinearRegression()).fit(X, Y)
OTHER = encoded(X, LinearRegression()).fit(X, Y + X.income / 20)
EARLIER = X.assign(income=X.income * 0.6)
FAIRNESS = {"protected": ["city", "income"]}
CALLS = {
    "report": lambda: core.report(
        MODEL, X, Y, reference=EARLIER, expect={"income": "decreasing"}, **FAIRNESS
    ),
    "compare": lambda: core.compare(MODEL, OTHER, X, Y),
    "performance": lambda: core.performance(
        MODEL, X, Y, min_rows=2, metrics=["r2", "neg_max_error"], **FAIRNESS
    ),
    "drift": lambda: core.drift(MODEL, X, Y, reference=EARLIER),
    "shapley": lambda: core.shapley(MODEL, X),
    "partial_dependence": lambda: core.partial_dependence(MODEL, X, ice=20),
    "conditional_dependence": lambda: core.conditional_dependence(MODEL, X),
    "ale": lambda: core.ale(MODEL, X, features=[*X, ("income", "city")]),
    "ale by segment": lambda: core.ale(MODEL, X, by={"income": "city", "flag": "income"}),
    "interaction_strength": lambda: core.interaction_strength(MODEL, X, max_rows=40),
    "permutation_importance": lambda: core.permutation_importance(MODEL, X, Y),
    "drop_importance": lambda: core.drop_importance(MODEL, X, Y, cv=2),
    "feature_selection": lambda: core.feature_selection(MODEL, X, Y, cv=2, n_features=1),
}


def digest_of(result):
    return Digest.of(json.loads(result.model_dump_json()))


def leaks(text):
    """The rare levels in a text, and the numbers that equal a row's to eight digits."""
    numbers = np.array(re.findall(r"(?<![\w.])\d+\.?\d*(?![\w.])", text), float)
    errors = np.abs(Y - MODEL.predict(X))
    own = np.concatenate([X.income, EARLIER.income, X.account, Y, MODEL.predict(X), errors])
    found = numbers[np.isclose(numbers[:, None], own, rtol=1e-8, atol=0).any(axis=1)]
    return [*found, *re.findall(r"Zyxhaven|Qwertown|\b987,?6\d\d\b|\b988k", text)]


@pytest.mark.parametrize("method", CALLS)
def test_no_rows_value_and_no_rare_level_is_written_back(method):
    result = CALLS[method]()
    digest = digest_of(result)
    page = digest_page(digest, "job_1", "http://127.0.0.1/jobs/job_1", {})
    assert "<table" in page or "<svg" in page
    assert leaks(" ".join([digest.model_dump_json(), page, str(result_tags(digest))])) == []
    if not re.search("importance|interaction|selection", method):
        assert leaks(result.model_dump_json()), "the whole result has them"


def test_curves_keep_their_values_at_round_numbers_and_common_levels():
    curves = {one.feature: one for one in digest_of(core.partial_dependence(MODEL, X)).curves}
    assert sorted(curves["city"].grid) == ["Fivefold", "Lyon", "Metz"]
    assert curves["flag"].grid == [0, 1]
    for name, curve in curves.items():
        means = [MODEL.predict(X.assign(**{name: at})).mean() for at in curve.grid]
        assert curve.values == pytest.approx(means)
    for one in (curves["income"], digest_of(core.ale(MODEL, X, features=["income"])).curves[0]):
        assert len(one.grid) >= 10
        assert not np.any(np.mod(one.grid, 1000))
        assert min((X.income <= one.grid[0]).sum(), (X.income >= one.grid[-1]).sum()) >= 5


def test_only_the_curves_of_all_rows_are_written_back():
    plain, by_city = (digest_of(core.ale(MODEL, X, by=by)).curves for by in (None, "city"))
    assert by_city == plain


def test_a_result_of_a_few_rows_gives_no_numbers():
    few, enough = (digest_of(core.shapley(MODEL, X[:n], reference=X)) for n in (4, 5))
    assert (len(few.importances), len(enough.importances)) == (0, 4)


def test_a_rare_class_is_not_named():
    rows = X[["income"]] / 10_000
    labels = ["seldom"] * 3 + ["high" if one > 5 else "low" for one in rows.income[3:]]
    digest = digest_of(core.report(LogisticRegression().fit(rows, labels), rows, labels))
    assert {one.output for one in digest.ale.curves} == {"high", "low"}
    assert "seldom" not in digest.model_dump_json()


def test_an_error_that_may_quote_a_row_is_given_by_its_code():
    problem = Problem.of("prediction_failed", "Found unknown categories ['Zyxhaven'].")
    assert error_tag(problem, "The console") == "prediction_failed. The console has the cause."
