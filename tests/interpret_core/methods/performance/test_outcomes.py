"""Verdicts where the request does not say which outcome people want, or at which cut-off."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, recall_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC

import interpret_core as core
from support.samples import formula, normal, warned

X, RANDOM = normal(3000, "ab"), np.random.default_rng(1)
UNIFORM = RANDOM.random(len(X))
DEFAULTED = (expit(X.a - 1) > UNIFORM).astype(int)
RARE = (expit(0.6 * X.a - 3.5) > UNIFORM).astype(int)
YOUNG = X.a + 3 * RANDOM.normal(size=len(X)) > 0
MODEL, OF_RARE = (LogisticRegression().fit(X, y) for y in (DEFAULTED, RARE))
RISK = MODEL.predict_proba(X)[:, 1]


def found(result):
    return {one.code: one for one in result.findings}


@pytest.mark.parametrize("labels", [(0, 1), (1, 0), ("good", "bad"), ("approve", "decline")])
def test_the_four_fifths_rule_does_not_depend_on_how_the_classes_are_coded(labels):
    y = np.take(labels, DEFAULTED)
    model = LogisticRegression().fit(X, y)
    threshold = 0.1 if model.classes_[1] == labels[1] else 0.9
    result = core.performance(
        model, X.assign(young=YOUNG), y, protected="young", threshold=threshold
    )
    ratios = {one.outcome: one.value for one in (result.fairness[0], result.fairness[0].opposite)}
    expected = [
        demographic_parity_ratio(DEFAULTED, rows, sensitive_features=YOUNG)
        for rows in (RISK < 0.1, RISK >= 0.1)
    ]
    assert expected[0] < 0.6 < 0.8 < expected[1]
    assert [ratios[label] for label in labels] == pytest.approx(expected)
    message = found(result)["unequal_selection"].message
    assert f"a ratio of {expected[0]:.2f}" in message
    assert f"{labels[0]!r}" in message
    assert f"{expected[1]:.2f}" not in message
    assert "Not selected" in result.to_html()


def test_both_outcomes_of_a_regressor_and_of_one_class_among_three():
    rows, low = X.assign(young=YOUNG), (X.a < -1.2).groupby(YOUNG).mean()
    result = core.performance(
        formula(lambda X: X.a, X), rows, X.a + X.b, protected="young", threshold=-1.2
    )
    opposite = result.fairness[0].opposite
    assert (opposite.outcome, opposite.value) == ("low", pytest.approx(low.min() / low.max()))
    assert "a prediction under -1.2" in found(result)["unequal_selection"].message
    y = np.select([X.a > -1.2, X.b > 0], ["refer", "accept"], "offer")
    model = LogisticRegression().fit(X, y)
    result = core.report(model, rows, y, protected="young", positive_class="refer", top=0)
    assert "not predicted as 'refer'" in found(result)["unequal_selection"].message
    assert [one.output for one in result.performance.calibration] == ["refer", "accept", "offer"]


def test_a_sure_small_gap_does_not_hide_a_large_one():
    sizes, rates = [20_000, 20_000, 90], [0.5, 0.41, 0.3]
    rows = pd.DataFrame({"group": np.repeat(list("ABC"), sizes)})
    rows["u"] = (
        np.concatenate([np.arange(n) < n * p for n, p in zip(sizes, rates, strict=True)]) * 1.0
    )
    model = formula(lambda X: X.u, rows[["u"]])
    result = core.performance(model, rows, rows.u, by=[], protected="group", threshold=0.5)
    assert "30% for 'C' and 50% for 'A'" in found(result)["unequal_selection"].message


def test_a_few_negative_predictions_of_an_amount_do_not_end_the_check():
    y, group = np.exp(X.a), X.a + X.b > 0
    model = LinearRegression().fit(X, y)
    means = pd.Series(model.predict(X)).groupby(group).mean()
    assert model.predict(X).min() < 0
    result = core.performance(model, X.assign(group=group), y, protected="group")
    assert result.fairness[0].value == pytest.approx(means.min() / means.max())
    assert "unequal_selection" in found(result)


def test_declined_rows_count_for_selection_although_they_have_no_target():
    known = DEFAULTED.where(RISK < 0.15)
    result = core.performance(
        MODEL, X.assign(young=YOUNG), known, protected="young", threshold=0.15
    )
    approved = pd.Series(RISK < 0.15).groupby(YOUNG).mean()
    assert result.fairness[0].opposite.groups == pytest.approx(approved.rename(str).to_dict())
    assert sum(result.fairness[1].rows.values()) == known.sum()
    assert [one.predicted_rows for one in result.classes] == np.bincount(RISK >= 0.15).tolist()
    assert "unequal_selection" in found(result)
    assert "class_never_predicted" not in found(result)
    assert f"Only {known.count():,} of" in warned(result)["selective_targets"].message


@pytest.mark.parametrize(
    ("params", "severity"),
    [
        ({}, "info"),
        ({"metrics": ["roc_auc"]}, "info"),
        ({"metrics": ["roc_auc", "recall"]}, "warning"),
        ({"metrics": ["accuracy"]}, "warning"),
        ({"threshold": 0.5}, "warning"),
    ],
)
def test_a_rare_class_is_a_note_until_a_decision_is_asked_about(params, severity):
    assert not OF_RARE.predict(X).any()
    result = core.performance(OF_RARE, X, RARE, by=[], **params)
    finding = found(result)["class_never_predicted"]
    assert (finding.severity, "'threshold'" in finding.message) == (severity, True)
    assert core.performance(OF_RARE, X, RARE, **dict(result.params)).findings == result.findings


def test_a_true_model_of_a_rare_class_among_three_gets_no_warning():
    y = np.where(RARE, "fraud", np.where(X.b + RANDOM.logistic(size=len(X)) > 0, "new", "old"))
    result = core.report(LogisticRegression().fit(X, y), X, y, top=0)
    assert "warning" not in {one.severity for one in result.findings}
    assert "'positive_class' and 'threshold'" in found(result)["class_never_predicted"].message


@pytest.mark.parametrize(("rare", "usual"), [(1, 0), (0, 1), ("bad", "good")])
def test_the_advice_for_a_rare_class_leads_to_a_cut_of_that_class(rare, usual):
    y = np.where(RARE, rare, usual)
    result = core.performance(LogisticRegression().fit(X, y), X, y)
    assert ("'positive_class'" in found(result)["class_never_predicted"].message) == (rare < usual)


def test_labels_that_are_a_models_own_decisions_get_the_warning():
    strict = FixedThresholdClassifier(MODEL, threshold=0.999).fit(X, DEFAULTED)
    for model, y in ((strict, DEFAULTED), (LinearSVC().fit(X, RARE), RARE)):
        assert found(core.performance(model, X, y))["class_never_predicted"].severity == "warning"


def test_compare_says_at_which_cut_off_it_counted():
    other, quick = LogisticRegression(C=0.01).fit(X, RARE), {"features": ["a"], "n_repeats": 1}
    result = core.compare(OF_RARE, other, X, RARE, **quick)
    assert (result.flipped.rows, result.flipped.cutoff.threshold) == (0, 0.5)
    assert "a cut-off of 0.5 in the probability of 1" in warned(result)["no_threshold"].message
    assert "'threshold'" in warned(result)["no_threshold"].message
    eager = FixedThresholdClassifier(OF_RARE, threshold=0.05).fit(X, RARE)
    flipped = core.compare(eager, other, X, RARE, **quick).flipped
    assert (flipped.cutoff.basis, flipped.against_cutoff.basis) == ("model", "likeliest")
    assert flipped.cutoff.threshold == pytest.approx(0.05, abs=1e-3)


def test_compare_counts_flips_at_a_threshold_on_all_rows(refusal):
    other = LogisticRegression(C=0.01).fit(X, RARE)
    ours, theirs = (one.predict_proba(X)[:, 1] >= 0.05 for one in (OF_RARE, other))
    result = core.compare(OF_RARE, other, X, RARE, threshold=0.05, metrics=["recall"], n_repeats=1)
    assert result.scores[0].change == pytest.approx(
        recall_score(RARE, ours) - recall_score(RARE, theirs)
    )
    result = core.compare(OF_RARE, other, X, RARE.mask(theirs), threshold=0.05, n_repeats=1)
    assert (result.flipped.rows, result.flipped.n_rows) == ((ours != theirs).sum(), len(X))
    assert "probability of 1 of 0.05" in found(result)["decisions_flipped"].message
    assert "selective_targets" in warned(result)
    lines = formula(lambda X: X.a, X), formula(lambda X: X.a + 1, X)
    assert core.compare(*lines, X, X.a, threshold=2).flipped.rows == X.a.between(1, 2).sum()
    assert "0 to 1" in refusal(core.compare, OF_RARE, other, X, RARE, threshold=5)


def test_every_score_of_a_report_follows_its_threshold():
    given = {"reference": X, "reference_y": DEFAULTED, "threshold": 0.1, "top": 0}
    result = core.report(MODEL, X, DEFAULTED, **given)
    scores = (
        result.scores[1].value,
        result.performance.scores[1].value,
        result.drift.scores[1].dataset,
    )
    assert scores == pytest.approx([accuracy_score(DEFAULTED, RISK >= 0.1)] * 3)


@pytest.mark.parametrize("method", ["performance", "report", "compare", "permutation_importance"])
def test_a_model_is_judged_as_the_quantile_that_the_request_names(method):
    y, metrics = 10 + X.a + X.b, ["neg_mean_pinball_loss:0.9"]
    models = [formula(lambda X: 11.2816 + X.a, X)] * (1 + (method == "compare"))
    result = getattr(core, method)(*models, X, y, metrics=metrics)
    codes = {one.code for one in [*getattr(result, "findings", ()), *result.warnings]}
    assert not codes & {"miscalibrated", "mean_mismatch", "no_better_than_constant"}
    assert "mean_mismatch" in warned(getattr(core, method)(*models, X, y))


def test_a_mean_that_is_passed_off_as_a_quantile_is_miscalibrated():
    model = formula(lambda X: X.a, X)
    result = core.performance(model, X, X.a + X.b, metrics=["neg_mean_pinball_loss:0.9"])
    (own,) = result.calibration
    assert (own.kind, own.off) == ("coverage", "overall")
    assert (own.predicted, own.observed) == pytest.approx((0.9, (X.b <= 0).mean()), abs=2e-3)


def test_a_direction_is_also_checked_for_rows_without_a_target():
    model = formula(lambda X: X.b * np.where(X.a > 1, -1, 1), X)
    result = core.report(model, X, X.b.where(X.a <= 1), expect={"b": "increasing"}, top=0)
    assert result.monotonicity[0].share == pytest.approx((X.a > 1).mean(), abs=0.03)
