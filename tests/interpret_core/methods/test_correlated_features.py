"""The experiment that tells the three effects apart: y = x1 + x2²."""

import numpy as np
import pytest

from examples.correlated_features import TRUTH, errors, explain, explain_forest, simulate
from support.samples import formula


@pytest.mark.parametrize("feature", TRUTH)
def test_the_true_function_has_its_closed_forms(feature):
    X, _ = simulate(0.9999, 20_000)
    curves = explain(formula(lambda X: X.x1 + X.x2**2, X), X)
    term, other_mean = TRUTH[feature], {"x1": 1 / 3, "x2": 1 / 2}[feature]
    grid, values = curves["Partial dependence", feature]
    np.testing.assert_allclose(values, other_mean + term(grid), atol=0.006)
    grid, values = curves["M-plot", feature]
    np.testing.assert_allclose(values, grid + grid**2, atol=0.006)
    grid, values = curves["ALE", feature]
    assert np.ptp(values - term(grid)) < 1e-12


def test_all_three_agree_on_a_forest_without_correlation():
    assert max(errors(explain_forest(0)).values()) < 0.03


def test_only_ale_recovers_the_terms_under_correlation():
    found = errors(explain_forest(0.99))
    for feature in TRUTH:
        assert found["ALE", feature] < 0.02
        assert 0.03 < found["Partial dependence", feature] < 0.07
        assert found["M-plot", feature] == pytest.approx(0.29, abs=0.03)
