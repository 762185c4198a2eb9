import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRanker, LGBMRegressor
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from interpret_core import performance
from support.samples import formula, normal

X = normal(1003)
NOISE = np.random.default_rng(1).normal(size=len(X))
WEIGHTS = np.random.default_rng(2).integers(0, 4, len(X))
BINARY = np.where(X.a + NOISE > 0.5, "bad", "good")
THREE = np.digitize(X.a + X.b + NOISE, [-1, 1])


def codes(result):
    return {one.code for one in result.findings}


@pytest.mark.parametrize("model", [LogisticRegression(), DecisionTreeClassifier(max_depth=3)])
@pytest.mark.parametrize("y", [BINARY, THREE])
def test_bins_are_scikit_learns(model, y):
    result = performance(model.fit(X, y), X, y)
    assert [one.output for one in result.calibration] == (["good"] if y is BINARY else [0, 1, 2])
    for one in result.calibration:
        own = model.predict_proba(X)[:, list(model.classes_).index(one.output)]
        expected = calibration_curve(y == one.output, own, n_bins=10, strategy="quantile")
        np.testing.assert_allclose(
            [[b.observed, b.predicted] for b in one.bins], np.transpose(expected)
        )
    assert result.deviance_explained == pytest.approx(
        metrics.d2_log_loss_score(y, model.predict_proba(X))
    )


def test_exposure_gives_bins_of_equal_weight_and_a_glms_own_score():
    exposure = np.exp(X.a)
    claims = np.random.default_rng(0).poisson(exposure * np.exp(0.5 * X.a))
    model = PoissonRegressor().fit(X, claims / exposure, exposure)
    result = performance(model, X, 1.3 * claims / exposure, exposure)
    (own,) = result.calibration
    assert own.actual_over_expected == pytest.approx(
        1.3 * claims.sum() / (model.predict(X) @ exposure)
    )
    stops = np.cumsum([one.rows for one in own.bins]) - 1
    reached = np.cumsum(exposure[np.argsort(model.predict(X))]).to_numpy()[stops] / exposure.sum()
    np.testing.assert_allclose(reached, np.arange(1, 11) / 10, atol=0.02)
    assert result.deviance_explained == pytest.approx(
        model.score(X, 1.3 * claims / exposure, exposure)
    )
    assert "Actual over expected is 1.30" in result.findings[0].message


def test_an_offset_is_part_of_the_predictions_and_of_the_null_deviance():
    offset = X.c.to_numpy()
    y = np.random.default_rng(0).poisson(np.exp(offset + 0.5 * X.a))
    model = LGBMRegressor(objective="poisson", n_estimators=20, verbose=-1)
    model.fit(X[["a", "b"]], y, init_score=offset)
    result = performance(model, X, y, offset=offset)
    predicted = model.predict(X[["a", "b"]]) * np.exp(offset)
    null = metrics.mean_poisson_deviance(y, np.exp(offset) * y.sum() / np.exp(offset).sum())
    assert result.calibration[0].predicted == pytest.approx(predicted.mean())
    assert result.deviance_explained == pytest.approx(
        1 - metrics.mean_poisson_deviance(y, predicted) / null
    )


@pytest.mark.parametrize(
    ("factor", "n_rows", "off"),
    [(1.2, 5000, "overall"), (1.03, 100_000, None), (1.2, 60, None), (1, 5000, None)],
)
def test_miscalibration_must_be_clear_and_must_matter(factor, n_rows, off):
    rows = normal(n_rows, "a")
    model = formula(lambda X: np.exp(0.3 * X.a), rows)
    y = np.random.default_rng(3).poisson(factor * model.predict(rows))
    result = performance(model, rows, y, by=[])
    assert (result.calibration[0].off, "miscalibrated" in codes(result)) == (off, bool(off))


def test_a_slope_that_is_wrong_although_the_mean_is_right():
    result = performance(formula(lambda X: 2 * X.a, X), X, X.a + NOISE)
    assert (result.calibration[0].off, result.calibration[0].actual_over_expected) == ("bins", None)


