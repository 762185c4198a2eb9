"""Reasons explain what the model decided for the row."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods.shapley.few_rows import RowExplainer
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.samples import normal

X = normal(200, ["debt", "income", "age"])
RISK = 2 * X.debt - X.income + normal(200, "e", seed=1).e
TARGETS = {
    "bad first": np.where(RISK > 0, "bad", "good"),
    "default second": (RISK > 0).astype(int),
    "three": np.array(["low", "mid", "high"])[np.digitize(RISK, [-1, 1])],
}
MODELS = {
    "logistic": LogisticRegression,
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=5),
    "forest": lambda: RandomForestClassifier(4, max_depth=3, random_state=0),
    "no probabilities": LinearSVC,
    "no fast engine": GaussianNB,
    "own cut-off": lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.15),
}
CASES = [(m, t) for m in MODELS for t in TARGETS if (m, t) != ("own cut-off", "three")]


@pytest.mark.parametrize(("kind", "target"), CASES)
def test_each_row_gets_the_reasons_for_its_own_predicted_class(kind, target):
    model, rows = MODELS[kind]().fit(X, TARGETS[target]), X[:30]
    result, classes = core.shapley(model, rows, reference=X), model.classes_.tolist()
    named = {
        label: core.shapley(model, rows, reference=X, positive_class=label).attributions[0]
        for label in classes
    }
    predicted = model.predict(rows).tolist()
    assert len(set(predicted)) > 1
    for one in [*result.attributions, *named.values()]:
        assert one.predicted_classes == predicted
        if hasattr(model, "predict_proba"):
            expected = model.predict_proba(rows)[:, classes.index(one.output)]
            np.testing.assert_allclose(one.probabilities, expected, atol=1e-9)
        else:
            assert one.probabilities is None
    for one in result.attributions:
        assert one.reasons_for == "predicted_class"
        for row, label in enumerate(predicted):
            pushes = dict(zip(X, named[label].values[row], strict=True))
            found = {reason.feature: reason.contribution for reason in one.reasons[row]}
            assert found == pytest.approx({name: x for name, x in pushes.items() if x > 0})
            assert list(found.values()) == sorted(found.values(), reverse=True)


def test_a_declined_row_is_told_its_debt_unless_the_request_names_the_other_class():
    model = LogisticRegression().fit(X, TARGETS["bad first"])
    row = X[:1].assign(debt=2.0, income=1.0, age=X.age.mean())

    def leading(result):
        return result.attributions[0].reasons[0][0].feature

    result = core.shapley(model, row, reference=X)
    assert leading(result) == "debt"
    assert core.shapley(model, row, reference=X, **dict(result.params)) == result
    kept = RowExplainer(
        Model(model), Source.of_arrays(X, None, None), ShapleyParams(), WorkLimits()
    )
    assert leading(kept.explain(row)) == "debt"
    for named in ({"positive_class": "good"}, {"outputs": ["good"]}):
        assert leading(core.shapley(model, row, reference=X, **named)) == "income"


@pytest.mark.parametrize("response", ["raw", "probability"])
def test_the_waterfall_leads_to_the_predicted_class(response):
    model = LogisticRegression().fit(X, TARGETS["bad first"])
    given = {"X": X[:1].assign(debt=2.0), "reference": X, "response": response}
    own, named = core.shapley(model, **given), core.shapley(model, **given, positive_class="bad")
    assert next(own.sections()).table == next(named.sections()).table
    assert "The model predicts bad" in own.waterfall().spec["title"]["subtitle"]
