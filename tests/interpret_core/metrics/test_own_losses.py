"""Models that predict no mean are judged by their own kind of loss, or by none."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, QuantileRegressor, TweedieRegressor
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

import interpret_core as core
from interpret_core.metrics import Scorer, Truth
from interpret_core.models import model as model_module
from interpret_core.models.model import Model

TWEEDIE, PINBALL = "neg_mean_tweedie_deviance", "neg_mean_pinball_loss"
draw = np.random.default_rng(0)
X = pd.DataFrame(draw.normal(size=(300, 3)), columns=list("abc"))
y = np.exp(X.a / 2 + X.b / 4 + draw.normal(size=300) / 3).to_numpy()
WEIGHTS = draw.random(300)
LINE = LinearRegression().fit(X, y)
GLM = TweedieRegressor(power=1.5, alpha=0).fit(X, y)


@pytest.fixture
def known_as(monkeypatch):
    """A model with these facts, for losses that no installed library needs to have."""
    describe, facts = model_module.describe, {}

    def described(estimator, *more, **options):
        info = describe(estimator, *more, **options)
        return info.model_copy(update=facts.get(id(estimator), {}))

    def register(estimator, **own):
        facts[id(estimator)] = own
        return estimator

    monkeypatch.setattr(model_module, "describe", described)
    return register


def score(name, target, predicted, shares, **facts):
    info = Model(LINE).info.model_copy(update=facts)
    truth = Truth(target.reshape(len(shares), -1), shares)
    return Scorer([name], info, False)(
        truth, {"prediction": predicted.reshape(1, len(shares), -1)}
    )[0]


def codes(result):
    return {one.code for one in result.warnings}


@pytest.mark.parametrize("power", [-1, 0, 1, 1.2, 1.9, 2, 3])
def test_tweedie_deviance_equals_scikit_learns(power):
    target = y if power >= 2 else np.where(y < 0.7, -(power <= 0) * y, y)
    want = -mean_tweedie_deviance(target, GLM.predict(X), sample_weight=WEIGHTS, power=power)
    name = f"{TWEEDIE}:{power}"
    got = core.permutation_importance(GLM, X, target, WEIGHTS, metrics=[name], n_repeats=1)
    assert got.baseline == {name: pytest.approx(want)}
    own = score(TWEEDIE, target, GLM.predict(X), WEIGHTS / WEIGHTS.sum(), tweedie_power=power)
    assert own.values == pytest.approx([want])


def test_pinball_loss_takes_each_outputs_own_quantile():
    predicted, quantiles = np.column_stack([y[::-1] / 2, y[::-1] * 2]), [0.1, 0.8]
    losses = [
        mean_pinball_loss(y, column, sample_weight=WEIGHTS, alpha=alpha)
        for column, alpha in zip(predicted.T, quantiles, strict=True)
    ]
    facts = {"statistic": "quantile", "quantiles": quantiles, "n_outputs": 2}
    got = score(PINBALL, np.column_stack([y, y]), predicted, WEIGHTS / WEIGHTS.sum(), **facts)
    assert got.values == pytest.approx([-np.mean(losses)])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "statistic"),
    [
        ("concordance_index", "rank"),
        ("concordance_index", "survival"),
        ("hazard_concordance_index", "survival"),
    ],
)
def test_concordance_is_the_share_of_pairs_in_order(name, statistic, seed):
    random = np.random.default_rng(seed)
    target = random.integers(1, 6, 40) * random.choice([1.0, 1.0, -1.0], 40)
    predicted, shares = random.integers(0, 8, 40), random.dirichlet(np.ones(40))

    def comes_before(first, second):
        if statistic == "rank":
            return first < second
        return first > 0 and (first < abs(second) or first == -second)

    pairs = np.outer(shares, shares) * [[comes_before(a, b) for b in target] for a in target]
    rises = np.sign(predicted - predicted[:, None]) * (-1 if "hazard" in name else 1)
    want = (pairs * (1 + rises) / 2).sum() / pairs.sum()
    assert score(name, target, predicted, shares, statistic=statistic).values == pytest.approx(
        [want]
    )


@pytest.mark.parametrize(
    "name", [f"{TWEEDIE}:1.4", f"{PINBALL}:0.9", "concordance_index", "hazard_concordance_index"]
)
def test_influence_is_the_derivative_by_a_rows_share(name):
    target = np.where(X.c > 1, -y, y).round(1) if "concordance" in name else y
    shares, step = WEIGHTS / WEIGHTS.sum(), (X.c - X.c.mean()).to_numpy() * 1e-8
    here, up, down = (score(name, target, GLM.predict(X), shares + s * step) for s in (0, 1, -1))
    assert here.influence[0] @ step == pytest.approx(
        (up.values - down.values)[0] / 2, rel=1e-4, abs=0
    )


@pytest.mark.parametrize(
    "name", [TWEEDIE, PINBALL, f"{TWEEDIE}:0.5", f"{TWEEDIE}:nan", f"{PINBALL}:90", f"{PINBALL}:"]
)
def test_a_missing_or_wrong_value_is_refused_with_a_name_that_works(name):
    with pytest.raises(core.InputError, match="in the metric's name") as refusal:
        core.permutation_importance(LINE, X, y, metrics=[name])
    remedy = str(refusal.value).split("'")[-2]
    assert core.permutation_importance(GLM, X, y, metrics=[remedy]).baseline[remedy] < 0


def quantile_model(known_as, quantile, alpha=0):
    model = QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y)
    return known_as(model, statistic="quantile", quantiles=[quantile], default_metrics=[PINBALL])


def test_a_quantile_is_held_against_the_best_constant_for_its_loss(known_as):
    report = core.report(quantile_model(known_as, 0.9), X, y, top=0)
    best = min(mean_pinball_loss(y, np.full(len(y), value), alpha=0.9) for value in y)
    assert report.scores[0].constant == pytest.approx(-best)
    assert not codes(report) & {"no_better_than_constant", "mean_mismatch"}
    # It beats the mean by far, and has learnt nothing.
    flat = core.permutation_importance(quantile_model(known_as, 0.9, alpha=10), X, y)
    assert codes(flat) == {"no_better_than_constant"}


def test_two_models_are_compared_by_one_and_the_same_loss(known_as):
    high, low = quantile_model(known_as, 0.9), quantile_model(known_as, 0.5)
    same = core.compare(high, quantile_model(known_as, 0.9, alpha=10), X, y)
    assert [one.metric for one in same.scores] == [PINBALL]
    assert "score_better" in [one.code for one in same.findings]
    for other in (low, LINE):
        assert core.compare(high, other, X, y).scores == []
        with pytest.raises(core.InputError, match="in the metric's name"):
            core.compare(high, other, X, y, metrics=[PINBALL])
    named = core.compare(high, low, X, y, metrics=[f"{PINBALL}:0.9"]).scores[0]
    assert named.against == pytest.approx(-mean_pinball_loss(y, low.predict(X), alpha=0.9))


@pytest.mark.parametrize("statistic", ["rank", "survival", "expectile"])
def test_without_a_metric_scores_ask_for_one_and_effects_work(known_as, statistic):
    model = LinearRegression().fit(X, 100 + X.a + 3 * X.b)
    model.coef_[2] = 0
    known_as(model, statistic=statistic, default_metrics=[])
    for method in (core.permutation_importance, core.drop_importance, core.feature_selection):
        with pytest.raises(core.InputError, match="'metrics'") as refusal:
            method(model, X, y)
        assert refusal.value.code == "metric_required"
    for advised in [word for word in str(refusal.value).split("'") if "_" in word]:
        assert not codes(core.permutation_importance(model, X, y, metrics=[advised]))
    assert not codes(core.ale(model, X, y, bins=10))

    report, change = core.report(model, X, y), core.compare(model, LINE, X, y)
    assert [one.features for one in report.ale.effects] == [["b"], ["a"]]
    assert [one.feature for one in change.effects] == list(X)
    assert report.permutation_importance.importances == change.importances == []
    for result in (report, change):
        assert result.scores == []
        assert result.findings[0].code == "no_scores"
        assert len(result.to_frame())
        assert "<h2>Effects" in result.to_html()
