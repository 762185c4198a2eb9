"""Exact values where the drawn models do not reach, and what users of shap have reported."""

import lightgbm as lgb
import numpy as np
import pytest
import shap
import xgboost as xgb
from sklearn import ensemble
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import interpret_core as core
from interpret_core.engines.shapley import pairs, trees
from support.samples import as_task, customers, encoded, formula, normal, warned
from tests.interpret_core.methods.shapley.definition import assert_adds_up, by_definition, stacked

X, Y, WEIGHTS = customers()
# Numbers that float32 holds exactly, as shap rounds to it.
WIDE = (normal(400, "abcdefgh") * 64).round() / 64
SIGNAL = WIDE.a * WIDE.b + np.sin(WIDE.c + WIDE.d) + WIDE.e * (WIDE.f > WIDE.g)


@pytest.mark.parametrize(("kept", "most_passing"), [(2**23, 0), (0, 16), (0, 0), (600, 5)])
def test_kept_tables_passing_tables_and_pairs_agree(monkeypatch, kept, most_passing):
    monkeypatch.setattr(trees, "KEPT_ENTRIES", kept)
    monkeypatch.setattr(trees.Costs, "most_passing_slots", lambda *sizes: most_passing)
    monkeypatch.setattr(pairs, "_BACKGROUND_TILE", 8)
    table = WIDE.mask(normal(400, "abcdefgh", 1) > 1.3)
    model = ensemble.ExtraTreesClassifier(3, random_state=0)
    model.fit(table, as_task(SIGNAL, "multiclass"))
    rows, background, weights = table[:3], table[100:121], WEIGHTS[:21]
    result = core.shapley(
        model, rows, reference=background, reference_weight=weights, outputs=["mid", "high"]
    )
    expected = by_definition(model.predict_proba, rows, background, weights)[1][..., [2, 0]]
    assert result.engine == "trees"
    np.testing.assert_allclose(stacked(result), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("n_columns", "engine"), [(14, "trees"), (40, "trees"), (70, "sampled")])
