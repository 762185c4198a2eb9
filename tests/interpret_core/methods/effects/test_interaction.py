import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from interpret_core import interaction_strength
from support.samples import formula, uniform


def by_features(result):
    return {"".join(one.features): one for one in result.interactions}


def test_equals_the_definition_with_weights_and_ties():
    X = uniform(40).assign(b=lambda X: (3 * X.b).round())
    weights = np.random.default_rng(1).uniform(0.5, 2, 40)
    model = formula(lambda X: np.exp(X.a * X.b / 2) + X.b * X.c + X.a, X)

    def dependence(names):
        rows = X[list(names)].to_dict("records")
        values = np.array(
            [np.average(model.predict(X.assign(**row)), weights=weights) for row in rows]
        )
        return values - np.average(values, weights=weights)

    found = by_features(interaction_strength(model, X, None, weights))
    splits = {
        "a": ("abc", "a", "bc"),
        "b": ("abc", "b", "ac"),
        "ab": ("ab", "a", "b"),
        "bc": ("bc", "b", "c"),
    }
    for name, parts in splits.items():
        whole, first, second = map(dependence, parts)
        excess = np.average((whole - first - second) ** 2, weights=weights)
        assert found[name].strength == pytest.approx(np.sqrt(excess))
        assert found[name].h2 == pytest.approx(excess / np.average(whole**2, weights=weights))


def test_the_strongest_pairs_come_first_and_have_their_closed_form():
    X = uniform(2000, "abcdefgh")
    result = interaction_strength(
        formula(lambda X: 2 * X.b * X.g + X.c * X.e + 5 * X.a, X), X, top=2
    )
    pairs = result.interactions[8:]
    assert result.n_rows == 500
    assert [pair.features for pair in pairs] == [["b", "g"], ["c", "e"]]
    # For a product of two uniforms, the interaction's variance is 1/144 and the whole's is 7/144.
    assert pairs[1].h2 == pytest.approx(1 / 7, rel=0.15)
    assert pairs[0].strength == pytest.approx(2 / 12, rel=0.1)


def test_an_additive_logistic_model_has_no_interaction():
    X = uniform(200)
    result = interaction_strength(LogisticRegression(C=100).fit(X, X.a + X.b > 1), X)
    assert result.scale == "raw"
    assert {one.h2 for one in result.interactions} == {0}
