from importlib.metadata import version

import numpy as np
import pytest
from mlxtend.feature_selection import SequentialFeatureSelector as FloatingSelector
from packaging.version import Version
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier

from interpret_core import feature_selection
from support.public_data import public_table
from support.samples import encoded, uniform

FOLDS = KFold(3, shuffle=True, random_state=0)


def tangled(seed):
    """Correlated columns, among which the best single ones are not in the best sets."""
    random = np.random.default_rng(seed)
    X = uniform(80, "abcdefgh", seed)
    X[:] = X.to_numpy() @ random.normal(size=(8, 8))
    return X, X @ random.normal(size=8) + random.normal(size=80)


@pytest.mark.parametrize("engine", ["batched", "auto"])
@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("classify", [False, True])
def test_picks_what_scikit_learn_picks(classify, direction, engine):
    X, y = tangled(0)
    model, y = (KNeighborsClassifier(), y > y.median()) if classify else (Ridge(), y)
    folds, metric = (
        (StratifiedKFold(3, shuffle=True, random_state=0), "accuracy")
        if classify
        else (FOLDS, "r2")
    )
    peer = SequentialFeatureSelector(
        model, n_features_to_select=3, direction=direction, cv=folds
    ).fit(X, y)
    result = feature_selection(
        model.fit(X, y),
        X,
        y,
        n_features=3,
        direction=direction,
        cv=3,
        metrics=[metric],
        engine=engine,
        nested=False,
    )
    assert result.selected == list(peer.get_feature_names_out())
    assert [len(step.features) for step in result.path] == (
        [1, 2, 3] if direction == "forward" else [8, 7, 6, 5, 4, 3]
    )
    scores = cross_val_score(model, X[result.selected], y, cv=folds)
    assert (result.path[-1].score, result.path[-1].std) == pytest.approx(
        (scores.mean(), scores.std())
    )


@pytest.mark.skipif(
    Version(version("scikit-learn")) >= Version("1.10") and version("mlxtend") == "0.25.0",
    reason="this mlxtend passes scikit-learn an argument that it has dropped",
)
@pytest.mark.parametrize("keep", [(), ("c",)])
@pytest.mark.parametrize(("direction", "size"), [("forward", 6), ("backward", 2)])
def test_floating_picks_what_mlxtend_picks(direction, size, keep):
    n_changed = 0
    for seed in range(6):
        X, y = tangled(seed)
        model = LinearRegression().fit(X, y)
        peer = FloatingSelector(
            model,
            size,
            forward=direction == "forward",
            floating=True,
            scoring="r2",
            cv=FOLDS,
            fixed_features=keep or None,
        ).fit(X, y)
        options = {"n_features": size, "direction": direction, "cv": 3, "keep": keep}
        options["nested"] = False
        result = feature_selection(model, X, y, floating=True, **options)
        assert result.selected == list(peer.k_feature_names_)
        found = {len(step.features): tuple(step.features) for step in result.path}
        assert found == {k: subset["feature_names"] for k, subset in peer.subsets_.items()}
        n_changed += result.path != feature_selection(model, X, y, **options).path
    assert n_changed, "no step was ever undone, so nothing above tested floating"


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_automatic_size_is_the_smallest_within_one_standard_error(direction):
    X = uniform(300, "abcdef")
    y = 2 * X.b + X.e + np.random.default_rng(1).normal(0, 0.2, 300)
    result = feature_selection(Ridge().fit(X, y), X, y, direction=direction)
    assert result.selected == ["b", "e"]
    assert len(result.path) == 6
    assert result.holdout_score is None


def test_the_automatic_size_may_be_all():
    X = uniform(100)
    assert feature_selection(Ridge().fit(X, X.sum(axis=1)), X, X.sum(axis=1)).selected == list(X)


@pytest.mark.parametrize(("direction", "expected"), [("forward", "a"), ("backward", "c")])
def test_ties_go_to_the_first_column(direction, expected):
    X = uniform(60).assign(b=lambda X: X.a, c=lambda X: X.a)
    result = feature_selection(Ridge().fit(X, X.a), X, X.a, direction=direction, n_features=1)
    assert result.selected == [expected]


def test_grouped_folds_and_candidates():
    X, y = tangled(1)
    site, candidates = np.arange(80) % 9, list("bdfh")
    peer = SequentialFeatureSelector(
        Ridge(), n_features_to_select=2, cv=list(GroupKFold(3).split(X, y, site))
    )
    result = feature_selection(
        Ridge().fit(X, y),
        X.assign(site=site),
        y,
        features=candidates,
        n_features=2,
        cv=3,
        cv_group="site",
        shuffle=False,
    )
    assert result.selected == list(peer.fit(X[candidates], y).get_feature_names_out())


def test_held_out_rows_take_no_part_in_the_search():
    X, y = tangled(2)
    train, test = map(np.sort, next(ShuffleSplit(1, test_size=0.25, random_state=0).split(X)))
    model = Ridge().fit(X, y)
    result = feature_selection(model, X, y, n_features=2, holdout=0.25)
    inner = feature_selection(model, X.iloc[train], y.iloc[train], n_features=2)
    assert [step.score for step in result.path] == pytest.approx(
        [step.score for step in inner.path]
    )
    X = X[result.selected]
    assert result.holdout_score == pytest.approx(
        Ridge().fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test])
    )


def test_a_pipeline_that_names_its_columns():
    X = public_table("german_credit.csv")
    y = X.pop("credit_risk")
    model = encoded(X, LogisticRegression()).fit(X, y)
    options = {"cv": 3, "shuffle": False, "metrics": ["roc_auc"], "nested": False}
    result = feature_selection(model, X, y, n_features=2, **options)

    def score(names):
        return cross_val_score(
            encoded(X[names], LogisticRegression()), X[names], y, cv=3, scoring="roc_auc"
        ).mean()

    second = max(
        X.columns.drop("checking_status"), key=lambda name: score(["checking_status", name])
    )
    assert result.selected == ["checking_status", second]
    assert result.path[-1].score == pytest.approx(score(result.selected))


def test_the_tables_show_every_selected_feature_and_both_scores():
    X = uniform(120, "abcdefghij")
    y = X.to_numpy()[:, :9] @ np.arange(1, 10) + uniform(120, "e", seed=1).e
    model, metric = LinearRegression().fit(X, y), "neg_mean_squared_error"
    result = feature_selection(model, X, y, n_features=9, holdout=0.25, metrics=[metric])
    choice, chosen, _ = (section.table for section in result.sections())
    assert sorted(row[0] for row in chosen.rows) == list("abcdefghi")
    assert choice.header[2:] == [
        "Nested mean squared error",
        "Cross-validated mean squared error",
        "On held-out rows",
    ]
    assert [row[:2] for row in choice.rows] == [["Selected", "9"], ["All features", "10"]]
    shown = [float(cell) for row in choice.rows for cell in row[2:]]
    scores = [result.nested_score, result.path[-1].score, result.holdout_score]
    scores += [result.all_features.score, result.all_features.score, result.holdout_score_of_all]
    assert shown == pytest.approx(-np.array(scores), rel=1e-3)


@pytest.mark.parametrize(("features", "is_warned"), [("ab", False), ("abc", True)])
def test_only_candidates_are_said_to_stand_in_for_each_other(features, is_warned):
    X = uniform(80).assign(c=lambda X: X.a + X.c / 100)
    y = X.a + X.b
    result = feature_selection(Ridge().fit(X, y), X, y, features=list(features))
    assert ("associated_features" in {one.code for one in result.warnings}) == is_warned
