"""What must not pass for drift, and what must not pass for its absence."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

import interpret_core as core
from interpret_core.methods.drift.significance import p_value
from support.samples import formula, normal, warned


def found(result):
    return {one.code: one for one in result.findings}


def loans(seed, slope=1.5):
    X = normal(3000, "ab", seed)
    return X, (np.random.default_rng([seed, 1]).random(len(X)) < expit(slope * X.a - 1)) * 1.0


THEN, THEN_Y = loans(0)
MODEL = LogisticRegression().fit(THEN, THEN_Y)
METRICS = ["roc_auc", "neg_log_loss", "accuracy"]
KNOWN = {
    "approved": lambda X: X.a < 0.2,
    "referred": lambda X: X.a.between(-0.2, 1.2),
    "smoothly": lambda X: np.random.default_rng(5).random(len(X)) < expit(-3 * X.a),
}


def against(now, y, then=THEN, then_y=THEN_Y):
    return core.drift(MODEL, now, y, reference=then, reference_y=then_y, metrics=METRICS)


@pytest.mark.parametrize("known", KNOWN.values(), ids=KNOWN)
def test_targets_that_depend_on_the_prediction_are_no_drop_in_either_table(known):
    now, y = loans(1)
    result = against(now, y.where(known(now)))
    assert all(one.matched for one in result.scores)
    assert not result.findings
    assert f"Only {known(now).sum():,} of" in warned(result)["selective_targets"].message
    swapped = against(now, y, then_y=THEN_Y.where(known(THEN)))
    assert not swapped.findings
    assert "reference_selective_targets" in warned(swapped)


def test_the_reference_is_scored_on_the_rows_that_would_be_approved():
    risk = MODEL.predict_proba(THEN)[:, 1]
    (score, *_) = against(THEN, THEN_Y.where(risk < 0.3)).scores
    expected = roc_auc_score(THEN_Y[risk < 0.3], risk[risk < 0.3])
    assert (score.dataset, score.reference) == pytest.approx((expected, expected))


def test_a_real_drop_shows_among_approved_rows():
    now, y = loans(1, slope=0.2)
    assert "like rows" in found(against(now, y.where(now.a < 0.2)))["score_dropped"].message


def test_targets_that_are_missing_at_random_change_nothing():
    now, y = loans(1)
    result = against(now, y.where(now.index % 3 > 0))
    assert result.scores[0].reference == against(now, y).scores[0].reference
    assert "selective_targets" not in warned(result)


def test_tables_without_like_rows_are_not_compared():
    result = against(THEN, THEN_Y.where(THEN.a < -0.5), then_y=THEN_Y.where(THEN.a > 0.5))
    assert [one.change for one in result.scores] == [None] * 3
    assert "alike" in warned(result)["no_scores"].message


def as_text(form):
    return lambda X: pd.read_csv(StringIO(X.to_csv(index=False, float_format=form)))


ROUNDINGS = {
    "single": lambda X: X.astype("float32"),
    "single as text": lambda X: as_text(None)(X.astype("float32")),
    "six digits": as_text("%.6g"),
    "three decimals": lambda X: X.round(3),
    "arithmetic": lambda X: (X + 0.1) * 3 / 3 - 0.1,
    "half of the rows": lambda X: pd.concat([X[:200], X[200:].astype("float32")]),
}


@pytest.mark.parametrize("categorical", [[], ["few"]])
@pytest.mark.parametrize("rounded", ROUNDINGS.values(), ids=ROUNDINGS)
def test_values_that_differ_by_rounding_are_one_value(rounded, categorical):
    random = np.random.default_rng(0)
    X = normal(400, "a").assign(
        few=random.choice([0, 0.1, 1 / 3, 0.7, np.nan], 400),
        constant=2 / 3,
        capped=random.normal(size=400).clip(-1 / 7, 6 / 7),
        large=random.choice([1e9 / 3, 1e9 / 7], 400),
    )
    model = formula(lambda X: X.a + X.capped, X)
    for now, then in ((rounded(X), X), (X, rounded(X))):
        result = core.drift(model, now, reference=then, categorical=categorical)
        assert max(one.psi for one in result.features) < 0.01
        assert max(one.outside_range for one in result.features) < 0.01
        assert not result.findings


def test_a_constant_prediction_in_single_precision_has_not_moved():
    X = normal(100, "a").assign(a=2 / 3)
    assert not core.drift(formula(lambda X: X.a, X), X.astype("float32"), reference=X).findings


def test_a_small_change_that_is_no_rounding_is_drift():
    then = normal(400, "ab").assign(rate=[0.1, 0.2] * 200, time=1e9 + np.arange(400) / 40)
    now = then.assign(rate=then.rate + 0.01, time=then.time + 5, b=then.b.round())
    result = core.drift(formula(lambda X: X.a, then), now, reference=then)
    assert set(found(result)["drift"].features) == {"rate", "time", "b"}


@pytest.mark.parametrize("n_rows", [8, 20, 45, 100])
def test_gross_drift_in_a_small_batch_has_a_small_p_value(n_rows):
    random = np.random.default_rng(0)
    then = normal(1000, "ab").assign(town=random.integers(0, 50, 1000).astype(str))
    towns = random.integers(0, 1 + n_rows // 10, n_rows).astype(str)
    now = then[:n_rows].assign(b=then.b[:n_rows] / 4 + 1.8, town=towns)
    result = core.drift(formula(lambda X: X.a, then), now, reference=then)
    assert [one.p_value < 0.001 for one in result.features] == [False, True, True]
    assert set(found(result)["drift"].features) == {"b", "town"}


@pytest.mark.parametrize(
    ("n", "m", "n_bins"), [(8, 1000, 10), (40, 40, 10), (100, 1000, 50), (60, 600, 400)]
)
def test_p_values_of_sparse_tables_are_not_too_small(n, m, n_bins):
    random = np.random.default_rng(0)
    chances = random.dirichlet(np.ones(n_bins))
    draws = ([random.multinomial(k, chances) / k for k in (n, m)] for _ in range(300))
    values = np.array([p_value(*both, n, m, is_ordered=n_bins == 10) for both in draws])
    assert (values < 0.05).mean() <= 0.06
    assert (values < 0.01).mean() <= 0.02


def test_a_small_batch_that_misses_a_skewed_tail_has_not_moved():
    model, then = formula(lambda X: expit(1.5 * X.a - 3), THEN), THEN[:300]
    batches = (normal(8, "ab", [seed, 1]) for seed in range(60))
    assert sum("drift" in found(core.drift(model, now, reference=then)) for now in batches) <= 2


def test_new_identifiers_have_not_shifted():
    X = normal(600, "a").assign(key=[f"K{n:04}" for n in range(600)])
    result = core.drift(formula(lambda X: X.a, X), X[300:], reference=X[:300])
    assert (result.features[1].outside_range, result.findings) == (pytest.approx(1), [])


def test_every_one_of_six_classes_is_compared_and_the_page_says_which_is_drawn():
    then = normal(900, "ab")
    model = LogisticRegression().fit(then, pd.qcut(then.a, 6, labels=list("uvwxyz")))
    now = then.assign(a=then.a * 0.5)
    result = core.drift(model, now, reference=then, output="v")
    means = {one.output: one.dataset for one in [result.means[0], *result.other_means]}
    assert means == pytest.approx(
        dict(zip("uvwxyz", model.predict_proba(now).mean(0), strict=True))
    )
    assert "Of the 6 outputs" in found(result)["drift"].message
    assert "one of 6 classes" in result.to_html()
    assert "one of 6 classes" in result.plot().to_svg()
    assert set(result.to_frame().output.dropna()) == set("uvwxyz")


def test_weights_in_one_table_alone_are_no_drift():
    y, weights = THEN.a + THEN.b * np.exp(THEN.a / 2), np.exp(THEN.a)
    model, given = LinearRegression().fit(THEN, y), {"reference": THEN, "reference_y": y}
    assert not core.drift(model, THEN, y, weights, **given).findings
    both = core.drift(model, THEN, y, weights, reference_weight=np.ones(len(y)), **given)
    assert "drift" in found(both)
    assert "drift" in found(core.drift(model, THEN + 1, y, weights, **given))


def test_a_drop_is_found_although_the_metric_has_no_interval():
    given = {"reference": THEN, "reference_y": THEN.a + THEN.b, "metrics": ["neg_max_error"]}
    result = core.drift(formula(lambda X: X.a, THEN), THEN, THEN.a + 3 * THEN.b, **given)
    assert [one.metric for one in result.scores] == ["neg_max_error", "r2"]
    assert "score_dropped" in found(result)
