"""A column reaches the model with the levels and the type that it had in training."""

import csv

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import interpret_core as core
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.tables import read_table
from support.samples import answers, normal

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

X = normal(300)
RANDOM = np.random.default_rng(1)


@pytest.fixture
def as_file(tmp_path):
    def read_back(rows):
        rows.to_csv(tmp_path / "rows.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
        return read_table(tmp_path / "rows.csv")

    return read_back


def light(rows, **told):
    codes = rows.drop(columns=list(X)).apply(lambda column: pd.factorize(column)[0])
    model = lightgbm.LGBMRegressor(n_estimators=10, min_data_per_group=5, verbose=-1, n_jobs=1)
    return model.fit(rows, X.a + np.sin(codes * 2).sum(axis=1), **told)


def drawn(levels, **category):
    values = RANDOM.choice(levels, len(X))
    return pd.Categorical(values, **category) if category else values


@pytest.mark.parametrize("seed", range(12))
def test_levels_go_to_their_own_column_or_the_model_is_refused(seed, as_file):
    random, rows, declared = np.random.default_rng(seed), X.copy(), []
    for name in ("p", "q", "r"):
        values = random.integers(2) + random.integers(random.integers(2, 6), size=len(X))
        kind = random.choice(["plain", "declared", "ordered", "unordered"])
        is_category = kind.endswith("ordered")
        rows[name] = pd.Categorical(values, ordered=kind == "ordered") if is_category else values
        declared += [name] if kind in ("declared", "unordered") else []
    model = light(rows, categorical_feature=declared)
    for loaded in (model, model.booster_):
        assert answers(loaded, rows) == pytest.approx(model.predict(rows))
        try:
            from_file = answers(loaded, as_file(rows))
        except core.InputError as error:
            from_file = error.code
        assert isinstance(from_file, np.ndarray) or from_file == "unsupported_model"
        assert isinstance(from_file, str) or from_file == pytest.approx(model.predict(rows))


def test_ordinary_categories_beside_small_numbers_are_placed(as_file):
    rows = X.assign(
        flag=drawn([0, 1]),
        zone=drawn([1, 2, 3], ordered=False),
        children=drawn([0, 1, 2]),
        size=drawn(["S", "M", "L"], categories=["S", "M", "L"], ordered=True),
    )
    model = light(rows)
    assert answers(model.booster_, as_file(rows)) == pytest.approx(model.predict(rows))


def test_two_readings_that_fit_alike_are_refused(as_file):
    rows = X.assign(p=drawn([0, 1, 2]), q=drawn([0, 1, 2], categories=[2, 1, 0], ordered=True))
    with pytest.raises(core.InputError, match="which levels 'p', 'q'"):
        answers(light(rows).booster_, as_file(rows))


def test_a_category_of_numbers_is_not_taken_for_its_codes():
    rows = X.assign(size=drawn([10, 20, 30]))
    model = xgboost.XGBRegressor(n_estimators=3).fit(rows, rows["size"])
    assert answers(model.get_booster(), rows.astype({"size": "category"})) == pytest.approx(
        model.predict(rows)
    )


def test_booleans_with_gaps(as_file):
    rows = X.assign(member=pd.Series(X.b > 0, dtype="boolean").mask(X.index % 9 == 0))
    for model in (light(rows), xgboost.XGBRegressor(n_estimators=3).fit(rows, X.b)):
        assert answers(model, as_file(rows)) == pytest.approx(model.predict(rows))
        effect = core.ale(model, rows.astype({"member": object}), features=["member"]).effects[0]
        assert (sorted(effect.grid[0]), effect.categorical) == ([False, True], [True])


def test_booleans_that_had_gaps_only_in_training(as_file):
    rows = X.assign(member=pd.Series(X.b > 0, dtype=object).mask(X.index % 9 == 0))
    model = make_pipeline(SimpleImputer(strategy="most_frequent"), Ridge())
    model = make_pipeline(make_column_transformer((model[0], ["member"])), model[1]).fit(rows, X.b)
    assert answers(model, as_file(rows.dropna())) == pytest.approx(model.predict(rows.dropna()))


@pytest.mark.parametrize("notes", [["paid late", "NA", "None", ""], ["007", "12", "340"]])
def test_text_stays_as_the_file_spelt_it(notes, as_file):
    rows = X.assign(note=drawn(notes))
    for step in ((TfidfVectorizer(), "note"), (OneHotEncoder(), ["note"])):
        model = make_pipeline(make_column_transformer(step), Ridge()).fit(rows, X.a)
        assert answers(model, as_file(rows)) == pytest.approx(model.predict(rows))


def test_options_name_what_a_model_does_not():
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(X.values, X.a > 0), 3)
    options = ModelOptions(features=["a", "b", "c"], classes=["no", "yes"])
    assert Model(booster, options).info.classes == ["no", "yes"]
    own = booster.predict(xgboost.DMatrix(X.values))
    assert answers(booster, X[["c", "a", "b"]], "probability", options)[:, 1] == pytest.approx(own)
    for model, wrong in (
        (booster, {"features": ["a", "b"]}),
        (booster, {"classes": ["x", "y", "z"]}),
        (Ridge().fit(X, X.a), {"classes": ["no", "yes"]}),
        (Ridge().fit(X, X.a), {"features": ["c", "b", "a"]}),
    ):
        with pytest.raises(core.InputError, match=next(iter(wrong))):
            Model(model, ModelOptions(**wrong))
