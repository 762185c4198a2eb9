"""Curves, the table of cut-offs, combined groups and what makes a gap, against their peers."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import interpret_core as core
from support.samples import normal

X, RANDOM = normal(1200, "abc"), np.random.default_rng(3)
Y = (expit(1.5 * X.a + X.b - 1) > RANDOM.random(len(X))).astype(int)
ROWS = X.assign(
    sex=np.where(X.a + RANDOM.normal(size=len(X)) > 0, "m", "f"),
    age=RANDOM.choice(["young", "middle", "old"], len(X)),
)
WEIGHTS = RANDOM.integers(0, 4, len(X))
LINEAR = LogisticRegression().fit(X, Y)
FOREST = RandomForestClassifier(8, random_state=0).fit(X[:600], Y[:600])
BOOSTED = HistGradientBoostingClassifier(max_iter=10).fit(X, Y)


def section(result, heading):
    return next(one for one in result.sections() if one.heading == heading)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("model", "positive"), [(LINEAR, 1), (FOREST, 0), (BOOSTED, 1), (LinearSVC().fit(X, Y), 0)]
)
def test_ranking_and_curves_are_scikit_learns_and_scipys(model, positive, weights):
    result = core.performance(model, X, Y, weights, by=[], positive_class=positive)
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(X)[:, positive]
    else:
        scores = -model.decision_function(X)
    actual, given, own = (positive == Y).to_numpy(), {"sample_weight": weights}, result.ranking
    area = metrics.roc_auc_score(actual, scores, **given)
    assert (own.roc_auc, own.gini) == pytest.approx((area, 2 * area - 1))
    precision = metrics.average_precision_score(actual, scores, **given)
    assert own.average_precision == pytest.approx(precision)
    rows = np.repeat(np.arange(len(X)), 1 if weights is None else weights)
    sides = [scores[rows][actual[rows] == side] for side in (True, False)]
    assert own.ks == pytest.approx(ks_2samp(*sides).statistic)
    fpr, tpr, at = metrics.roc_curve(actual, scores, drop_intermediate=False, **given)
    precisions, _, rising = metrics.precision_recall_curve(actual, scores, **given)
    for one in result.thresholds:
        k = np.count_nonzero(at >= one.threshold) - 1
        assert (one.false_positive_rate, one.recall) == pytest.approx((fpr[k], tpr[k]))
        assert one.precision == pytest.approx(precisions[np.searchsorted(rising, one.threshold)])
        assert one.selected == pytest.approx((scores[rows] >= one.threshold).mean())
        assert one.lift == pytest.approx(one.precision / actual[rows].mean())
    assert min(len(at) - 1, 95) <= len(result.thresholds) <= 145


def test_the_intervals_are_as_wide_as_a_bootstraps():
    own, scores = core.performance(LINEAR, X, Y, by=[]).ranking, LINEAR.decision_function(X)
    draws = []
    for rows in np.random.default_rng(0).integers(0, len(X), (150, len(X))):
        fpr, tpr, _ = metrics.roc_curve(Y.to_numpy()[rows], scores[rows])
        draws.append([2 * np.trapezoid(tpr, fpr) - 1, (tpr - fpr).max()])
    widths = [np.ptp(own.intervals[name]) for name in ("gini", "ks")]
    assert widths == pytest.approx(3.92 * np.std(draws, axis=0), rel=0.25)


@pytest.mark.parametrize("weights", [None, WEIGHTS + 0.5])
@pytest.mark.parametrize("favourable", [None, 0])
def test_combined_groups_and_the_ratio_at_each_cut_off_are_fairlearns(favourable, weights):
    rule = {"protected": [["sex", "age"], "age"], "favourable": favourable, "threshold": 0.237}
    result = core.performance(LINEAR, ROWS, Y, weights, by=[], **rule)
    risk, wanted = LINEAR.predict_proba(X)[:, 1], 1 if favourable is None else 0

    def theirs(rate, threshold, outcome=wanted):
        return fairlearn.MetricFrame(
            metrics=rate,
            y_true=(outcome == Y).astype(int),
            y_pred=((risk >= threshold) == outcome).astype(int),
            sensitive_features=ROWS[["sex", "age"]],
            sample_params={"sample_weight": weights},
        )

    rates = (fairlearn.selection_rate, fairlearn.true_positive_rate, fairlearn.false_positive_rate)
    for one, rate in zip(result.fairness, rates, strict=False):
        expected = theirs(rate, 0.237).by_group.items()
        assert one.groups == pytest.approx({" \xd7 ".join(k): value for k, value in expected})
        assert (one.column, one.outcome) == ("sex \xd7 age", wanted)
    stated = next(one for one in result.thresholds if one.threshold == 0.237)
    assert stated.selection_ratio == pytest.approx(result.fairness[0].value)
    for one in result.thresholds[20::50]:
        ratios = [theirs(rates[0], one.threshold, k).ratio() for k in (wanted, 1 - wanted)]
        assert one.selection_ratio == pytest.approx(ratios[0])
        opposite = pytest.approx(ratios[1]) if favourable is None else None
        assert one.opposite_selection_ratio == opposite
    assert (result.findings[0].code, result.findings[0].features) == (
        "unequal_selection",
        ["sex", "age"],
    )
    assert "0.237 (stated)" in [row[0] for row in section(result, "Cut-offs").table.rows]


def test_one_of_three_classes_can_be_favourable_with_or_without_a_cut_off_on_another():
    y = np.select([Y == 1, X.a + X.c > 0], ["decline", "refer"], "accept")
    model = LogisticRegression().fit(X, y)
    chances = model.predict_proba(X)
    at_cut_off = (chances[:, 1] < 0.2) & (chances[:, 0] > chances[:, 2])
    rules = {}, {"positive_class": "decline", "threshold": 0.2}
    for rule, accepted in zip(rules, (model.predict(X) == "accept", at_cut_off), strict=True):
        result = core.performance(model, ROWS, y, protected="sex", favourable="accept", **rule)
        rates = pd.Series(accepted).groupby(ROWS.sex).mean()
        assert result.fairness[0].groups == pytest.approx(rates.to_dict())
        assert "predicted as 'accept'" in section(result, "Fairness by sex").note
    stated = next(one for one in result.thresholds if one.threshold == 0.2)
    assert stated.selection_ratio == pytest.approx(rates.min() / rates.max())
    area = metrics.roc_auc_score(y == "decline", chances[:, 1])
    assert result.ranking.roc_auc == pytest.approx(area)


def test_only_the_favourable_outcome_can_break_the_rule():
    def codes(favourable):
        rule = {"protected": "sex", "threshold": 0.9, "favourable": favourable}
        return {one.code for one in core.performance(LINEAR, ROWS, Y, by=[], **rule).findings}

    assert codes(1) - codes(0) == {"unequal_selection"}


@pytest.mark.parametrize("favourable", [0, 1])
def test_a_linear_models_contributions_are_its_slopes_times_the_gaps_in_means(favourable):
    rule = {"protected": "sex", "favourable": favourable}
    own = core.performance(LINEAR, ROWS, Y, WEIGHTS, by=[], **rule).fairness[0]
    male, female = (np.average(X, axis=0, weights=WEIGHTS * (ROWS.sex == s)) for s in "mf")
    expected = LINEAR.coef_[0] * (male - female)
    assert own.contributions == pytest.approx(dict(zip(X, expected, strict=True)))
    assert (own.gap.highest, own.gap.scale, own.gap.exact) == ("fm"[favourable], "raw", True)
    assert own.gap.value == pytest.approx(expected.sum())


@pytest.mark.parametrize("model", [BOOSTED, GaussianNB().fit(X, Y)])
def test_contributions_are_drifts_and_a_sample_still_adds_up(model):
    is_male = ROWS.sex == "m"
    theirs = core.drift(model, X[is_male], reference=X[~is_male])
    expected = {one.feature: one.contribution for one in theirs.features}
    for most, error in ((len(X), 1e-9), (200, 0.15 * theirs.change)):
        own = core.performance(model, ROWS, Y, by=[], protected="sex", contribution_rows=most)
        parts, gap = own.fairness[0].contributions, own.fairness[0].gap
        assert parts == pytest.approx(expected, abs=error)
        assert [sum(parts.values()), gap.value] == pytest.approx([theirs.change] * 2)
    assert not gap.exact


def test_rows_without_a_target_count_as_selected_and_one_class_has_no_ranking():
    risk = LINEAR.predict_proba(X)[:, 1]
    result = core.performance(LINEAR, X, Y.where(risk < 0.4), by=[], threshold=0.4)
    stated = next(one for one in result.thresholds if one.threshold == 0.4)
    assert (stated.selected, stated.precision) == (pytest.approx((risk >= 0.4).mean()), None)
    assert section(result, "Ranking").charts
    result = core.performance(LINEAR, X, 0 * Y, by=[])
    assert (result.ranking, result.thresholds) == (None, [])


def test_a_report_follows_the_whole_rule_and_marks_its_cut_off():
    rule = {"protected": [["sex", "age"]], "favourable": 0, "threshold": 0.3}
    result = core.report(BOOSTED, ROWS, Y, top=0, n_repeats=1, **rule)
    assert result.performance.fairness[0].outcome == 0
    for chart in section(result, "Ranking").charts:
        assert "Dot: the cut-off 0.3 (stated)" in chart["title"]["subtitle"]
    stored = type(result).model_validate_json(result.model_dump_json())
    assert list(stored.performance.sections()) == list(result.performance.sections())
    parts = {"performance.ranking", "performance.thresholds", "performance.contributions"}
    assert parts <= set(result.to_frame().part)


def test_a_page_lists_the_worst_groups_and_says_what_it_left_out():
    rows = ROWS.assign(town=np.where(X.index < 23, "tiny", ROWS.age))
    y = X.a + RANDOM.normal(size=len(X)) * (1 + X.b.abs())
    model = LinearRegression().fit(X, y)
    result = core.performance(model, rows, y, by=["b", "town"], metrics=["neg_mean_squared_error"])
    worst = section(result, "Worst groups")
    overall, *losses = (float(row[2]) for row in worst.table.rows)
    assert overall == pytest.approx(metrics.mean_squared_error(y, model.predict(X)), rel=0.01)
    expected = sorted(
        (-one.scores["neg_mean_squared_error"] for one in result.segments), reverse=True
    )
    assert losses == pytest.approx(expected[:10], rel=0.01)
    assert "23 rows of 'town'" in worst.note
    assert section(result, "Fairness").note.startswith("Fairness was not measured")
    plain = core.performance(LINEAR, X, Y)
    assert section(plain, "Weak spots").note.startswith("None was found")
