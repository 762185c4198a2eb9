"""Elimination, and the searches inside the folds."""

import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectFromModel, SequentialFeatureSelector, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from interpret_core import InputError, feature_selection, report
from interpret_core.data.source import Source
from interpret_core.methods.selection import ranking
from interpret_core.methods.selection.params import SelectionParams
from interpret_core.methods.selection.plan import FeatureSelection
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.selection_truth import errors

FOLDS = KFold(3, shuffle=True, random_state=0)


def wide(n_rows=300, n_columns=24, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")
    return X, 3 * X.x2 + 2 * X.x5 - 2 * X.x7 + random.normal(size=n_rows)


def codes(result):
    return {one.code for one in result.warnings}


@pytest.mark.parametrize("search", ["greedy", "elimination"])
@pytest.mark.parametrize("slopes", [[], [1.5, 1]], ids=["noise", "signal"])
def test_the_nested_score_is_unbiased_where_the_greedy_path_is_not(slopes, search):
    n_columns, size = (60, 8) if search == "greedy" else (24, 12)
    asked = {"search": search, "n_features": size}
    runs = pd.DataFrame([errors(seed, slopes, 200, n_columns, **asked) for seed in range(8)])
    bias, error = runs.mean(), runs.standard_error.mean()
    assert abs(bias.nested) < error
    if search == "greedy":
        assert bias.path > error


def test_a_nested_greedy_search_is_scikit_learns_selector_inside_cross_validation():
    X, y = wide(60, 8)
    selector = SequentialFeatureSelector(Ridge(), n_features_to_select=4, cv=FOLDS)
    peer = cross_validate(make_pipeline(selector, Ridge()), X, y, cv=FOLDS, return_estimator=True)
    result = feature_selection(Ridge().fit(X, y), X, y, n_features=4, cv=3)
    assert result.nested_score == pytest.approx(peer["test_score"].mean())
    shares = np.mean([fitted[0].get_support() for fitted in peer["estimator"]], axis=0)
    assert result.stability == pytest.approx(dict(zip(X, shares, strict=True)))
    assert shares[shares < 1].max() > 0, "every fold chose alike, so this tested little"


def test_elimination_follows_its_definition():
    X, y = wide()

    def eliminate(rows):
        names = list(X)
        for size in (18, 14, 12, 11, 10):
            own = X.iloc[rows][names]
            strengths = (Ridge().fit(own, y[rows]).coef_ * (own - own.mean())).abs().mean()
            names = [name for name in names if name in strengths.nlargest(size).index]
        return names

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "_BACKGROUND_ROWS", len(X))
        model = Ridge().fit(X, y)
        result = feature_selection(model, X, y, search="elimination", n_features=10, cv=3)
    assert [step.size for step in result.path] == [24, 18, 14, 12, 11, 10]
    assert result.selected == eliminate(np.arange(len(X)))
    folds = [(train, test, eliminate(train)) for train, test in FOLDS.split(X)]
    scores = [cross_val_score(Ridge(), X[own], y, cv=[split])[0] for *split, own in folds]
    assert result.nested_score == result.path[-1].score == pytest.approx(np.mean(scores))
    assert result.stability == {n: np.mean([n in own for *_, own in folds]) for n in X}
    assert result.all_features.score == pytest.approx(cross_val_score(model, X, y, cv=FOLDS).mean())


@pytest.mark.parametrize(
    ("n_columns", "model", "params", "expected"),
    [
        (20, KNeighborsRegressor(), {}, "greedy"),
        (21, KNeighborsRegressor(), {}, "elimination"),
        (21, KNeighborsRegressor(), {"direction": "forward"}, "greedy"),
        (21, KNeighborsRegressor(), {"floating": False}, "greedy"),
        (21, KNeighborsRegressor(), {"groups": {"g": ["x0", "x1"]}}, "greedy"),
        (60, Ridge(), {}, "greedy"),
        (60, Ridge(), {"engine": "batched"}, "greedy"),
        (200, Ridge(), {}, "elimination"),
    ],
)
def test_the_search_is_greedy_if_that_is_named_or_cheap(n_columns, model, params, expected):
    X, y = wide(n_columns=n_columns)
    first = started(model.fit(X, y), X, y, **params).units({})[0]
    assert first.startswith("folds" if expected == "greedy" else "rank")


