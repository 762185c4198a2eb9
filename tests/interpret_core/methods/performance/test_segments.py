import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC

from interpret_core import performance
from support.samples import as_task, customers, encoded, formula, normal
from tests.interpret_core.display.hostile import hostile


def meets(X, conditions):
    """The documented meaning of conditions."""
    inside = pd.Series(True, X.index)
    for one in conditions:
        column = X[one.column]
        if one.levels is not None:
            inside &= column.isin([x for x in one.levels if x is not None]) | (
                column.isna() & (None in one.levels)
            )
        else:
            inside &= column.notna()
            inside &= one.low is None or column > one.low
            inside &= one.high is None or column <= one.high
    return inside.to_numpy()


def test_segments_hold_the_rows_that_their_conditions_name():
    X, y, weights = customers(900)
    model, random = encoded(X, LinearRegression()).fit(X, y), np.random.default_rng(0)
    rows = X.assign(
        day=pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 99, 900), "D"),
        mostly_zero=np.where(X.noise > 1, X.noise, 0),
        endless=np.where(X.noise > 1.5, np.inf, X.age % 3),
        shop=random.choice([*"AB" * 10, *"CDE"], 900),
        flag=X.age > 30,
        empty=np.nan,
    )
    result = performance(
        model, rows, y, weights, by=list(rows), min_rows=45, metrics=["r2", "neg_max_error"]
    )
    predicted, covered = model.predict(X), dict.fromkeys(rows, 0)
    for one in result.segments:
        own = meets(rows, one.conditions)
        covered[one.conditions[0].column] += own
        assert one.rows == own.sum() >= 45
        assert one.predicted == pytest.approx(np.average(predicted[own], weights=weights[own]))
        assert one.observed == pytest.approx(np.average(y[own], weights=weights[own]))
        r2 = metrics.r2_score(y[own], predicted[own], sample_weight=weights[own])
        worst = metrics.max_error(y[own], predicted[own])
        assert one.scores == pytest.approx({"r2": r2, "neg_max_error": -worst})
        assert one.ci[0] < r2 < one.ci[1] <= 1
    assert all((counts == 1).all() for counts in covered.values())
    assert [*"CDE"] in [one.conditions[0].levels for one in result.segments]


def test_other_columns_follow_the_rows_that_are_sampled_or_lack_a_target():
    X = normal(400)
    y = (10 * (X.a > 0) + X.b / 100).mask(X.c > 1)
    model = LinearRegression().fit(X.to_numpy(), X.a)  # without names, so matched by order
    rows = pd.concat([(X.a > 0).rename("Side"), X], axis=1)
    result = performance(model, rows, y, by="side", max_rows=200)
    assert [round(one.observed) for one in result.segments] == [0, 10]


def test_a_metric_that_a_segment_cannot_have_is_null():
    X = normal(300)
    y = X.a > 0
    result = performance(LinearSVC().fit(X, y), X, y, by=["a"], metrics=["roc_auc", "accuracy"])
    first = result.segments[0]
    assert (first.scores, first.ci) == ({"roc_auc": None, "accuracy": 1}, None)
    assert (result.compared, first.predicted, first.observed) == ("selection", 0, 0)


def test_several_classes_hold_confidence_against_accuracy():
    X, y, _ = customers()
    y = as_task(y, "multiclass")
    model = encoded(X, LogisticRegression()).fit(X, y)
    first = performance(model, X, y, by=["city"]).segments[0]
    own = X.city == "Lyon"
    assert first.predicted == pytest.approx(model.predict_proba(X[own]).max(axis=1).mean())
    assert first.observed == pytest.approx(model.score(X[own], y[own]))


def test_a_weak_spot_of_two_conditions_is_found_where_it_was_planted():
    X, random = normal(4000), np.random.default_rng(1)
    X["shop"] = random.choice([*"ABCDEF"], len(X))
    planted = (X.shop.isin(["B", "E"]) & (X.c > 0.5)).to_numpy()
    y = X.a + random.normal(size=len(X)) * np.where(planted, 4, 1)
    result = performance(formula(lambda X: X.a, X), X, y)
    (spot,) = result.weak_spots
    found = meets(X, spot.conditions)
    assert (found & planted).sum() > 0.9 * (found | planted).sum()
    assert (spot.rows, spot.loss) == (found.sum(), pytest.approx(((y - X.a)[found] ** 2).mean()))
    (finding,) = (one for one in result.findings if one.code == "weak_spot")
    assert finding.features == ["c", "shop"]
    assert "'shop' is B or E" in finding.message
    assert "Weak spots" in [one.heading for one in result.sections() if one.table]


@pytest.mark.parametrize("kind", ["heavy tails", "classes", "counts"])
def test_the_true_model_has_no_weak_spot(kind):
    """Although its loss is far higher near a probability of one half, or a mean of one."""
    X, n_claims = normal(1500, "abcdefgh"), 0
    for seed in range(20):
        random, weights = np.random.default_rng(seed), None
        if kind == "heavy tails":
            model, y = LinearRegression(), X.a + random.standard_t(3, len(X))
        elif kind == "classes":
            model, y = LogisticRegression(C=100), 3 * X.a + random.logistic(size=len(X)) > 3
        else:
            model, weights = PoissonRegressor(alpha=0), np.exp(X.b)
            y = random.poisson(weights * np.exp(X.a - 3)) / weights
        n_claims += bool(performance(model.fit(X, y, weights), X, y, weights, by=[]).weak_spots)
    assert n_claims <= 1


def test_hostile_names_stay_text():
    model, X, y = hostile()
    names = list(X)
    result = performance(
        model, X, y, protected=[names[0], names[4]], positive_class=y[0], min_rows=5
    )
    assert "<img" not in result.to_html()
    assert len(performance(model, X, y).classes) == 20


@pytest.mark.parametrize("n_rows", [2, 5, 40])
def test_a_few_rows_claim_nothing(n_rows):
    X = normal(200)
    model = LogisticRegression().fit(X, X.a > 0)
    result = performance(model, X[:n_rows], (X.a > 0)[:n_rows], protected=["c"])
    assert not [one for one in result.findings if one.severity == "warning"]
    assert result.plot().to_svg()
