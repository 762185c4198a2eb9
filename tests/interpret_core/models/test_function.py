"""Any function, and any object with `predict`, gets every method that needs no refit."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import interpret_core as core
from support.samples import normal, numbers_in

X = normal(80)
Y = X.a * X.b + X.c
LABELS = np.where(Y > 0, "yes", "no")
REGRESSOR = RandomForestRegressor(3, random_state=0).fit(X, Y)
CLASSIFIER = RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, LABELS)
CLASSES = list(CLASSIFIER.classes_)

STAND_INS = {
    "function": (REGRESSOR, core.from_function(REGRESSOR.predict, features=list(X))),
    "object": (REGRESSOR, SimpleNamespace(predict=REGRESSOR.predict)),
    "probabilities": (CLASSIFIER, core.from_function(CLASSIFIER.predict_proba, list(X), CLASSES)),
    "one probability": (
        CLASSIFIER,
        core.from_function(lambda rows: CLASSIFIER.predict_proba(rows)[:, 1], list(X), CLASSES),
    ),
    "classifying object": (
        CLASSIFIER,
        SimpleNamespace(
            predict=CLASSIFIER.predict, predict_proba=CLASSIFIER.predict_proba, classes_=CLASSES
        ),
    ),
}


@pytest.mark.parametrize("name", STAND_INS)
def test_it_gives_the_numbers_of_the_model_behind_it(name):
    model, stand_in = STAND_INS[name]
    y = Y if model is REGRESSOR else LABELS
    for method in (
        core.permutation_importance,
        core.partial_dependence,
        core.conditional_dependence,
        core.ale,
        core.interaction_strength,
    ):
        ours, theirs = (numbers_in(method(one, X, y).model_dump()) for one in (stand_in, model))
        assert ours == pytest.approx(theirs, abs=1e-9)
    assert core.report(stand_in, X, y).scores[0].value == pytest.approx(
        core.report(model, X, y).scores[0].value
    )
    assert core.compare(stand_in, model, X, y).scores[0].change == pytest.approx(0, abs=1e-9)


def test_a_function_gets_just_its_own_columns():
    model = core.from_function(lambda rows: rows.to_numpy() @ [1, 10], features=["c", "a"])
    result = core.partial_dependence(model, X, features=["a"], grid_values={"a": [2]})
    assert result.effects[0].values == pytest.approx([20 + X.c.mean()])


def test_labels_alone_can_be_scored():
    model = core.from_function(CLASSIFIER.predict, list(X), CLASSES)
    scores = core.permutation_importance(model, X, LABELS).baseline
    assert scores == {"accuracy": pytest.approx(CLASSIFIER.score(X, LABELS))}


@pytest.mark.parametrize(
    ("model", "method", "cause"),
    [
        (SimpleNamespace(predict=CLASSIFIER.predict), core.ale, "from_function"),
        (core.from_function(lambda rows: rows.a[:3], ["a"]), core.ale, "shape"),
        (core.from_function(lambda rows: rows.z, ["z"]), core.ale, "needs 'z'"),
        (core.from_function(lambda rows: rows.a, ["a"], [0, 1]), core.ale, "between 0 and 1"),
        (STAND_INS["object"][1], core.drop_importance, "permutation_importance"),
    ],
)
def test_what_it_cannot_do_is_named(model, method, cause):
    with pytest.raises(core.InputError, match=cause):
        method(model, X, Y if method is core.drop_importance else None)


def test_one_score_with_a_target_of_two_labels_is_told_to_name_its_classes():
    rows = pd.DataFrame({"a": [0.1, 0.9, 0.2, 0.8]})
    labels = ["good", "bad", "good", "bad"]
    with pytest.raises(core.InputError, match="give it 'classes', with that one second"):
        core.permutation_importance(core.from_function(lambda X: X.a, ["a"]), rows, labels)
    model = core.from_function(lambda X: X.a, ["a"], classes=["good", "bad"])
    assert core.permutation_importance(model, rows, labels).baseline["accuracy"] == 1
