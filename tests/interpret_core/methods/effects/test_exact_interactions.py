"""Interactions and shares of variance against their definitions, with the model's own predict."""

from itertools import combinations

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn import ensemble
from sklearn.linear_model import Ridge

from interpret_core import interaction_strength, report
from interpret_core.engines.trees import interactions
from support.samples import encoded, formula, normal, uniform

MODELS = {
    "pipeline": lambda X: encoded(
        X, ensemble.GradientBoostingRegressor(n_estimators=8, max_depth=4)
    ),
    "forest": lambda X: encoded(X, ensemble.RandomForestClassifier(3)),
    "histogram": lambda X: ensemble.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=3),
    "lightgbm": lambda X: lgb.LGBMRegressor(
        n_estimators=6, min_child_samples=2, min_data_per_group=2, cat_smooth=1, verbose=-1
    ),
    "xgboost": lambda X: xgb.XGBRegressor(n_estimators=4, enable_categorical=True),
    "ridge": lambda X: encoded(X, Ridge()),
}


def draw(random, n_rows):
    X = pd.DataFrame({"a": random.normal(size=n_rows), "b": random.integers(0, 5, n_rows) * 1.0})
    X["c"] = X.a + random.normal(size=n_rows)
    X["d"] = pd.Categorical(random.choice(list("pqrstu"), n_rows), list("pqrstu"))
    y = X.a * X.b + 3 * X.c * X.d.isin(["q", "t"]) + X.a * (X.b > 2) * (X.c > 0)
    gaps = random.random(X.shape) < [0.15, 0, 0.05, 0.1]
    return X.mask(gaps), y + 4 * gaps[:, 0] * X.b


def by_definition(predict, X, weights):
    """Gives each subject's H² and strength, and the shares, with one column for each output."""
    n, shares = len(X), weights / weights.sum()

    def dependence(names):
        own, background = np.arange(n).repeat(n), np.tile(np.arange(n), n)
        rows = pd.DataFrame({c: X[c].array.take(own if c in names else background) for c in X})
        values = shares @ predict(rows).reshape(n, n, -1)
        return values - shares @ values

    def measure(whole, parts):
        excess = shares @ (whole - parts) ** 2
        return excess / np.maximum(shares @ whole**2, 1e-20), np.sqrt(excess)

    whole, single = dependence(set(X)), {name: dependence({name}) for name in X}
    joint = {pair: dependence(pair) for pair in combinations(X, 2)}
    found = {(c,): measure(whole, single[c] + dependence(set(X) - {c})) for c in X}
    found |= {(a, b): measure(own, single[a] + single[b]) for (a, b), own in joint.items()}
    cumulative = [1 - measure(whole, own)[0] for own in np.cumsum([*single.values()], axis=0)]
    pure = sum(own - single[a] - single[b] for (a, b), own in joint.items())
    pairs = 1 - measure(whole, sum(single.values()) + pure)[0] - cumulative[-1]
    return found, np.array(cumulative), pairs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_interactions_and_shares_equal_their_definition(name, seed):
    random = np.random.default_rng([seed, len(name)])
    (train, y), (X, _) = draw(random, 250), draw(random, int(random.integers(40, 80)))
    weights = random.uniform(0, 2, len(X)) * (random.random(len(X)) > 0.1) if seed else None
    model = MODELS[name](train)
    model.set_params(**{key: seed for key in model.get_params() if key.endswith("random_state")})
    n_classes = 2 + seed % 2 if name in ("forest", "histogram") else 0
    model.fit(train, pd.qcut(y, n_classes, labels=False) if n_classes else y)
    ask = {"forest": "predict_proba", "histogram": "decision_function"}.get(name, "predict")
    want, cumulative, pairs = by_definition(
        getattr(model, ask), X, np.ones(len(X)) if weights is None else weights
    )
    close = {"abs": 1e-4 if name == "xgboost" else 1e-9}
    for engine in ("auto", "batched")[: 1 + (seed == 1)]:
        result = interaction_strength(model, X, None, weights, top=6, engine=engine)
        assert result.engine == {"auto": "linear" if name == "ridge" else "trees"}.get(
            engine, engine
        )
        n_outputs = len(result.variance_shares)
        assert len(result.interactions) == (4 if name == "ridge" else 10) * n_outputs
        for one in result.interactions:
            at = one.output if n_outputs > 1 else -1
            h2, strength = want[tuple(one.features)]
            assert (one.h2, one.strength) == pytest.approx((h2[at], strength[at]), **close)
        for one in result.variance_shares:
            at = one.output if n_outputs > 1 else -1
            assert (one.main, one.pairs) == pytest.approx((cumulative[-1, at], pairs[at]), **close)
            assert one.cumulative == pytest.approx(cumulative[:, at], **close)


