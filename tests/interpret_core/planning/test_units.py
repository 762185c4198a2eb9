"""Where a target lies, and its units, change no finding and hide no curve."""

import re

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import interpret_core as core

draw = np.random.default_rng(0)
X = pd.DataFrame(draw.normal(size=(200, 3)), columns=list("abc"))
y = 2 * X.a + X.b + X.a * X.b + draw.normal(size=200) / 3
UNITS = pytest.mark.parametrize(("shift", "scale"), [(1e7, 1), (1e3, 1e-9), (0, 1e-9), (0, 1e9)])


def quadratic(target):
    return make_pipeline(PolynomialFeatures(), LinearRegression()).fit(X, target)


def found(result):
    return [(one.code, one.features) for one in [*result.findings, *result.warnings]]


@UNITS
def test_findings_stay(shift, scale):
    def summaries(target):
        model, params = quadratic(target), {"metrics": ["neg_mean_squared_error"], "n_repeats": 3}
        older = LinearRegression().fit(X, target * 0 + target.mean() + (target - target.mean()) / 2)
        return core.report(model, X, target, **params), core.compare(
            model, older, X, target, **params
        )

    (report, change), (plain_report, plain_change) = summaries((shift + y) * scale), summaries(y)
    assert found(report) == found(plain_report)
    assert found(change) == found(plain_change)
    assert {"interaction", "effect_changed"} <= {code for code, _ in found(report) + found(change)}
    assert report.scores[0].constant == pytest.approx(-y.var(ddof=0) * scale**2, abs=0, rel=1e-6)


@UNITS
def test_a_loss_beats_a_constant_in_any_units(shift, scale):
    target = (shift + np.exp(y / 4)) * scale * (1e-3 if scale < 1 else 1)
    model = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)
    model.fit(X, target / target.mean()).intercept_ += np.log(target.mean())
    result = core.permutation_importance(model, X, target, n_repeats=1)
    assert not result.warnings
    # Far from zero, the deviance is the squared error over the mean.
    squares = np.mean((target - model.predict(X)) ** 2) / target.mean()
    want = squares if shift else mean_poisson_deviance(target, model.predict(X))
    assert -result.baseline["neg_mean_poisson_deviance"] == pytest.approx(want, rel=1e-2, abs=0)


def test_an_interaction_shows_far_from_zero_in_single_precision():
    def strongest(shift):
        model = xgb.XGBRegressor(n_estimators=20, max_depth=3).fit(X, shift + 8 * y)
        return core.interaction_strength(model, X, top=1, max_rows=80).interactions[-1]

    assert strongest(1e7).features == ["a", "b"]
    assert strongest(1e7).h2 == pytest.approx(strongest(0).h2, rel=0.2)


def test_each_target_has_its_own_units():
    model = quadratic(np.column_stack([y * 1e9, y * 1e-9]))
    large, small = core.interaction_strength(model, X, top=1, max_rows=60).interactions[-2:]
    assert small.h2 == pytest.approx(large.h2)
    assert small.h2 > 0.05


@UNITS
def test_a_chart_spans_its_curve_and_tells_its_ticks_apart(shift, scale):
    result = core.partial_dependence(quadratic((shift + y / 10) * scale), X, features=["a"])
    chart = result.plot()
    low, high = chart.spec["concat"][0]["vconcat"][0]["layer"][1]["encoding"]["y"]["scale"][
        "domain"
    ]
    assert np.ptp(result.effects[0].values) > (high - low) / 2
    texts = re.findall(r"<text[^>]*>([^<]*\d[^<]*)</text>", chart.to_svg())
    assert max(map(texts.count, texts)) <= 2  # once on each axis
    lowest, _, highest, _ = re.findall("<td[^>]*>([^<]*)</td>", result.to_html())
    assert lowest != highest


def test_a_mismatch_of_means_shows_two_numbers():
    (warning,) = core.ale(quadratic(1e7 + y), X, 1e7 + 5 + y, bins=5).warnings[-1:]
    predicted, actual = map(float, re.findall(r"is (\d[\d.]*\d)", warning.message))
    assert predicted - actual == pytest.approx(-5, abs=0.01)