def test_a_path_through_many_features(n_columns, engine):
    """The tree is an AND of all its columns, which share its value equally."""
    table = np.vstack([np.ones(n_columns), 1 - np.eye(n_columns)])
    model = DecisionTreeRegressor().fit(table, table.all(axis=1))
    result = core.shapley(model, table[:1], reference=np.zeros((1, n_columns)))
    assert result.engine == engine
    assert_adds_up(result, [1])
    if result.exact:
        np.testing.assert_allclose(stacked(result), 1 / n_columns, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        encoded(X, MLPClassifier((8, 4), max_iter=30, random_state=0)),
        encoded(X, KNeighborsRegressor(weights="distance")),
        encoded(X, make_pipeline(PCA(3), LinearRegression())),
    ],
    ids=["network", "pipeline", "mixing step"],
)
def test_enumeration_behind_steps(model):
    is_classifier = hasattr(model, "predict_proba")
    model.fit(X[100:], (as_task(Y, "multiclass") if is_classifier else Y)[100:])
    result = core.shapley(model, X[:4], reference=X[10:40])
    expected = by_definition(
        model.predict_proba if is_classifier else model.predict, X[:4], X[10:40]
    )
    assert (result.engine, result.exact) == ("enumerated", True)
    np.testing.assert_allclose(stacked(result), expected[1], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (ensemble.GradientBoostingRegressor(n_estimators=10), "regression"),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), "binary"),
        (ensemble.RandomForestClassifier(5, random_state=0), "multiclass"),
        (lgb.LGBMClassifier(n_estimators=4, verbose=-1), "multiclass"),
        (xgb.XGBRegressor(n_estimators=5, enable_categorical=False), "regression"),
        (LogisticRegression(), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_values_are_those_of_shap(model, task):
    y = SIGNAL if task == "regression" else as_task(SIGNAL, task).factorize(sort=True)[0]
    model.fit(WIDE, y)
    # Off the thresholds, at which shap's rounding would decide.
    rows, background = WIDE[:30] + 2**-10, WIDE[-60:] + 2**-10
    kind = shap.LinearExplainer if hasattr(model, "coef_") else shap.TreeExplainer
    theirs, ours = kind(model, background)(rows), core.shapley(model, rows, reference=background)
    np.testing.assert_allclose(ours.to_shap().values, theirs.values, atol=1e-5, strict=True)
    np.testing.assert_allclose(ours.to_shap().base_values, theirs.base_values, atol=1e-5)


def test_enumerated_values_are_those_of_shap():
    model = KNeighborsRegressor().fit(WIDE.to_numpy()[:, :5], SIGNAL)
    rows, background = WIDE.to_numpy()[:3, :5], WIDE.to_numpy()[-20:, :5]
    theirs = shap.KernelExplainer(model.predict, background).shap_values(
        rows, l1_reg=0, silent=True
    )
    ours = core.shapley(model, rows, reference=background).attributions[0].values
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.ExtraTreesRegressor(5, random_state=0),
        ensemble.HistGradientBoostingRegressor(max_iter=20),
        lgb.LGBMRegressor(n_estimators=20, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sums_hold_where_float32_cannot_tell_the_rows_apart(model):
    table = WIDE.assign(a=1.7e9 + WIDE.a * 100, b=WIDE.b * 1e-30)
    result = core.shapley(model.fit(table, SIGNAL), table)
    assert result.engine == "trees"
    assert_adds_up(result, model.predict(table))
    assert result.attributions[0].base == pytest.approx(model.predict(table).mean())


def test_a_one_hot_column_is_one_player_and_not_the_sum_of_its_dummies():
    model = encoded(X, ensemble.GradientBoostingRegressor(n_estimators=30, max_depth=5)).fit(X, Y)
    result = core.shapley(model, X[:8], reference=X[:40])
    expected = by_definition(model.predict, X[:8], X[:40])[1]
    assert (result.engine, result.features) == ("trees", list(X))
    np.testing.assert_allclose(stacked(result), expected, atol=1e-9)
    table = model[0].transform(X[:40])
    dummies = stacked(core.shapley(model[-1], table[:8], reference=table))[:, 3:].sum(axis=1)
    assert np.abs(dummies - expected[:, 2]).max() > 1e-4


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingRegressor(max_iter=10),
        lgb.LGBMRegressor(n_estimators=10, min_data_per_group=2, cat_smooth=1, verbose=-1),
        xgb.XGBRegressor(n_estimators=10, enable_categorical=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_splits_on_many_categories(model):
    codes = np.arange(400) * 7 % 20
    table = (
        WIDE[["a", "b"]].assign(shop=[f"s{code}" for code in codes]).astype({"shop": "category"})
    )
    table.loc[::9, "shop"] = np.nan
    model.fit(table, (codes % 3 - 1) * (1 + WIDE.a))
    result = core.shapley(model, table[:10], reference=table[:50])
    expected = by_definition(model.predict, table[:10], table[:50])[1]
    assert result.engine == "trees"
    assert np.abs(expected[:, 2]).mean() > 0.1
    np.testing.assert_allclose(stacked(result), expected, atol=1e-5)


def test_a_background_is_whole_unless_the_result_says_otherwise():
    table = normal(5000)
    model = ensemble.GradientBoostingRegressor(n_estimators=3).fit(table, table.a * table.b)
    whole = core.shapley(model, table[:2], reference=table)
    assert (whole.background_rows, whole.warnings) == (5000, [])
    expected = by_definition(model.predict, table[:2], table)[1]
    np.testing.assert_allclose(stacked(whole), expected, atol=1e-9)
    cut = core.shapley(model, table[:2], reference=table, background_rows=50)
    assert cut.background_rows == 50
    assert "a random 50 of 5,000 rows" in warned(cut)["background_sampled"].message


@pytest.mark.parametrize("engine", ["auto", "batched"])
@pytest.mark.parametrize("model", [ensemble.RandomForestRegressor(5), LinearRegression()])
def test_what_is_unused_or_the_same_in_every_row_gets_exactly_zero(model, engine):
    model = encoded(X.drop(columns="noise"), model).fit(X, Y)
    result = core.shapley(model, X[:50].assign(age=33), engine=engine)
    assert [one.mean > 0 for one in result.importances] == [False, True, True, False]


@pytest.mark.parametrize("positive", ["stays", "leaves"])
def test_a_probability_is_enumerated_and_not_rescaled_from_log_odds(positive):
    model = encoded(X, LogisticRegression()).fit(X, as_task(Y, "binary"))
    second = positive == "stays"
    raw = core.shapley(model, X[:20], positive_class=positive)
    assert (raw.scale, raw.engine, raw.attributions[0].output) == ("raw", "linear", positive)
    assert_adds_up(raw, model.decision_function(X[:20]) * (1 if second else -1))
    result = core.shapley(model, X[:20], positive_class=positive, response="probability")
    expected = by_definition(model.predict_proba, X[:20], X[:20])[1][..., [int(second)]]
    np.testing.assert_allclose(stacked(result), expected, atol=1e-12)


def test_importances_are_weighted_means_over_all_rows():
    result = core.shapley(formula(lambda t: 3 * t.age, X), X, sample_weight=WEIGHTS, rows=5)
    sizes = 3 * np.abs(X.age - np.average(X.age, weights=WEIGHTS))
    age = result.importances[0]
    assert (age.metric, len(result.data), result.n_rows) == ("mean_abs_shapley", 5, 300)
    assert age.mean == pytest.approx(np.average(sizes, weights=WEIGHTS))
    error = np.linalg.norm(WEIGHTS * (sizes - age.mean)) / WEIGHTS.sum()
    assert age.ci[1] - age.mean == pytest.approx(1.97 * error, rel=0.01)
