"""Inputs on which explanation tools commonly give a wrong number, a crash or no warning."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import average_precision_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from interpret_core import (
    InputError,
    ale,
    conditional_dependence,
    drop_importance,
    partial_dependence,
    permutation_importance,
)
from support.public_data import public_table
from support.samples import as_task, customers, encoded, formula, means_of, uniform, warned

EFFECTS = [partial_dependence, conditional_dependence, ale]


@pytest.mark.parametrize("method", EFFECTS)
@pytest.mark.parametrize("dtype", ["int64", "uint8", "Int32"])
def test_an_integer_column_stays_integer(method, dtype):
    X, seen = customers()[0].astype({"age": dtype}), set()
    model = formula(lambda X: seen.add(str(X.age.dtype)) or X.age.astype(float) * 2, X)
    effect = method(model, X, features=["age"]).effects[0]
    assert seen == {dtype}
    assert {type(point) for point in effect.grid[0]} == {int}
    np.testing.assert_allclose(np.diff(effect.values), 2 * np.diff(effect.grid[0]))


@pytest.mark.parametrize("method", EFFECTS)
def test_gaps_get_their_own_effect(method):
    X = customers()[0]
    for name, function, known_point in [
        ("income", lambda X: np.where(X.income.isna(), 100, 1), 0),
        ("city", lambda X: np.where(X.city.isna(), 100, 1 + 5 * (X.city == "Oslo")), "Lyon"),
    ]:
        effect = method(formula(function, X), X, features=[name]).effects[0]
        reference = effect.grid[0].index(known_point) if known_point else 0
        assert not pd.isna(effect.grid[0]).any()
        assert effect.missing.rows == X[name].isna().sum() == len(X) - sum(effect.counts)
        assert effect.missing.value - effect.values[reference] == pytest.approx(99)


def test_a_constant_column_has_no_effect_and_the_others_finish():
    X = uniform(100).assign(b=7.0, c="same")
    model = encoded(X, Ridge()).fit(X, X.a)
    for method in (permutation_importance, drop_importance):
        result = method(model, X, X.a)
        assert means_of(result)["a"] > 0.9
        assert [means_of(result)[name] for name in "bc"] == pytest.approx([0, 0], abs=1e-12)
        assert warned(result)["constant_column"].features == ["b", "c"]
    for method, level in [
        (ale, 0),
        (partial_dependence, X.a.mean()),
        (conditional_dependence, X.a.mean()),
    ]:
        result = method(model, X)
        assert [effect.values for effect in result.effects[1:]] == [pytest.approx([level])] * 2
        assert "constant_column" in warned(result)
    assert not np.any(ale(model, X, features=[("a", "b")]).effects[0].values)


def test_a_mostly_zero_column_still_shows_its_rare_values():
    X = uniform(4000).assign(a=lambda X: np.where(X.a < 0.97, 0, 1000 * X.b))
    model = formula(lambda X: np.sqrt(X.a), X)
    grid = partial_dependence(model, X, features=["a"]).effects[0].grid[0]
    assert (len(set(grid)), grid[0], grid[-1]) == (50, 0, X.a.max())
    merged, spread = (
        ale(model, X, features=["a"], binning=b).effects[0] for b in ("quantile", "auto")
    )
    assert len(merged.counts) <= 2
    assert len(spread.counts) == 40
    for effect in (merged, spread):
        assert sum(effect.counts) == 4000
        assert min(effect.counts) > 0
        np.testing.assert_allclose(
            np.subtract(effect.values, effect.values[0]), np.sqrt(effect.grid[0])
        )


def test_three_classes_get_a_labelled_curve_each():
    X, y, _ = customers()
    model = encoded(X, LogisticRegression()).fit(X, as_task(y, "multiclass"))
    effects = partial_dependence(model, X, features=["age"]).effects
    assert [effect.output for effect in effects] == ["high", "low", "mid"]
    assert effects[0].values[-1] > effects[0].values[0]
    np.testing.assert_allclose(np.sum([effect.values for effect in effects], axis=0), 1)
    for choice in ({"outputs": ["low"]}, {"positive_class": "low"}):
        (chosen,) = partial_dependence(model, X, features=["age"], **choice).effects
        assert (chosen.output, chosen.values) == ("low", pytest.approx(effects[1].values))


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True)])
@pytest.mark.parametrize("chosen", [None, 0, 1])
def test_the_positive_class_is_stated_and_can_be_chosen(labels, chosen):
    X = uniform(200)
    y = np.array(labels)[(X.a + X.b * X.c > 0.9).astype(int)]
    model = LogisticRegression().fit(X, y)
    options = {} if chosen is None else {"positive_class": labels[chosen]}
    result = permutation_importance(model, X, y, metrics=["f1", "average_precision"], **options)
    position = 1 if chosen is None else chosen
    positive = labels[position]
    assert result.params.positive_class == positive
    assert result.baseline == pytest.approx(
        {
            "f1": f1_score(y, model.predict(X), pos_label=positive),
            "average_precision": average_precision_score(
                y == positive, model.predict_proba(X)[:, position]
            ),
        }
    )
    assert ale(model, X, features=["a"], **options).effects[0].output == positive


def test_unknown_labels_are_named():
    X = uniform(50)
    y = pd.Series(np.where(X.a > 0.5, ">50K", "<=50K"))
    with pytest.raises(InputError, match=r"'>50K\.'.*Its classes are '<=50K', '>50K'") as refusal:
        permutation_importance(LogisticRegression().fit(X, y), X, y + ".")
    assert refusal.value.code == "unknown_labels"


def test_integer_weights_equal_repeated_rows():
    X, y, weights = customers()
    model = encoded(X, HistGradientBoostingRegressor(max_iter=10)).fit(X, y)
    weights[:20] = 0
    rows = np.arange(len(X)).repeat(weights)
    grid = {"features": ["age"], "grid_values": {"age": [20, 50, 70]}}
    weighted, repeated = (
        partial_dependence(model, X, None, weights, **grid),
        partial_dependence(model, X.iloc[rows], **grid),
    )
    assert weighted.effects[0].values == pytest.approx(repeated.effects[0].values)
    assert permutation_importance(model, X, y, weights).baseline == pytest.approx(
        permutation_importance(model, X.iloc[rows], y.iloc[rows]).baseline
    )


def test_columns_are_aligned_by_name():
    X = uniform(50)
    model = LinearRegression().fit(X, X.a - X.c)
    assert ale(model, X[["c", "a", "b"]].assign(extra="x")) == ale(model, X)
    respelt = ale(model, X.rename(columns={"a": " A "}))
    assert respelt.effects == ale(model, X).effects
    assert warned(respelt)["name_matched"].features == ["a"]
    with pytest.raises(InputError, match="needs 'b', which the dataset lacks"):
        ale(model, X.drop(columns="b"))


def test_a_model_without_names_takes_the_columns_in_order():
    X = uniform(50)
    model = LinearRegression().fit(X.to_numpy(), X.c)
    assert means_of(permutation_importance(model, X, X.c))["c"] > 1
    with pytest.raises(InputError, match=r"takes 3, but .* has 4"):
        ale(model, X.assign(extra=1))


def category_models(library):
    if library == "scikit-learn":
        return HistGradientBoostingRegressor(max_iter=10)
    if library == "lightgbm":
        return pytest.importorskip(library).LGBMRegressor(
            n_estimators=10, min_data_per_group=5, verbose=-1
        )
    return pytest.importorskip(library).XGBRegressor(n_estimators=10, enable_categorical=True)


@pytest.mark.parametrize("engine", ["batched", "auto"])
@pytest.mark.parametrize("library", ["scikit-learn", "lightgbm", "xgboost"])
def test_training_categories_are_restored_to_a_table_from_csv(library, engine):
    X, y, _ = customers(600)
    X["city"] = pd.Categorical(X.city, categories=["Porto", "Lyon", "Oslo"])
    X["floor"] = pd.Categorical(X.age % 3 * 10 + 10)
    y += X.floor.astype(int) / 10
    model = category_models(library).fit(X, y)
    rows = (X.city != "Porto") & (X.floor != 10)  # so that codes made from the file would be wrong
    X, y = X[rows], y[rows]
    from_csv = pd.read_csv(io.StringIO(X.to_csv(index=False)), float_precision="round_trip")
    result = permutation_importance(model, from_csv, y, engine=engine)
    assert result.baseline["r2"] == pytest.approx(model.score(X, y), abs=1e-6)
    assert result == permutation_importance(model, X, y, engine=engine)
    assert drop_importance(model, from_csv, y, cv=2) == drop_importance(model, X, y, cv=2)


def test_integer_codes_behind_an_encoder_are_categories():
    X = uniform(600).assign(a=lambda X: (X.a * 60).astype(int) * 2)
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["a"]), remainder="passthrough"
    )
    model = make_pipeline(columns, LinearRegression()).fit(X, X.a % 7)
    for method in EFFECTS:
        effect = method(model, X, features=["a"]).effects[0]
        assert effect.categorical == [True]
        assert sorted(effect.grid[0]) == list(range(0, 120, 2))
        np.testing.assert_allclose(
            np.diff(effect.values), np.diff(np.array(effect.grid[0]) % 7), atol=1e-8
        )


def test_batches_of_a_wide_table_are_bounded_in_bytes():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1400, 7000))).add_prefix("gene")
    sizes = []
    model = formula(lambda X: sizes.append(X.size * 8) or X.gene0, X)
    tracemalloc.start()
    effect = partial_dependence(model, X, features=["gene0"], grid_size=12).effects[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(effect.values, effect.grid[0])
    assert max(sizes) <= 32 * 2**20
    assert peak < 5 * X.size * 8  # stacking the grid would take twelve tables


def test_associated_features_are_named_with_their_partner():
    X = uniform(1000, "abcd")
    X["education_num"] = (X.pop("a") * 8).astype(int)
    X["education"] = X.education_num.map(dict(enumerate("hgabfced")))
    model = formula(lambda X: X.education_num + X.b, X)
    for method in (permutation_importance, partial_dependence):
        warnings = warned(method(model, X, model.predict(X), features=["education_num", "b"]))
        assert warnings["associated_features"].features == ["education_num", "education"]
        assert all(word in warnings["associated_features"].message for word in ("groups", "ALE"))
        assert "extrapolation" in warnings
    assert not ale(model, X, features=["education_num"]).warnings
    assert not partial_dependence(model, X, features=["b"]).warnings


def test_the_groups_of_the_adult_table():
    X = public_table("adult.csv").drop(columns="income")
    result = permutation_importance(
        formula(lambda X: X.age, X), X, X.age, groups="auto", n_repeats=1
    )
    groups = [one.columns for one in result.importances if len(one.columns) > 1]
    assert groups == [["education", "education_num"], ["marital_status", "relationship"]]


@pytest.mark.parametrize("method", [permutation_importance, drop_importance, ale])
def test_a_model_that_does_not_suit_the_rows(method):
    X = uniform(300)
    model = LinearRegression().fit(X, X.a)
    assert not method(model, X, X.a + X.b / 10 - 0.05).warnings
    assert list(warned(method(model, X, X.b))) == ["no_better_than_constant"]
    assert list(warned(method(model, X, X.a + 0.15))) == ["mean_mismatch"]


@pytest.mark.parametrize("kind", ["probabilities", "labels", "numbers"])
def test_a_model_that_only_ranks_well_is_not_said_to_predict_nothing(kind):
    X = uniform(1000)
    y = X.a + X.b > 1.6
    model = {
        "probabilities": LogisticRegression(class_weight="balanced").fit(X[["a"]], y),
        "labels": RidgeClassifier(class_weight="balanced").fit(X[["a"]], y),
        "numbers": formula(lambda X: 9 * X.a, X),
    }[kind]
    codes = set(warned(permutation_importance(model, X, y * 1.0 if kind == "numbers" else y)))
    assert codes - {"mean_mismatch"} == {"miscalibrated"}