def test_rare_events_raise_no_false_alarms():
    model = formula(lambda X: np.exp(-3.5 + X.a), X)
    draws = np.random.default_rng(0).poisson(model.predict(X), (60, len(X)))
    assert sum("miscalibrated" in codes(performance(model, X, y, by=[])) for y in draws) <= 3


@pytest.mark.parametrize(("shift", "off"), [(0, None), (0.6, "overall")])
def test_a_quantile_is_judged_by_its_coverage(shift, off):
    model = LGBMRegressor(
        objective="quantile", alpha=0.8, n_estimators=60, num_leaves=4, verbose=-1
    )
    y = X.a + NOISE + shift
    result = performance(model.fit(X, X.a + NOISE), X, y)
    (own,) = result.calibration
    assert [one.metric for one in result.scores] == ["neg_mean_pinball_loss"]
    assert (own.kind, own.predicted, own.off) == ("coverage", pytest.approx(0.8), off)
    assert own.observed == pytest.approx(np.mean(y <= model.predict(X)), abs=0.01)
    assert "Share of targets up to" in result.to_html()


def test_a_ranker_has_scores_by_segment_and_no_calibration():
    model = LGBMRanker(n_estimators=5, verbose=-1).fit(X, THREE, group=[len(X)])
    result = performance(model, X, THREE, by=["c"])
    assert (result.calibration, result.compared, result.weak_spots) == ([], None, [])
    assert all(
        one.predicted is None and one.scores["concordance_index"] > 0.6 for one in result.segments
    )
    assert "Concordance index" in result.plot().to_svg()


def test_each_target_has_its_own_calibration():
    y = pd.DataFrame({"u": 5 + X.a + NOISE / 3, "v": 5 + X.b + NOISE / 3})
    result = performance(LinearRegression().fit(X, y), X, y * [1, 1.2])
    assert [(one.output, one.off) for one in result.calibration] == [(0, None), (1, "overall")]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("y", "params"),
    [
        (BINARY, {}),
        (BINARY, {"threshold": 0.2, "positive_class": "bad"}),
        (THREE, {}),
        (THREE, {"threshold": 0.6, "positive_class": 1}),
    ],
)
def test_classes_are_scikit_learns_at_the_threshold(y, params, weights):
    model = LogisticRegression().fit(X, y)
    labels, own = model.predict(X), pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    if params:
        positive = params["positive_class"]
        others = own.drop(columns=positive).idxmax(axis=1)
        labels = others.mask(own[positive] >= params["threshold"], positive)
    result = performance(model, X, y, weights, **params)
    expected = metrics.precision_recall_fscore_support(y, labels, sample_weight=weights)[:2]
    np.testing.assert_allclose(
        [[c.precision, c.recall] for c in result.classes], np.transpose(expected)
    )
    confusion = metrics.confusion_matrix(y, labels, sample_weight=weights)
    np.testing.assert_allclose([one.confusion for one in result.classes], confusion)
    assert result.scores[1].value == pytest.approx(
        metrics.accuracy_score(y, labels, sample_weight=weights)
    )


def test_a_class_that_is_never_predicted_until_the_threshold_falls():
    y = X.a + NOISE > 2.2
    model = LogisticRegression(C=1e-3).fit(X, y)
    assert "class_never_predicted" in codes(performance(model, X, y))
    assert "class_never_predicted" not in codes(performance(model, X, y, threshold=y.mean()))


@pytest.mark.parametrize(
    ("model", "y", "params", "message"),
    [
        (LinearSVC(), BINARY, {"threshold": 0.3}, "gives no probabilities"),
        (LogisticRegression(), BINARY, {"threshold": 30}, "Give 0 to 1, not 30"),
        (LogisticRegression(), THREE, {"protected": ["a"]}, "Set 'positive_class'"),
        (LogisticRegression(), BINARY, {"by": ["sex"]}, "no column 'sex' to use as 'by'"),
        (LinearRegression(), X[["a", "b"]], {"threshold": 1}, "one prediction for each row"),
    ],
)
def test_refusals(refusal, model, y, params, message):
    assert message in refusal(performance, model.fit(X, y), X, y, **params)
