"""Pictures and tables say what the numbers say."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import interpret_core as core
from interpret_core.display.numbers import interval_text
from support.samples import formula, normal, uniform


def texts(result):
    root = ElementTree.fromstring(result.plot().to_svg())
    return [" ".join(one.itertext()) for one in root.findall(".//{*}text")]


def tips(result):
    return re.findall(r'<path aria-label="([^"]*)"', result.plot().to_svg())


def layers(result):
    return next(result.sections()).charts[0]["vconcat"][0]["layer"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("side", [1, -1])
def test_a_default_curve_follows_the_model_through_a_thin_tail(seed, side):
    u = uniform(5000, "a", seed).a
    X = pd.DataFrame({"a": side * np.where(u < 0.98, 50 + 50 * u, 100 + 130 * (u - 0.98) / 0.02)})
    (effect,) = core.partial_dependence(formula(lambda X: abs(X.a) > 110, X), X).effects
    assert len(effect.grid[0]) <= 50
    assert set(effect.grid[0]) <= set(X.a)
    assert np.interp(side * 130, effect.grid[0], effect.values) == pytest.approx(1)


def test_a_line_is_faint_across_a_long_step():
    X = pd.DataFrame({"a": [*range(20), 100] * 3})
    result = core.ale(formula(lambda X: X.a, X), X)
    (faint,) = [one for one in layers(result) if one["mark"].get("opacity") == 0.3]
    assert [row["at"] for row in faint["data"]["values"]] == [19, 100]


@pytest.mark.parametrize("method", [core.ale, core.partial_dependence, core.conditional_dependence])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_bars_are_a_histogram_of_the_rows_or_their_weight(method, is_weighted):
    X = normal(2000, "a").assign(kind=["x", "y", "y", "z"] * 500)
    weights = np.exp(X.a) if is_weighted else None
    number, kind = method(formula(lambda X: X.a, X), X, sample_weight=weights).effects
    edges, shares = number.distribution.edges, np.exp(X.a * is_weighted)
    shares /= shares.sum()
    assert np.ptp(np.diff(edges)) < 1e-12
    expected = np.histogram(X.a, edges, weights=shares)[0]
    np.testing.assert_allclose(number.distribution.shares, expected, atol=1e-6)
    expected = shares.groupby(X.kind).sum()[kind.grid[0]]
    np.testing.assert_allclose(kind.distribution.shares, expected, atol=1e-6)


def test_a_pair_with_a_numeric_flag_shows_both_of_its_values():
    X = uniform(400, "a").assign(flag=[0, 1] * 200)
    result = core.ale(formula(lambda X: X.a * X.flag, X), X, features=[("a", "flag")], bins=2)
    cells = [float(tip.rpartition(": ")[2]) for tip in tips(result)]
    assert cells == pytest.approx([0.125, -0.125, -0.125, 0.125], abs=0.02)


@pytest.mark.parametrize("method", [core.ale, core.partial_dependence])
def test_a_default_pair_on_few_rows_leaves_few_cells_empty(method):
    X = uniform(400, "ab")
    result = method(formula(lambda X: X.a * X.b, X), X, features=[("a", "b")])
    assert np.mean([tip.endswith("no rows") for tip in tips(result)]) < 0.15
    assert method(formula(lambda X: X.a * X.b, X), X, **dict(result.params)) == result
    saved = type(result.params)(features=[("a", "b")]).model_dump(mode="json")
    assert method(formula(lambda X: X.a * X.b, X), X, **saved) == result


def test_bins_that_a_saved_request_names_hold_for_a_pair():
    X = uniform(400, "ab")
    saved = {"features": [["a", "b"]], "bins": 40, "pair_bins": None}
    (effect,) = core.ale(formula(lambda X: X.a * X.b, X), X, **saved).effects
    assert np.shape(effect.values) == (41, 41)


def test_each_class_has_its_own_row_in_the_table_and_its_own_single_rows():
    X = normal(200, "ab")
    model = LogisticRegression().fit(X, np.digitize(X.a, [-0.5, 0.5]))
    result = core.partial_dependence(model, X, features=["a"], ice=5, centered=True)
    (section,) = result.sections()
    ends = [[float(row[2]), float(row[4])] for row in section.table.rows]
    expected = [[min(one.values), max(one.values)] for one in result.effects]
    np.testing.assert_allclose(ends, expected, atol=0.001)
    assert len(section.charts) == 3
    assert "(ICE)" in section.note
    assert "Change in probability of 2" in texts(result)


def test_single_rows_stay_on_the_axis_however_high_they_lie():
    X = uniform(30, "ab").assign(b=[*np.linspace(0, 3, 29), 100])
    result = core.partial_dependence(formula(lambda X: X.a + X.b, X), X, features=["a"], ice=30)
    ice = layers(result)[0]
    low, high = ice["encoding"]["y"]["scale"]["domain"]
    assert all(low <= row["value"] <= high for row in ice["data"]["values"])
    assert len({row["row"] for row in ice["data"]["values"]}) == 30
    assert "Grey: 30 single rows, drawn at random" in texts(result)


@pytest.mark.parametrize("n_curves", [100, 400])
def test_single_rows_of_a_sorted_table_lie_on_both_sides_of_the_mean(n_curves):
    X = uniform(2000, "a").assign(b=np.repeat([0, 10], [1100, 900]))
    model = formula(lambda X: X.a + X.b, X)
    result = core.partial_dependence(model, X, features=["a"], ice=n_curves)
    is_high = {row["row"]: row["value"] > 5 for row in layers(result)[0]["data"]["values"]}
    assert len(is_high) == 100
    assert 30 < sum(is_high.values()) < 60
    assert ("of the result's 400" in " ".join(texts(result))) == (n_curves == 400)


def test_a_band_stays_within_what_the_prediction_can_be():
    X = normal(12, "b").assign(a=[*np.arange(10) // 2, 5, 6], b=[-9, 9] * 5 + [0, 0])
    X.loc[1:8, "b"] = -9
    chance = core.from_function(lambda X: expit(X.b), features=["b", "a"], classes=["no", "yes"])
    counts = PoissonRegressor(alpha=0).fit(X, np.exp(X.b / 2))
    for method in (core.conditional_dependence, core.partial_dependence):
        for model, top in ((chance, 1), (counts, np.inf)):
            (one,) = method(model, X, features=["a"]).effects
            low, high = np.array([one.band.low, one.band.high])
            assert ((low >= 0) & (low <= one.values) & (one.values <= high) & (high <= top)).all()
            assert low.min() == 0
            assert (high - low)[-1] > 0.1  # one row is no ground for certainty


@pytest.mark.parametrize(
    "levels",
    [
        pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True),
        ["AAA", "AA", "A", "BB", "C"],
        ["A1", "A2", "A10", "B1"],
        ["<5", "5-10", "10-20"],
    ],
    ids=str,
)
@pytest.mark.parametrize("method", [core.ale, core.partial_dependence])
def test_graded_levels_keep_their_order(levels, method):
    X = uniform(60, "a").assign(grade=pd.Series(levels).take(np.arange(60) % len(levels)).values)
    result = method(formula(lambda X: X.grade == levels[1], X), X, features=["grade"])
    assert [text for text in texts(result) if text in list(levels)] == list(levels)


def test_rare_levels_with_extreme_effects_are_drawn():
    X = pd.DataFrame({"job": [f"job number {i}" for i in range(60)] * 3 + ["risky", "safe"]})
    model = formula(lambda X: 1.0 * (X.job == "risky") - (X.job == "safe"), X)
    assert {"risky", "safe"} <= set(texts(core.partial_dependence(model, X)))


def test_years_have_no_comma_and_intervals_one_notation():
    X = pd.DataFrame({"year": range(1870, 2011)})
    assert "1900" in texts(core.partial_dependence(formula(lambda X: X.year / 1e4, X), X))
    assert interval_text([-1.2e-5, 0.0034]) == "-0.00001 to 0.00340"


def test_every_metric_is_shown_in_words_and_a_conditional_shuffle_is_named():
    X = normal(100)
    metrics = ["r2", "explained_variance", "neg_max_error", "neg_mean_absolute_error"]
    metrics += ["neg_mean_squared_error"]
    model = LinearRegression().fit(X, X.a)
    result = core.permutation_importance(model, X, X.a + X.b, metrics=metrics, conditional=True)
    *_, last = sections = list(result.sections())
    assert len(sections) == 5
    assert last.table.header[1] == "Rise in mean squared error"
    assert "among rows that are alike" in last.note


def test_a_comparison_calls_its_models_and_its_dataset_by_name():
    X = normal(50, "a")
    result = core.compare(*(formula(lambda X, k=k: k * X.a, X) for k in (1, 2)), X, X.a)
    page = result.to_html({"Model": "risk v3", "Against": "risk v2", "Dataset": "holdout"})
    assert "Model: risk v3 · Against: risk v2 · Dataset: holdout" in page
    assert '<th scope="col">risk v3</th><th scope="col">risk v2</th>' in page


def test_a_line_is_not_faint_between_neighbouring_whole_numbers():
    X = pd.DataFrame({"day": np.arange(70) % 7})
    result = core.partial_dependence(formula(lambda X: X.day**2, X), X)
    assert not [one for one in layers(result) if one["mark"].get("opacity") == 0.3]
