"""A CatBoost model is explained as it predicts, live or from its file."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import interpret_core as core
from interpret_core.models.files import detect_model_format, load_model, save_model
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.tables import read_table
from support.samples import answers, means_of, normal

catboost = pytest.importorskip("catboost")

X = normal(300)
Y = X.a + X.b * (X.c > 0)
GAPPY = X.assign(b=X.b.mask(X.a > 0.8))
RANDOM = np.random.default_rng(0)
THREE = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]
GRID = {"b": [-1.0, 0.1, 1.2]}


def fit(kind, rows, target, **params):
    fixed = {"iterations": 8, "depth": 3, "verbose": 0, "thread_count": 1}
    return getattr(catboost, f"CatBoost{kind}")(**fixed, **params, allow_writing_files=False).fit(
        rows, target
    )


def forms(model, folder):
    model.save_model(str(folder / "own"))
    (folder / "sent").write_bytes(save_model(model))
    assert detect_model_format(folder / "own") == "catboost"
    return [model, load_model(folder / "own"), load_model(folder / "sent")]


def by_definition(predict, rows, grids):
    ((name, grid),) = grids.items()
    means = [predict(rows.assign(**{name: v})).reshape(len(rows), -1).mean(axis=0) for v in grid]
    return np.transpose(means)


def curves(model, rows, grids, **params):
    result = core.partial_dependence(model, rows, features=list(grids), grid_values=grids, **params)
    return np.array([effect.values for effect in result.effects]), result


@pytest.mark.parametrize(
    ("kind", "target", "params"),
    [
        ("Regressor", Y, {}),
        ("Regressor", Y, {"nan_mode": "Max", "grow_policy": "Lossguide"}),
        ("Regressor", Y, {"grow_policy": "Depthwise", "loss_function": "Quantile:alpha=0.9"}),
        ("Regressor", np.exp(Y).round(), {"loss_function": "Poisson"}),
        ("Regressor", np.exp(Y), {"loss_function": "Tweedie:variance_power=1.5"}),
        ("Regressor", np.c_[Y, X.c], {"loss_function": "MultiRMSE"}),
        ("Classifier", np.where(Y > 0, "up", "down"), {}),
        ("Classifier", Y > 0, {"loss_function": "MultiClass"}),
        ("Classifier", THREE, {}),
    ],
)
def test_numeric_trees_give_their_own_predictions_on_the_tree_engine(
    kind, target, params, tmp_path
):
    model = fit(kind, GAPPY, target, **params)
    predict = model.predict_proba if kind == "Classifier" else model.predict
    expected = by_definition(predict, GAPPY, GRID)
    expected = expected[1:] if kind == "Classifier" and len(expected) == 2 else expected
    for form in forms(model, tmp_path):
        got, result = curves(form, GAPPY, GRID)
        assert result.engine == "trees"
        np.testing.assert_allclose(got, expected, atol=1e-7)


def test_raw_is_the_formula_value(tmp_path):
    model = fit("Regressor", X, np.exp(Y).round(), loss_function="Poisson")
    expected = by_definition(lambda rows: np.log(model.predict(rows)), X, GRID)
    for form in forms(model, tmp_path):
        np.testing.assert_allclose(curves(form, X, GRID, response="raw")[0], expected, atol=1e-7)
        assert Model(form).info.default_metrics[0] == "neg_mean_poisson_deviance"


def test_labels_follow_the_recorded_threshold(tmp_path):
    model = fit("Classifier", X, Y > 0)
    model.set_probability_threshold(0.6)
    assert (model.predict(X) != (model.predict_proba(X)[:, 1] > 0.5)).any()
    for form in forms(model, tmp_path):
        np.testing.assert_array_equal(answers(form, X, "label"), model.predict(X))


def test_one_against_all_is_scaled_to_add_up():
    model = fit("Classifier", X, THREE, loss_function="MultiClassOneVsAll")

    def scaled(rows):
        each = model.predict_proba(rows)
        return each / each.sum(axis=1, keepdims=True)

    np.testing.assert_allclose(curves(model, X, GRID)[0], by_definition(scaled, X, GRID), atol=1e-7)


@pytest.mark.parametrize(
    "levels",
    [["north", "None", "NA"], ["007", "7", "08"], [1, 2, 30], [True, False], ["True", "False"]],
    ids=str,
)
def test_categories_from_a_file_reach_the_model_as_in_training(levels, tmp_path):
    codes = RANDOM.integers(len(levels), size=len(X))
    rows = X.assign(zone=np.array(levels)[codes])
    model = fit("Regressor", rows, Y + 3 * codes, cat_features=["zone"])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for form in forms(model, tmp_path):
        for table in (rows, read_table(tmp_path / "rows.csv")):
            np.testing.assert_allclose(answers(form, table), model.predict(rows), atol=1e-7)
        (effect,) = core.partial_dependence(form, rows, features=["zone"]).effects
        assert sorted(effect.values) == pytest.approx(
            sorted(by_definition(model.predict, rows, {"zone": levels})[0])
        )


def test_a_gap_in_a_category_is_refused_by_name():
    rows = X.assign(zone=RANDOM.choice(["n", "s"], len(X)))
    model = fit("Regressor", rows, Y, cat_features=["zone"])
    with pytest.raises(core.InputError, match="'zone' has gaps"):
        core.partial_dependence(model, rows.assign(zone=rows.zone.mask(X.a > 1)), features=["a"])


def test_it_may_end_a_pipeline():
    rows = X.assign(zone=RANDOM.choice(["n", "s"], len(X)))
    encoder = make_column_transformer((OneHotEncoder(), ["zone"]), remainder="passthrough")
    model = make_pipeline(encoder, clone(fit("Regressor", X, Y))).fit(rows, Y + (rows.zone == "n"))
    got, result = curves(model, rows, GRID)
    assert result.engine == "trees"
    np.testing.assert_allclose(got, by_definition(model.predict, rows, GRID), atol=1e-7)


def test_a_refit_keeps_the_categories_that_fit_was_told():
    rows = X.assign(zone=RANDOM.choice(["n", "s", "w"], len(X)))
    target = Y + 2 * (rows.zone == "n")

    def score(columns):
        scores = []
        for train, test in KFold(2, shuffle=True, random_state=0).split(rows):
            told = {"cat_features": ["zone"] if "zone" in columns else None}
            refit = fit("Regressor", rows[columns].iloc[train], target.iloc[train], **told)
            scores.append(r2_score(target.iloc[test], refit.predict(rows[columns].iloc[test])))
        return np.mean(scores)

    model = fit("Regressor", X, Y).fit(rows, target, cat_features=["zone"])
    result = core.drop_importance(model, rows, target, features=["a", "zone"], cv=2)
    got = means_of(result)
    for name in ("a", "zone"):
        assert got[name] == pytest.approx(score(list(rows)) - score(list(rows.drop(columns=name))))


def test_several_labels_and_damaged_files_are_refused(tmp_path):
    labels = pd.DataFrame({"p": Y > 0, "q": X.c > 0}).astype(int)
    with pytest.raises(core.InputError, match="several targets"):
        Model(fit("Classifier", X, labels, loss_function="MultiLogloss"))
    fit("Regressor", X, Y).save_model(str(tmp_path / "whole"))
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:500])
    with pytest.raises(core.InputError, match="damaged or cut short"):
        load_model(tmp_path / "cut")


@pytest.mark.parametrize("loss", ["RMSE", "Poisson", "Tweedie:variance_power=1.5"])
def test_a_sum_of_regressors_predicts_as_catboost_does(loss, tmp_path):
    parts = [fit("Regressor", X, np.exp(Y), loss_function=loss, random_seed=s) for s in (0, 1)]
    model = catboost.sum_models(parts, [0.5, 0.5])
    for form in [*forms(model, tmp_path), catboost.to_regressor(model)]:
        np.testing.assert_allclose(answers(form, X), model.predict(X))
        assert "refit" not in Model(form).info.abilities
    result = core.ale(model, X, features=["a"])
    assert result.engine == "trees"
    assert ("predicts_logarithm" in [w.code for w in result.warnings]) == (loss != "RMSE")


def test_a_sum_of_classifiers(tmp_path):
    model = catboost.sum_models([fit("Classifier", X, THREE, random_seed=s) for s in (0, 1)])
    for form in forms(model, tmp_path):
        expected = model.predict(X, prediction_type="Probability")
        np.testing.assert_allclose(answers(form, X, "probability"), expected)


@pytest.mark.parametrize(
    ("kind", "target", "params", "metric"),
    [
        ("Classifier", THREE, {}, "accuracy"),
        ("Regressor", np.c_[Y, X.c], {"loss_function": "MultiRMSE"}, "r2"),
    ],
)
def test_refits_of_several_outputs(kind, target, params, metric):
    model = fit(kind, X, target, **params)
    folds = list(KFold(2).split(X))
    again = [(fit(kind, X.iloc[train], target[train], **params), test) for train, test in folds]
    score = accuracy_score if kind == "Classifier" else r2_score
    expected = np.mean([score(target[test], one.predict(X.iloc[test])) for one, test in again])
    options = {"cv": 2, "cv_group": "half", "metrics": [metric], "features": ["a"]}
    rows = X.assign(half=X.index >= len(X) / 2)
    result = core.drop_importance(model, rows, target, **options)
    assert result.baseline[metric] == pytest.approx(expected)
    assert "refit_differs" not in [warning.code for warning in result.warnings]
    model.fit(X, target, sample_weight=RANDOM.uniform(0.5, 2, len(X)))
    result = core.drop_importance(model, rows, target, **options)
    assert "refit_differs" in [warning.code for warning in result.warnings]


def test_refits_keep_the_threshold():
    target = (Y > 0.8).to_numpy()
    model = fit("Classifier", X, target, learning_rate=0.1)
    model.set_probability_threshold(0.3)
    hits = []
    for train, test in StratifiedKFold(2).split(X, target):
        again = fit("Classifier", X.iloc[train], target[train], learning_rate=0.1)
        hits.append(np.mean((again.predict_proba(X.iloc[test])[:, 1] > 0.3) == target[test]))
    options = {"cv": 2, "shuffle": False, "metrics": ["accuracy"], "features": ["a"]}
    result = core.drop_importance(model, X, target, **options)
    assert result.baseline["accuracy"] == pytest.approx(np.mean(hits))


@pytest.mark.parametrize("form", ["array", "frame", "categories"])
def test_unused_features_that_were_dropped(form, tmp_path):
    rows = pd.DataFrame({"idle": 1.0, "a": X.a, "still": 2.0, "b": X.b, "last": 3.0})
    params = {}
    if form == "categories":
        rows, params = rows.assign(b=THREE), {"cat_features": ["b"]}
    table = rows.to_numpy() if form == "array" else rows
    model = fit("Regressor", table, Y, monotone_constraints=[0, 1, 0, 0, 0], **params)
    expected, shares = model.predict(table), model.get_feature_importance() / 100
    model.drop_unused_features()
    np.testing.assert_allclose(answers(model, table), expected)
    # A file does not count the unused columns at the end.
    options = ModelOptions(features=list(rows)[:4] if form == "array" else None)
    for saved in forms(model, tmp_path)[1:]:
        np.testing.assert_allclose(answers(saved, rows, options=options), expected)
    names = ["x1", "x3"] if form == "array" else ["a", "b"]
    found = core.tree_importance(model).to_frame().set_index("feature")["mean"]
    assert list(found[names]) == pytest.approx(shares[[1, 3]])
    engine = core.ale(model, table, features=names[:1]).engine
    assert engine == ("batched" if params else "trees")
    result = core.drop_importance(model, table, Y, cv=2, features=names)
    assert result.baseline["r2"] > 0.3
