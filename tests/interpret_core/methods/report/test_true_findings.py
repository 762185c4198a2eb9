"""Each claim is made where it is true, and not where it only seems so."""

import re

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from interpret_core import report
from support.samples import encoded, formula, normal, uniform

X = normal(1200, "abcdef")
NOISE, CHANCE = normal(1200, "n", seed=1).n, uniform(1200, "u", seed=2).u


def found(result, code):
    return [one for one in result.findings if one.code == code]


def named_by(result, code):
    return [name for one in found(result, code) for name in one.features]


def held_out(model, rows, y, **params):
    return report(model.fit(rows[:600], y[:600]), rows[600:], y[600:], **{"n_repeats": 3} | params)


def of_formula(function, rows, **params):
    return report(formula(function, rows), rows, function(rows) + NOISE, n_repeats=3, **params)


def numbers(finding):
    return [float(text) for text in re.findall(r"-?\d+\.?\d*", finding.message)]


@pytest.mark.parametrize(
    ("model", "is_classifier"),
    [
        (PoissonRegressor(alpha=0), False),
        (TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp), False),
        (LogisticRegression(), True),
        (CalibratedClassifierCV(LinearSVC(), ensemble=False), True),
    ],
)
def test_a_sum_on_the_link_scale_neither_disagrees_nor_interacts(model, is_classifier):
    rows = X[["a", "b"]].assign(c=X.a + 0.3 * X.c)
    total = rows.a + rows.b + rows.c
    y = total + NOISE > 1 if is_classifier else np.exp(total)
    result = held_out(model, rows, y)
    assert named_by(result, "associated_features") == ["a", "c"]
    assert not found(result, "effects_disagree") + found(result, "interaction")


def test_the_ratio_of_a_glm_is_its_relativity():
    rows = X[["a"]].assign(area=np.where(X.b > 0, "town", "land"))
    y = np.exp(0.2 * X.a + 0.7 * (X.b > 0))
    first = found(held_out(encoded(rows, PoissonRegressor(alpha=0)), rows, y), "direction")[0]
    assert first.features == ["area"]
    assert numbers(first)[-1] == pytest.approx(np.exp(0.7), abs=0.01)


def test_every_strong_pair_is_named_with_its_scale():
    rows = normal(1200, "abcdefghij")
    products = rows.c * rows.d + rows.e * rows.f + rows.g * rows.h + rows.i * rows.j
    model = TransformedTargetRegressor(
        make_pipeline(PolynomialFeatures(), LinearRegression()), func=np.log, inverse_func=np.exp
    )
    result = held_out(model, rows, np.exp((2 * rows.a + rows.b + products) / 10), top=10)
    pairs = found(result, "interaction")
    assert sorted("".join(sorted(one.features)) for one in pairs) == ["cd", "ef", "gh", "ij"]
    assert all("the transformed target" in one.message for one in pairs)


def test_pairs_are_sought_beyond_the_features_that_get_curves():
    y = 3 * X.a + 3 * X.b + 2 * X.c * X.d
    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    assert sorted(named_by(held_out(model, X, y, top=2), "interaction")) == ["c", "d"]


def test_a_group_is_named_by_its_strongest_members():
    rows = X.assign(**{name: X.f + 0.1 * X[name] for name in "abc"})
    result = of_formula(lambda X: 3 * X.f + 0.01 * X.a + X.d, rows, top=0)
    (main,) = found(result, "main_features")
    assert main.features == ["f"]
    assert "'f' (with 3 associated columns)" in main.message
    tables = {one.heading: one.table.rows for one in result.sections() if one.table}
    assert tables["Permutation importance"][0][0].startswith("f + ")
    assert tables["Importance within the groups"][0][0] == "f"


@pytest.mark.parametrize(
    ("function", "words", "ends"),
    [
        (lambda X: 3 * X.a, "rises with 'a'", lambda a: 3 * a),
        (lambda X: 5 - X.a**3, "falls with 'a'", lambda a: 5 - a**3),
        (lambda X: 3 * X.a**2, "and then rises", lambda a: 3 * a**2),
        (lambda X: np.sin(3 * X.a), "goes both ways with 'a'", lambda a: np.sin(3 * a)),
    ],
)
def test_a_direction_quotes_the_model(function, words, ends):
    (direction,) = found(of_formula(function, X[["a", "b"]]), "direction")
    values, points = np.reshape(numbers(direction), (-1, 2)).T
    assert words in direction.message
    assert values == pytest.approx(ends(points), abs=0.08)


def test_the_curve_follows_the_model_through_a_thin_tail():
    tail = 100 + 130 * ((CHANCE - 0.97) / 0.03) ** 2
    rows = X[["a"]].assign(score=np.where(CHANCE < 0.97, 50 + 50 * CHANCE, tail))
    result = of_formula(lambda X: 5.0 * (X.score > 105), rows)
    (effect,) = result.partial_dependence.effects
    assert np.interp(125, effect.grid[0], effect.values) == pytest.approx(5)


