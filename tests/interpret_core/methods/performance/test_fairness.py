import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from sklearn.linear_model import LinearRegression, LogisticRegression

from interpret_core import performance
from interpret_core.display.numbers import percent
from support.samples import encoded, formula, normal

X, RANDOM = normal(1500), np.random.default_rng(1)
Y = (X.a + X.b + RANDOM.normal(size=len(X)) > 0).astype(int)
ROWS = X.assign(
    sex=np.where(X.a + 0.7 * RANDOM.normal(size=len(X)) > 0, "m", "f"),
    town=RANDOM.choice(list("ABCD"), len(X), p=[0.6, 0.3, 0.09, 0.01]),
    children=RANDOM.integers(0, 3, len(X)),
)
MODEL = LogisticRegression().fit(X, Y)
PEERS = {
    "selection_ratio": fairlearn.selection_rate,
    "true_positive_rate_difference": fairlearn.true_positive_rate,
    "false_positive_rate_difference": fairlearn.false_positive_rate,
}


@pytest.mark.parametrize("weights", [None, RANDOM.uniform(0.2, 3, len(X))])
@pytest.mark.parametrize(("threshold", "positive"), [(None, 1), (0.3, 0)])
def test_fairness_is_fairlearns(weights, threshold, positive):
    columns = ["sex", "town", "children"]
    result = performance(
        MODEL, ROWS, Y, weights, protected=columns, threshold=threshold, positive_class=positive
    )
    selected = MODEL.predict_proba(X)[:, positive] >= (threshold or 0.5)
    assert [(one.column, one.measure) for one in result.fairness] == [
        (c, m) for c in columns for m in PEERS
    ]
    for one in result.fairness:
        theirs = fairlearn.MetricFrame(
            metrics=PEERS[one.measure],
            y_true=(positive == Y).astype(int),
            y_pred=selected.astype(int),
            sensitive_features=ROWS[one.column],
            sample_params={"sample_weight": weights},
        )
        assert one.groups == pytest.approx(theirs.by_group.rename(str).to_dict())
        is_ratio = one.measure == "selection_ratio"
        assert one.value == pytest.approx(theirs.ratio() if is_ratio else theirs.difference())
        assert 0 <= one.ci[0] <= one.value <= one.ci[1] <= 1


def test_findings_give_the_rates_and_name_the_proxy():
    result = performance(MODEL, ROWS, Y, protected=["sex", "town"])
    found = {one.code: one for one in result.findings}
    assert {code: one.features for code, one in found.items()} == {
        "unequal_selection": ["sex"],
        "proxy": ["a", "sex"],
        "selection_rates": ["town"],
    }
    rates = pd.Series(MODEL.predict(X)).groupby(ROWS.sex).mean()
    assert (
        f"{percent(rates.f)} for 'f' and {percent(rates.m)} for 'm'"
        in found["unequal_selection"].message
    )
    frame = result.to_frame().query("metric == 'selection_rate' and feature == 'sex'")
    assert frame.value.tolist() == pytest.approx(rates.tolist())


def test_the_interval_of_a_ratio_holds_the_truth():
    rows = pd.DataFrame({"group": np.repeat([0, 1, 2], [300, 100, 30])})
    model, random, n_held = formula(lambda X: X.u, rows.assign(u=0.0)), np.random.default_rng(0), 0
    for _ in range(60):
        own = rows.assign(
            u=1.0 * (random.random(len(rows)) < np.array([0.4, 0.2, 0.3])[rows.group])
        )
        result = performance(
            model, own, random.random(len(rows)), by=[], protected=["group"], threshold=0.5
        )
        n_held += result.fairness[0].ci[0] <= 0.5 <= result.fairness[0].ci[1]
    assert n_held >= 56


def test_gaps_are_a_group_and_a_group_without_positives_has_no_true_positive_rate():
    group = pd.Series(np.where(Y == 0, "no", "yes")).mask(X.c > 1)
    _, true_positive, _ = performance(MODEL, X.assign(g=group), Y, protected="g").fairness
    assert [level for level, rate in true_positive.groups.items() if rate] == ["yes", "(missing)"]
    assert (true_positive.groups["no"], true_positive.rows["no"]) == (None, 0)


def test_many_small_levels_are_a_proxy_and_an_identifier_is_none():
    postcode = RANDOM.integers(0, 150, len(X))
    rows = X.assign(postcode=postcode.astype(str), id=X.index.astype(str))
    model = formula(lambda X: X.a, rows)
    result = performance(model, rows.assign(g=postcode % 2), X.a + X.b, protected=["g"])
    assert [(one.feature, round(one.strength, 6)) for one in result.proxies] == [("postcode", 1)]


def test_a_regressor_compares_mean_predictions():
    rows = ROWS[["a", "sex"]]
    model = encoded(rows, LinearRegression()).fit(rows, 5 + X.a)
    result = performance(model, rows, 5 + X.a + X.b, protected=["sex"])
    (own,), means = result.fairness, (5 + X.a).groupby(rows.sex).mean()
    assert (own.measure, own.value) == ("mean_prediction_ratio", pytest.approx(means.f / means.m))
    assert own.groups == pytest.approx(means.to_dict())


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"protected": ["one"]}, "only one group"),
        ({"protected": ["sex"], "threshold": 1}, "0 in every group"),
    ],
)
def test_groups_that_cannot_be_compared(params, reason):
    result = performance(MODEL, ROWS.assign(one="x"), Y, **params)
    assert result.fairness[0].value is None
    assert any(reason in one.message for one in result.findings)
