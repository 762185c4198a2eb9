"""`raw` is the scale of the model's link, and what is called a probability is one."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import interpret_core as core
from support.samples import answers, normal

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

X = normal(300)
Y = X.a + X.b
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


def light(kind, **options):
    return getattr(lightgbm, f"LGBM{kind}")(n_estimators=8, verbose=-1, n_jobs=1, **options)


def at(model, value, **params):
    return core.partial_dependence(model, X, features=["a"], grid_values={"a": [value]}, **params)


def test_a_forest_of_boosted_trees_takes_their_mean():
    model = light("Regressor", objective="poisson", **FOREST).fit(X, np.exp(Y))
    for engine in ("auto", "batched"):
        result = at(model, 1.0, response="raw", engine=engine)
        assert result.effects[0].values == pytest.approx(
            [np.log(model.predict(X.assign(a=1.0))).mean()]
        )
    assert at(model, 1.0).engine == "trees"


def test_a_transformed_target_is_additive_on_its_own_scale():
    model = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    model.fit(X, np.exp(Y))
    assert at(model, 2.0, response="raw").effects[0].values == pytest.approx([2 + X.b.mean()])
    assert core.interaction_strength(model, X, max_rows=50).interactions[0].h2 == pytest.approx(0)


def test_platt_scaling_keeps_its_digits_far_from_even_odds():
    model = CalibratedClassifierCV(LinearSVC(), ensemble=False).fit(X, Y > 0)
    (fold,) = model.calibrated_classifiers_
    far, sigmoid = X * 8, fold.calibrators[0]
    log_odds = -(sigmoid.a_ * fold.estimator.decision_function(far) + sigmoid.b_)
    assert log_odds.max() > 50
    assert answers(model, far, "raw") == pytest.approx(log_odds)


def test_two_classes_with_a_score_each_have_one_log_odds():
    for model in (
        light("Classifier", objective="multiclass", num_class=2),
        xgboost.XGBClassifier(n_estimators=5, objective="multi:softprob", num_class=2),
    ):
        model.fit(X, (Y > 0).astype(int))
        assert expit(answers(model, X, "raw")) == pytest.approx(
            model.predict_proba(X)[:, 1], abs=1e-6
        )


def test_margins_become_probabilities_and_labels_stay_the_models_own():
    model = xgboost.XGBClassifier(objective="binary:logitraw", n_estimators=2).fit(X, Y > 0)
    margins = model.predict(X.assign(a=-2.0), output_margin=True)
    assert at(model, -2.0).effects[0].values == pytest.approx([expit(margins).mean()], abs=1e-6)
    scores = core.permutation_importance(model, X, Y > 0, n_repeats=1)
    assert (scores.engine, scores.baseline["accuracy"]) == (
        "trees",
        pytest.approx(model.score(X, Y > 0)),
    )


def test_a_hinge_gives_no_probability():
    model = xgboost.XGBClassifier(objective="binary:hinge", n_estimators=5).fit(X, Y > 0)
    assert at(model, 0.0).scale == "raw"
    assert core.permutation_importance(model, X, Y > 0).baseline == {
        "accuracy": pytest.approx(model.score(X, Y > 0))
    }


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p * 93, "between 0 and 1"),
        (lambda p: p * 0.9, "add up to 1"),
        (lambda p: p + np.array([-1, 1]), "between 0 and 1"),
        (lambda p: np.hstack([p, 0 * p]), "shape"),
    ],
)
def test_other_numbers_are_refused_as_probabilities(spoil, cause):
    class Spoilt(LogisticRegression):
        def predict_proba(self, X):
            return spoil(super().predict_proba(X))

    with pytest.raises(core.InputError, match=cause):
        at(Spoilt().fit(X, Y > 0), 0.0)


def test_several_labels_are_no_two_classes():
    with pytest.raises(core.InputError, match="several targets"):
        at(xgboost.XGBClassifier(n_estimators=2).fit(X, X[["a", "b"]] > 0), 0.0)


@pytest.mark.parametrize("level", [1e5, 1e7])
def test_an_engine_must_be_right_to_the_spread_of_the_predictions(level):
    model = xgboost.XGBRegressor(n_estimators=15, max_depth=3).fit(X, level + Y)
    own = model.predict(X.assign(a=1.0)).astype(float).mean()
    assert at(model, 1.0).effects[0].values == pytest.approx([own], abs=1e-3, rel=0)