def started(model, X, y, **params):
    sources = {"dataset": Source.of_arrays(X, y, None, None)}
    asked = SelectionParams(**params)
    return FeatureSelection.start({"model": Model(model)}, sources, asked, WorkLimits())


def test_units_may_come_in_any_order_from_any_process_and_their_count_is_known():
    X, y = wide(90, 9)
    params = {"search": "elimination", "cv": 2, "holdout": 0.2}
    plan, helper = (started(Ridge().fit(X, y), X, y, **params) for _ in range(2))
    done, promised = {}, plan.total({})
    while pending := plan.pending(done):
        assert plan.total(done) == promised
        assert plan.alike(pending[-1], done)[1] in range(1, promised - len(done) + 1)
        done[pending[-1]] = json.loads(json.dumps(helper.compute(pending[-1])))
    assert len(done) == promised
    assert helper.combine(done) == feature_selection(Ridge().fit(X, y), X, y, **params)


@pytest.mark.parametrize("kind", ["trees", "classes", "logistic", "neighbours"])
def test_elimination_sees_through_a_pipeline_with_levels_gaps_and_weights(kind, monkeypatch):
    X, y = wide(400, 9)
    X["town"] = np.random.default_rng(1).choice(["a", "b", "c"], len(X))
    y += 5 * (X.town == "b")
    small = {"num_leaves": 6, "n_jobs": 1, "verbose": -1}
    final = {
        "trees": LGBMRegressor(n_estimators=20, learning_rate=0.3, **small),
        "classes": LGBMClassifier(n_estimators=8, learning_rate=0.3, **small),
        "logistic": LogisticRegression(),
        "neighbours": KNeighborsRegressor(),
    }[kind]
    if kind in ("trees", "classes"):
        X.loc[::20, ["x0", "x2"]] = np.nan
    y = {"classes": pd.qcut(y, 3, labels=False), "logistic": y > 1}.get(kind, y)
    weights = None if kind == "neighbours" else 1 + X.index % 3
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    if kind != "neighbours":
        monkeypatch.delattr(ranking, "by_permutation")
    asked = {"search": "elimination", "n_features": 7, "cv": 2, "keep": ["x0", "x1", "x3"]}
    result = feature_selection(make_pipeline(encode, final).fit(X, y), X, y, weights, **asked)
    assert result.selected == ["x0", "x1", "x2", "x3", "x5", "x7", "town"]


@pytest.mark.parametrize(("metric", "size"), [("r2", 4), ("neg_mean_squared_error", 3)])
def test_elimination_weighs_several_targets_as_the_metric_does(metric, size):
    X, y = wide()
    targets = np.column_stack([1000 * y, X.x20])
    model = LinearRegression().fit(X, targets)
    asked = {"search": "elimination", "metrics": metric, "n_features": size, "cv": 2}
    result = feature_selection(model, X, targets, **asked)
    assert result.selected == ["x2", "x5", "x7", "x20"][:size]
    assert ("x20" in next(s.features for s in result.path if s.size == 7)) == (metric == "r2")


@pytest.mark.parametrize(
    ("model", "column"),
    [
        (make_pipeline(SimpleImputer(), LogisticRegression()), [3.0] + [np.nan] * 59),
        (make_pipeline(VarianceThreshold(), LogisticRegression()), 1.0),
        (GaussianNB(), 1.0),
    ],
    ids=["empty in a fold", "fails to fit", "fails to predict"],
)
def test_a_model_that_fails_on_a_column_with_one_value_counts_as_a_constant(model, column):
    X, y = wide(60, 8)
    X, y = X[["x2"]].assign(idle=column), y > y.median()
    model.fit(X, y)
    assert feature_selection(model, X, y, cv=2).selected == ["x2"]
    alone = feature_selection(model, X, y, features="idle", cv=2)
    assert alone.all_features.score == pytest.approx(np.log(0.5))


