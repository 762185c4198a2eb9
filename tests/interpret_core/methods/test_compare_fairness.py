"""The change in fairness between two models, against fairlearn and a bootstrap of the rows."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from sklearn.linear_model import LinearRegression, LogisticRegression

from interpret_core import compare
from interpret_core.display.text import told_apart
from support.samples import normal

X, RANDOM = normal(1500, "abc"), np.random.default_rng(5)
AMOUNT = 8 + X.a + X.b + 0.5 * RANDOM.normal(size=len(X))
BAD = (AMOUNT > 8.5).astype(int)
ROWS = X.assign(
    sex=np.where(X.b + 0.2 * X.a + RANDOM.normal(size=len(X)) > 0, "f", "m"),
    age=RANDOM.choice(["young", "old"], len(X)),
)
QUICK = {"features": ["a"], "n_repeats": 1, "grid_size": 2}


def pair(y, kind=LogisticRegression):
    return kind().fit(X[["a", "b"]], y), kind().fit(X[["a", "c"]], y)


MODELS = pair(BAD)
ACCEPTED = [one.predict_proba(X[one.feature_names_in_])[:, 1] < 0.3 for one in MODELS]


def worse(result):
    return [one for one in result.findings if one.code == "fairness_worse"]


@pytest.mark.parametrize("weights", [None, RANDOM.uniform(0.2, 3, len(X))])
def test_each_side_is_fairlearns_and_the_flips_are_counted_by_group(weights):
    rule = {"threshold": 0.3, "favourable": 0, "protected": [["sex", "age"]]}
    result = compare(*MODELS, ROWS, BAD, weights, **rule, **QUICK)
    given = {"sensitive_features": ROWS[["sex", "age"]], "sample_weight": weights}
    peers = (
        fairlearn.demographic_parity_ratio,
        fairlearn.true_positive_rate_difference,
        fairlearn.false_positive_rate_difference,
    )
    for one, peer in zip(result.fairness, peers, strict=True):
        new, old = (peer(1 - BAD, own.astype(int), **given) for own in ACCEPTED)
        assert (one.model, one.against, one.change) == pytest.approx((new, old, new - old))
    new, old = ACCEPTED
    flips = pd.DataFrame({"rows": new != old, "gained": new & ~old, "lost": old & ~new})
    expected = flips.groupby(ROWS.sex + " \xd7 " + ROWS.age).sum().to_dict("index")
    assert {g.level: g.model_dump(include=set(flips)) for g in result.flipped.groups} == expected
    assert [one.features for one in worse(result)] == [["sex", "age"]]
    assert {"fairness", "flipped_groups"} <= set(result.to_frame().part)


@pytest.mark.parametrize("is_regression", [False, True])
def test_the_interval_is_that_of_a_bootstrap_of_the_rows(is_regression):
    models, y, values, rule = MODELS, BAD, ACCEPTED, {"threshold": 0.3, "favourable": 0}
    if is_regression:
        models, y, rule = pair(AMOUNT, LinearRegression), AMOUNT, {}
        values = [one.predict(X[one.feature_names_in_]) for one in models]
    result = compare(*models, ROWS, y, protected="sex", **rule, **QUICK)
    counts = np.random.default_rng(0).poisson(size=(1000, len(X)))
    sides = [counts * (ROWS.sex == sex).to_numpy() for sex in "fm"]
    rates = np.array([[side @ own / side.sum(axis=1) for side in sides] for own in values])
    changes = np.subtract(*(rates.min(axis=1) / rates.max(axis=1)))
    expected = np.quantile(changes, [0.025, 0.975])
    assert result.fairness[0].ci == pytest.approx(expected, abs=0.1 * np.ptp(expected))
    assert any(one.heading == "Fairness by sex" for one in result.sections())


@pytest.mark.parametrize("labels", [(0, 1), (1, 0), ("good", "bad")])
@pytest.mark.parametrize("is_stated", [True, False])
def test_the_verdict_does_not_depend_on_how_the_classes_are_coded(labels, is_stated):
    y = np.take(labels, BAD)
    models = pair(y)
    rule = {"threshold": 0.3 if models[0].classes_[1] == labels[1] else 0.7, "protected": "sex"}
    rule |= {"favourable": labels[0]} if is_stated else {}
    result = compare(*models, ROWS, y, **rule, **QUICK)
    first = result.fairness[0]
    own = first if first.outcome == labels[0] else first.opposite
    rates = [pd.Series(one).groupby(ROWS.sex).mean() for one in ACCEPTED]
    assert (own.model, own.against) == pytest.approx(
        [one.min() / one.max() for one in rates], abs=2e-3
    )
    assert worse(result)
    assert not worse(compare(*models[::-1], ROWS, y, **rule, **QUICK))


def test_neither_the_same_model_nor_a_group_of_two_gives_a_finding():
    same = compare(MODELS[0], MODELS[0], ROWS, BAD, protected="sex", **QUICK)
    assert (same.fairness[0].change, same.fairness[0].ci, worse(same)) == (0, (0, 0), [])
    town = X.index.isin(np.flatnonzero(ACCEPTED[1] & ~ACCEPTED[0])[:2])
    rule = {"threshold": 0.3, "favourable": 0, "protected": "town"}
    result = compare(*MODELS, ROWS.assign(town=town), BAD, **rule, **QUICK)
    assert (result.fairness[0].model, worse(result)) == (0, [])


def test_a_page_tells_long_names_apart_and_says_that_fairness_was_not_measured():
    names = [f"german_credit_{kind}_classifier_pipeline v1" for kind in ("boosted", "linear")]
    page = compare(*MODELS, X, BAD, **QUICK).to_html(
        dict(zip(("Model", "Against"), names, strict=True))
    )
    assert f"{names[0]} is better than {names[1]} by log loss" in page
    assert "…boosted_classifier_p…" in page
    assert "…linear_classifier_pi…" in page
    assert "Fairness was not measured" in page


def test_different_names_stay_different():
    random = np.random.default_rng(0)
    for _ in range(500):
        start, *middles, end = (
            "".join(random.choice(list("ab1_ "), n))
            for n in random.integers(0, 40, 4) // [1, 10, 10, 1]
        )
        names = [start + middle + end for middle in middles]
        short = told_apart(names, 22)
        assert (len(set(short)), max(map(len, short)) <= 22) == (len(set(names)), True)
