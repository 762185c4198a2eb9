"""Decisions and reasons under a decision rule, against a logistic regression's closed form."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import FixedThresholdClassifier

from interpret_core import InputError, ShapleyResult, shapley
from interpret_core.data.source import Source
from interpret_core.methods.shapley.plan import Shapley
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.model import Model
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.scope import WorkLimits

_DRAW = np.random.default_rng(0)
X = pd.DataFrame(_DRAW.normal(size=(300, 5)), columns=["debt", "cards", "late", "age", "tiny"])
SCORE = X @ [1, 0.7, 1.2, -0.5, 0.05] + _DRAW.logistic(size=300)
MODEL = LogisticRegression().fit(X, np.where(SCORE > 1.5, "bad", "good"))
RISK = MODEL.predict_proba(X)[:, 0]
RULE = {
    "positive_class": "bad",
    "threshold": 0.1,
    "favourable": "good",
    "protected": [["age", "sex"]],
    "reason_codes": [
        {"code": "R1", "text": "Too much <debt>", "features": ["debt", "cards"]},
        {"code": "R2", "text": "Late payments", "features": ["late"]},
    ],
}


def expected_reasons():
    pushes = -MODEL.coef_[0] * (X - X.mean())
    pushes["debt + cards"] = pushes.pop("debt") + pushes.pop("cards")
    for _, row in pushes.iterrows():
        yield row[(row > 0) & (row >= row[row > 0].sum() / 20)].sort_values(ascending=False)


def features(result):
    return [[one.feature for one in row] for row in result.attributions[0].reasons]


def test_decisions_and_reasons_have_their_closed_form():
    (found,) = shapley(MODEL, X, **RULE).attributions
    assert found.predicted_classes == list(np.where(RISK >= 0.1, "bad", "good"))
    assert found.predicted_classes != list(MODEL.predict(X))
    assert (found.probabilities, found.reasons_for) == (pytest.approx(RISK), "unfavourable")
    for reasons, expected in zip(found.reasons, expected_reasons(), strict=True):
        assert [one.feature for one in reasons] == list(expected.index)
        assert [one.contribution for one in reasons] == pytest.approx(list(expected))
    assert sum(map(len, found.reasons)) < (np.asarray(found.values) > 0).sum()
    assert {(r.feature, r.code, r.text, r.protected) for row in found.reasons for r in row} == {
        ("debt + cards", "R1", "Too much <debt>", False),
        ("late", "R2", "Late payments", False),
        ("age", None, None, True),
        ("tiny", None, None, False),
    }


def test_the_counts_are_of_all_declined_rows_however_few_the_result_holds():
    result, reasons = shapley(MODEL, X, rows=8, **RULE), list(expected_reasons())
    letters = [list(one.index) for one, risk in zip(reasons, RISK, strict=True) if risk >= 0.1]
    given = Counter(name for one in letters for name in one)
    first = Counter(one[0] for one in letters if one)
    assert result.counted_rows == len(letters)
    assert {c.feature: (c.rows, c.first, c.share) for c in result.reason_counts} == {
        name: (n, first[name], n / len(letters)) for name, n in given.items()
    }
    warnings = {one.code: one for one in result.warnings}
    assert warnings["protected_reason"].features == ["age"]
    assert warnings["protected_reason"].count == sum("age" in one for one in reasons)
    assert "age" in warnings["uncoded_reason"].features
    assert not shapley(MODEL, X, favourable="good", protected=["sex"]).warnings


def test_the_page_the_table_and_the_file_of_rows_hold_the_same_reasons():
    result = ShapleyResult.model_validate_json(shapley(MODEL, X, **RULE).model_dump_json())
    table = result.to_frame().dropna(subset="reason").sort_values(["row", "reason"])
    assert list(table.feature) == [name for row in features(result) for name in row]
    assert set(table[table.feature == "late"].code) == {"R2"}
    assert list(table.decision == "bad") == list(RISK[table.row] >= 0.1)

    given = {"model": Model(MODEL)}, {"dataset": Source.of_arrays(X, None, None)}
    rows = pd.concat(Shapley.start(*given, ShapleyParams(**RULE), WorkLimits()).row_batches())
    ranked = rows[[f"reason_{place}" for place in (1, 2, 3, 4)]]
    assert [list(row.dropna()) for _, row in ranked.iterrows()] == features(result)
    assert list(rows.protected_reason) == ["age" in row for row in features(result)]
    assert list(rows.decision) == result.attributions[0].predicted_classes
    assert set(rows[rows.reason_1 == "late"].reason_1_text) == {"Late payments"}

    page = shapley(MODEL, X[RISK > 0.9].head(1), reference=X, **RULE).to_html()
    assert "R1: Too much &lt;debt&gt;" in page
    assert "from a probability of 0.1 up" in page


def test_a_row_exactly_on_the_threshold_gets_the_positive_class():
    for row in range(5):
        result = shapley(MODEL, X, **RULE | {"threshold": RISK[row]})
        assert result.attributions[0].predicted_classes[row] == "bad"


def test_a_tuned_threshold_of_the_model_decides_when_none_is_stated():
    tuned = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(X, SCORE > 1.5)
    assert shapley(tuned, X, favourable=False).counted_rows == tuned.predict(X).sum()


@pytest.mark.parametrize(("favourable", "sign"), [("low", 1), ("high", -1)])
def test_a_regressor_is_cut_on_the_scale_of_its_predictions(favourable, sign):
    model = PoissonRegressor().fit(X, np.exp(SCORE / 4))
    result = shapley(model, X, threshold=1.2, favourable=favourable, reasons=1)
    decisions = np.where(model.predict(X) >= 1.2, "high", "low")
    assert result.attributions[0].predicted_classes == list(decisions)
    pushes = sign * model.coef_ * (X - X.mean())
    assert features(result) == [[row.idxmax()] * int(row.max() > 0) for _, row in pushes.iterrows()]


def test_of_several_classes_the_reasons_speak_against_the_favourable_one():
    model = LogisticRegression().fit(X, np.array([*"abc"])[np.digitize(SCORE, [-1, 1])])
    result = shapley(model, X, favourable="a", reasons=1)
    pushes = -model.coef_[0] * (X - X.mean())
    assert features(result) == [[row.idxmax()] * int(row.max() > 0) for _, row in pushes.iterrows()]
    assert result.counted_rows == (model.predict(X) != "a").sum()


def test_a_group_may_not_cut_through_a_reason_code():
    named = shapley(MODEL, X, groups={"Debts": ["cards", "debt"]}, **RULE)
    assert {c.feature: c.code for c in named.reason_counts}["Debts"] == "R1"
    with pytest.raises(InputError, match="share some features"):
        shapley(MODEL, X, groups={"g": ["debt", "tiny"]}, **RULE)


def strongest(pushes):
    return [[row.idxmax()] * int(row.max() > 0) for _, row in pushes.iterrows()]


@pytest.mark.parametrize("named", [{"positive_class": "c", "threshold": 0.2}, {"outputs": ["b"]}])
def test_reasons_speak_against_the_favourable_class_when_another_is_named(named):
    model = LogisticRegression().fit(X, np.select([X.debt > 0.5, X.late > 0], ["c", "b"], "a"))
    result = shapley(model, X, favourable="a", reasons=1, **named)
    assert features(result) == strongest(-model.coef_[0] * (X - X.mean()))


def test_a_threshold_alone_leaves_each_row_the_reasons_for_its_own_decision():
    result = shapley(MODEL, X, threshold=0.9, reasons=1)
    signs = np.where(1 - RISK >= 0.9, 1, -1)[:, None]
    assert features(result) == strongest(signs * MODEL.coef_[0] * (X - X.mean()))
    assert "'good' from a probability of 0.9 up" in result.rule_in_words()

    model = PoissonRegressor().fit(X, np.exp(SCORE / 4))
    result = shapley(model, X, threshold=1.2, reasons=1)
    signs = np.where(model.predict(X) >= 1.2, 1, -1)[:, None]
    assert features(result) == strongest(signs * model.coef_ * (X - X.mean()))


@pytest.mark.parametrize("cut", [("good", 0.9), ("bad", 0.1)])
def test_the_class_of_a_threshold_does_not_choose_the_reasons(cut):
    result = shapley(MODEL, X, positive_class=cut[0], threshold=cut[1], reasons=1)
    signs = np.where(RISK < 0.1, 1, -1)[:, None]
    assert features(result) == strongest(signs * MODEL.coef_[0] * (X - X.mean()))


def test_a_threshold_on_one_of_three_classes_leaves_each_row_its_own_reasons():
    model = LogisticRegression().fit(X, np.select([X.debt > 0.5, X.late > 0], ["c", "b"], "a"))
    chances = model.predict_proba(X)
    decisions = np.where(chances[:, 2] >= 0.2, 2, chances[:, :2].argmax(axis=1))
    result = shapley(model, X, positive_class="c", threshold=0.2, reasons=1)
    assert features(result) == strongest(model.coef_[decisions] * (X - X.mean()))


def test_a_classifiers_rule_without_a_class_is_worded_as_a_probability():
    assert "second class from a probability" in DecisionRule(threshold=0.1).in_words(True)


@pytest.mark.parametrize(("name", "meant"), [("ages", ["age"]), ("sex", []), ("AGE", [])])
def test_a_protected_column_that_is_nearly_a_feature_is_pointed_out(name, meant):
    warnings = shapley(MODEL, X, protected=[name]).warnings
    assert [f for one in warnings if one.code == "rule_not_used" for f in one.features] == meant