def test_a_pipeline_whose_own_step_selects_nothing_counts_as_a_constant():
    X, y = wide(60, 8)
    X = X[["x2", "x0"]].assign(x0=X.x0 / 1000)
    model = make_pipeline(SelectFromModel(Lasso(0.1)), Ridge()).fit(X, y)
    assert feature_selection(model, X, y, cv=2).selected == ["x2"]
    alone = feature_selection(model, X, y, features="x0", cv=2, shuffle=False)
    expected = cross_val_score(DummyRegressor(), X, y, cv=2).mean()
    assert alone.all_features.score == pytest.approx(expected)


def test_a_group_counts_as_one_and_stays_whole():
    X, y = wide(n_columns=12)
    groups = {"pair": ["x2", "x9"], "noise": ["x0", "x1"]}
    for search in ("greedy", "elimination"):
        asked = {"search": search, "groups": groups, "keep": ["noise"], "n_features": 4, "cv": 2}
        result = feature_selection(Ridge().fit(X, y), X, y, **asked)
        assert result.selected == ["x0", "x1", "x2", "x5", "x7", "x9"]
        assert all(("x2" in step.features) == ("x9" in step.features) for step in result.path)
        assert result.stability["x9"] == 1


def test_twins_stand_in_for_each_other_and_the_page_says_why_this_size():
    X, y = wide(n_columns=10)
    X["x9"] = X.x2 + np.random.default_rng(1).normal(0, 0.05, len(X))
    model = Ridge().fit(X, y)
    result = feature_selection(model, X, y, search="elimination", cv=3)
    (kept,) = {"x2", "x9"} & set(result.selected)
    assert set(result.selected) == {kept, "x5", "x7"}
    assert result.stand_ins == {kept: ["x9" if kept == "x2" else "x2"]}
    choice, features, _ = result.sections()
    assert f"The nested R² is {result.nested_score:.4f}" in choice.note
    assert "within one standard error" in choice.note
    assert f"With 2 features the score is {result.path[-2].score:.4f}" in choice.note
    assert features.table.header == ["Feature", "Rank", "Stability", "Stand-ins"]
    assert "Stability" in result.to_html()
    # A report keeps twins together for their importance, but not in its selection.
    whole = report(model, X, y, include=["feature_selection"], top=0, pairs=0, n_repeats=1)
    assert len(whole.feature_selection.selected) == 3


def test_a_selection_from_noise_says_so():
    X, _ = wide(80)
    y = np.random.default_rng(5).normal(size=len(X))
    result = feature_selection(LinearRegression().fit(X, y), X, y, n_features=6, cv=4)
    assert {"selection_without_skill", "unstable_selection"} <= codes(result)
    X, y = wide(n_columns=8)
    assert not codes(feature_selection(LinearRegression().fit(X, y), X, y, cv=3))


def test_a_table_too_small_to_nest_is_still_searched():
    X, y = wide(12, 8)
    model, asked = KNeighborsRegressor(5).fit(X, y), {"cv": 2, "n_features": 1}
    result = feature_selection(model, X, y, **asked)
    assert result.path == feature_selection(model, X, y, nested=False, **asked).path
    assert (result.nested_score, result.params.nested) == (None, False)
    assert "not_nested" in codes(result)
    with pytest.raises(InputError, match="n_neighbors"):
        feature_selection(model, X, y, nested=True, **asked)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"groups": {"a": ["x0", "x1"], "b": ["x1", "x2"]}}, "More than one group holds 'x1'"),
        ({"search": "elimination", "floating": True}, "undoes no step"),
        ({"groups": {"a": ["x0", "x1"]}, "n_features": 8}, "A group counts as one"),
    ],
)
def test_refusals(params, message):
    X, y = wide(40, 8)
    with pytest.raises(InputError, match=message):
        feature_selection(Ridge().fit(X, y), X, y, **params)
