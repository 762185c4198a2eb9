"""A true model is no better than a constant on rows that were picked for their like predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import interpret_core as core
from support.samples import normal, warned

BLAME = {"no_better_than_constant", "miscalibrated", "mean_mismatch"}
X = normal(1500, "ab")


def true_model(kind, slope=0.5, level=-3.0):
    model = kind().fit(X, X.a > 0)
    model.coef_ = np.reshape([slope, 0.0], model.coef_.shape)
    model.intercept_ = np.full(np.shape(model.intercept_), level)
    return model


def targets(kind, seed, share=0.22):
    random, raw = np.random.default_rng(seed), 0.5 * X.a - 3
    drawn = {
        LogisticRegression: random.random(len(X)) < expit(raw),
        PoissonRegressor: random.poisson(np.exp(raw)),
        LinearRegression: raw + 3 * random.normal(size=len(X)),
    }
    return pd.Series(drawn[kind], dtype=object if kind is LogisticRegression else float).where(
        X.a < X.a.quantile(share)
    )


@pytest.mark.parametrize("kind", [LogisticRegression, PoissonRegressor, LinearRegression])
@pytest.mark.parametrize("share", [0.05, 0.22])
def test_a_true_model_is_not_blamed_for_the_rows_that_have_a_target(kind, share):
    model, seen = true_model(kind), set()
    for seed in range(8):
        y = targets(kind, seed, share)
        seen |= set(warned(core.permutation_importance(model, X, y, n_repeats=1)))
    assert "skill_unknown" in seen
    assert not seen & BLAME


def test_neither_a_report_nor_a_comparison_finds_fault_with_it():
    model, n_unknown = true_model(LogisticRegression), 0
    for seed in range(4):
        y = targets(LogisticRegression, seed)
        report = core.report(model, X, y, top=0, n_repeats=1)
        for result in (report, core.compare(model, model, X, y, n_repeats=1)):
            assert not BLAME & {one.code for one in result.findings}
            assert "against_no_better_than_constant" not in warned(result)
        n_unknown += "skill_unknown" in warned(report)
    assert n_unknown


@pytest.mark.parametrize("slope", [2.0, 0.01])
def test_a_model_that_knows_nothing_is_still_found(slope):
    y = (X.a.rank() % 4 == 0).astype(object).where(X.a < X.a.quantile(0.22))
    result = core.report(true_model(LogisticRegression, slope, -1.5), X, y, top=0, n_repeats=1)
    assert "no_better_than_constant" in {one.code for one in result.findings}