@pytest.fixture(scope="module")
def boosted():
    X = uniform(3000, "abcdefghi")
    y = 8 * X.b * X.g + 4 * X.b * X.h + 6 * X.c * X.e + X.a
    return ensemble.HistGradientBoostingRegressor(max_iter=30).fit(X, y), X


def test_trees_get_every_pair_on_all_rows(boosted, monkeypatch):
    result = interaction_strength(*boosted, top=100)
    assert (result.n_rows, result.params.max_rows, result.n_pairs) == (3000, None, 36)
    assert [one.features for one in result.interactions[9:11]] == [["b", "g"], ["c", "e"]]
    assert len(result.interactions) == 9 + 36
    monkeypatch.setattr(interactions, "_MOST_TILE_WORDS", 8)
    tiled = interaction_strength(*boosted, top=100)
    pd.testing.assert_frame_equal(tiled.to_frame(), result.to_frame())


def test_trees_that_are_too_large_are_sampled(boosted, monkeypatch):
    exact = interaction_strength(*boosted, max_rows=500, top=2)
    monkeypatch.setattr(interactions, "MOST_TERMS", 10)
    result = interaction_strength(*boosted, top=2)
    assert (result.n_rows, result.params.max_rows, result.n_pairs) == (500, 500, 15)
    pd.testing.assert_frame_equal(result.to_frame(), exact.to_frame())
    assert "15 pairs of the features that interact most" in next(result.sections()).note


@pytest.mark.parametrize("engine", ["auto", "batched"])
def test_one_feature_gets_its_partners(boosted, engine):
    result = interaction_strength(*boosted, features=["h"], top=1, max_rows=60, engine=engine)
    assert [one.features for one in result.interactions] == [["h"], ["h", "b"]]
    whole = interaction_strength(*boosted, max_rows=60).variance_shares[0]
    assert result.variance_shares[0].main == pytest.approx(whole.main)


def test_a_linear_model_is_said_to_have_none():
    X = uniform(900)
    result = interaction_strength(Ridge().fit(X, X.a * X.b), X)
    assert [(one.features, one.h2) for one in result.interactions] == [([c], 0) for c in "abc"]
    assert [(one.main, one.pairs) for one in result.variance_shares] == [(1, 0)]
    assert result.n_rows == 900
    assert "There is no interaction." in result.to_html()


def test_trees_without_a_split_have_none():
    X = uniform(30)
    result = interaction_strength(ensemble.RandomForestRegressor(2).fit(X, np.ones(30)), X)
    assert (result.engine, [one.h2 for one in result.interactions]) == ("trees", [0, 0, 0])


def test_the_verdict_says_how_much_the_curves_show():
    X = normal(300)
    model = formula(lambda X: 2 * X.a + X.b + X.a * X.b + X.c / 2, X)
    result = report(model, X, model.predict(X), top=2)
    shares = result.interaction_strength.variance_shares[0]
    said = dict(result.opening().verdict)["Which way"]
    assert shares.main == pytest.approx(5 / 6.25, abs=0.08)
    assert f"the 2 leading features show {shares.main:.1%} of the model".replace(".0%", "%") in said
    assert f"pairs add {shares.pairs:.1%}".replace(".0%", "%") in said