@pytest.mark.parametrize("model", [RandomForestRegressor(5), DecisionTreeRegressor()])
@pytest.mark.parametrize(
    "time",
    [
        np.arange(1200) / 7,
        -np.arange(1200) / 7,
        2015 + np.minimum(np.arange(1200) // 200, 3),
    ],
    ids=["later", "lower", "one year"],
)
def test_rows_beyond_every_split_do_not_make_a_feature_unused(model, time):
    rows = X[["a"]].assign(time=time, spare=np.where(X.index < 600, 0, X.b))
    result = held_out(model, rows, X.a + time / time.std(), top=0)
    assert named_by(result, "outside_training_range") == ["time"]
    assert named_by(result, "unused_features") == ["spare"]


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("x", np.random.default_rng(0).permutation(1200), True),
        ("x", np.arange(1200) * 1000, True),
        ("customer_id", np.random.default_rng(0).integers(10**9, size=1200), True),
        ("x", [f"c{i}" for i in range(1200)], True),
        ("price", np.random.default_rng(0).integers(10**9, size=1200), False),
        ("paid", np.random.default_rng(0).integers(2000, size=1200), False),
        ("store_id", np.arange(1200) % 20, False),
    ],
)
def test_identifiers(name, values, is_identifier):
    rows = X[["a"]].assign(**{name: values})
    result = held_out(encoded(rows, LinearRegression()), rows, X.a + NOISE, top=0)
    assert named_by(result, "identifier") == [name] * is_identifier


def test_an_identifier_that_the_model_ignores_is_no_warning():
    assert not found(of_formula(lambda X: X.a, X.assign(id=X.index), top=0), "identifier")


BAD = X.a + 1.5 * NOISE > 0.8
LATE = BAD & (CHANCE < 0.4)


@pytest.mark.parametrize(
    ("column", "is_leak"),
    [
        (np.where(LATE, 500 * CHANCE, 0), True),
        (np.where(LATE, CHANCE, np.nan), True),
        (np.where(LATE, np.nan, X.f), True),
        (np.where(LATE, "written off", np.where(X.f > 0, "open", "new")), True),
        (np.where(LATE | (X.f > 1.5), 500 * CHANCE, 0), False),
    ],
    ids=["amount", "filled", "emptied", "level", "honest"],
)
def test_a_column_that_gives_the_outcome_away(column, is_leak):
    rows = X[["a", "b", "c"]].assign(late=column)
    model = DecisionTreeClassifier(min_samples_leaf=20, random_state=0)
    model = encoded(rows, model) if rows.late.dtype.kind != "f" else model
    result = held_out(model, rows, BAD, top=0, metrics=["neg_brier_score"])
    assert named_by(result, "possible_leak") == ["late"] * is_leak


def test_a_column_that_gives_away_whether_there_was_a_claim():
    rows, claims = X.assign(paid=LATE * CHANCE), BAD * (1 + (X.b > 1))
    result = held_out(HistGradientBoostingRegressor(max_iter=20), rows, claims, top=0)
    assert named_by(result, "possible_leak") == ["paid"]


def test_an_idle_column_is_not_passed_off_as_equal_treatment():
    rows = X[["a"]].assign(sex=np.where(X.a + 0.3 * X.b > 0, "m", "f"))
    model, y = formula(lambda X: X.a, rows), X.a + NOISE
    (plain,) = found(report(model, rows, y, top=0, groups=None), "unused_features")
    assert numbers(plain) == pytest.approx(list(X.a.groupby(rows.sex).mean()), abs=0.001)
    result = report(model, rows, y, top=0, groups=None, protected=["sex"], threshold=0)
    (unused,) = found(result, "unused_features")
    assert numbers(unused) == pytest.approx(
        list((X.a >= 0).groupby(rows.sex).mean() * 100), abs=0.1
    )
    assert "'a' can stand in for 'sex'" in unused.message
    assert found(result, "unequal_selection")


def test_unseen_levels_are_one_finding_which_comes_last_if_they_are_few():
    rows = X[["a"]].assign(b="x", c="y")
    model = encoded(rows, LinearRegression()).fit(rows, X.a)
    for n_rows, severity, place in ((2, "info", -1), (100, "warning", 0)):
        changed = rows.copy()
        changed.loc[: n_rows - 1, ["b", "c"]] = "new"
        result = report(model, changed, X.a + NOISE, top=0)
        (unseen,) = found(result, "unseen_levels")
        assert (unseen.features, unseen.severity) == (["b", "c"], severity)
        assert result.findings[place] == unseen


def test_expected_directions_are_checked():
    expect = {"a": "increasing", "b": "increasing"}
    result = of_formula(lambda X: X.a + X.b * X.c, X, top=0, expect=expect)
    assert [one.share for one in result.monotonicity] == pytest.approx([0, 0.5], abs=0.05)
    assert named_by(result, "not_monotonic") == ["b"]
    assert "Monotonicity" in [one.heading for one in result.sections()]


def test_a_small_clear_feature_does_not_pass_for_a_main_one():
    rows = X.assign(spike=(X.index < 1) * 1.0)
    result = of_formula(lambda X: 1.5 * X.a + 40 * X.spike + 0.5 * X.b, rows, top=0)
    assert named_by(result, "main_features") == ["a"]
    assert "spike" in named_by(result, "unclear_importance")


def test_a_clear_member_of_an_unclear_group_is_not_called_unclear():
    rows = X.assign(spike=(X.index < 1) * 1.0)
    model = formula(lambda X: X.a + X.b + 40 * X.spike, rows)
    y = X.a + X.b - 40 * rows.spike + NOISE
    result = report(model, rows, y, n_repeats=3, top=0, groups={"both": ["b", "spike"]})
    (both,) = (one for one in result.permutation_importance.importances if one.feature == "both")
    assert both.ci[0] < 0
    assert {"b", "spike"} & set(named_by(result, "unclear_importance")) == {"spike"}
