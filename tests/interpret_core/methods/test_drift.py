import json
import re

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy.stats import chi2_contingency
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import get_scorer, mean_poisson_deviance

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods.drift.plan import Drift
from interpret_core.methods.drift.schemas import DriftParams
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.drifts import MODELS, TRUTHS, claims
from support.samples import as_task, customers, encoded, formula, normal, warned
from tests.interpret_core.methods.shapley.definition import by_definition

THEN, THEN_Y, THEN_WEIGHTS = customers(400, seed=1)
NOW, NOW_Y, NOW_WEIGHTS = customers(300, seed=2)
NOW = NOW.assign(age=NOW.age + 12, city=NOW.city.replace("Lyon", "Riga"))
LINE = encoded(THEN, LinearRegression()).fit(THEN, THEN_Y)


def by_name(result, field):
    return {one.feature: getattr(one, field) for one in result.features}


def found(result):
    return {one.code: one for one in result.findings}


def shares(now, then):
    """By bin, as (bins, 2)."""
    if then.dtype.kind in "if":
        deciles = np.nanquantile(then, np.arange(1, 10) / 10, method="inverted_cdf")
        now, then = (pd.cut(one, [-np.inf, *deciles, np.inf]) for one in (now, then))
    counts = [one.astype(str).fillna("gap").value_counts(normalize=True) for one in (now, then)]
    return pd.concat(counts, axis=1).fillna(0).to_numpy()


def test_psi_and_range_are_their_definitions():
    result = core.drift(LINE, NOW, reference=THEN)
    for one in result.features:
        table = shares(NOW[one.feature], THEN[one.feature])
        p, q = table.clip(min=1e-4).T
        assert one.psi == pytest.approx(np.sum((p - q) * np.log(p / q)))
        assert one.p_value == pytest.approx(chi2_contingency(table * [300, 400]).pvalue)
        assert sorted(b.dataset for b in one.bins) == pytest.approx(sorted(table[:, 0]))
    outside = by_name(result, "outside_range")
    assert outside["age"] == pytest.approx((NOW.age > THEN.age.max()).mean())
    assert outside["city"] == pytest.approx((NOW.city == "Riga").mean())
    assert set(found(result)["drift"].features) == {"age", "city"}
    assert found(result)["outside_training_range"].features == ["city", "age"]
    assert result.scores == []


def test_weights_are_repeated_rows():
    weights = NOW_WEIGHTS - 1, THEN_WEIGHTS - 1
    now, then = (np.arange(len(w)).repeat(w) for w in weights)
    weighted = core.drift(
        LINE,
        NOW,
        NOW_Y,
        weights[0],
        reference=THEN,
        reference_y=THEN_Y,
        reference_weight=weights[1],
    )
    repeated = core.drift(
        LINE, NOW.iloc[now], NOW_Y[now], reference=THEN.iloc[then], reference_y=THEN_Y[then]
    )
    for field in ("psi", "outside_range", "contribution"):
        assert by_name(weighted, field) == pytest.approx(by_name(repeated, field))
    assert weighted.scores[0].change == pytest.approx(repeated.scores[0].change)
    assert "unlike_weights" not in warned(weighted)
    assert "unlike_weights" in warned(core.drift(LINE, NOW, None, weights[0], reference=THEN))


@pytest.mark.parametrize("common", [0, 1])
def test_a_shift_away_from_a_very_common_value_shows(common):
    def table(n_others):
        return pd.DataFrame({"flag": np.where(np.arange(200) < n_others, 1 - common, common)})

    result = core.drift(formula(lambda X: X.flag, table(0)), table(100), reference=table(10))
    assert result.features[0].psi == pytest.approx(0.45 * np.log(10) + 0.45 * np.log(0.95 / 0.5))
    assert str(common) in [one.label for one in result.features[0].bins]


def test_dates_infinities_and_empty_columns():
    days = pd.Series(pd.date_range("2024-01-01", periods=200))
    then = pd.DataFrame({"day": days, "far": np.r_[-np.inf, 1:199, np.inf], "empty": np.nan})
    now = then.assign(day=days + pd.Timedelta(days=50), empty=np.r_[[np.nan] * 100, 0:100])
    result = core.drift(formula(lambda X: X.day.dt.dayofyear, then), now, reference=then)
    assert by_name(result, "outside_range") == pytest.approx({"day": 0.25, "far": 0, "empty": 0.5})
    assert by_name(result, "contribution") == pytest.approx({"day": 50, "far": 0, "empty": 0})
    assert result.features[0].bins[0].label == "up to 2024-01-20"
    assert "2024-01-20" in result.to_html()


def test_a_level_that_a_booster_takes_for_a_gap_is_outside():
    then, now = (table.astype({"city": "category"}) for table in (THEN, NOW))
    model = lgb.LGBMRegressor(n_estimators=5, verbose=-1).fit(then, THEN_Y)
    result = core.drift(model, now, reference=then)
    assert by_name(result, "outside_range")["city"] == pytest.approx((NOW.city == "Riga").mean())
    assert result.change == pytest.approx(model.predict(now).mean() - model.predict(then).mean())


@pytest.mark.parametrize(
    ("response", "positive", "engine"),
    [
        ("auto", "stays", "trees"),
        ("auto", "leaves", "trees"),
        ("probability", "leaves", "enumerated"),
    ],
)
def test_contributions_are_mean_shapley_values(response, positive, engine):
    model = encoded(THEN, HistGradientBoostingClassifier(max_iter=10))
    model.fit(THEN, as_task(THEN_Y, "binary"))
    now, then, sign = NOW[:20], THEN[:30], 1 if positive == "stays" else -1
    result = core.drift(model, now, reference=then, response=response, positive_class=positive)
    predict = (
        model.decision_function if response == "auto" else lambda X: model.predict_proba(X)[:, 1]
    )
    means = sign * by_definition(predict, now, then)[1].mean(axis=0)[:, 0]
    assert (result.engine, result.exact, result.output) == (engine, True, positive)
    assert list(by_name(result, "contribution").values()) == pytest.approx(means, abs=1e-9)
    assert result.change == pytest.approx(sign * (predict(now).mean() - predict(then).mean()))
    assert result.means[0].dataset == pytest.approx(
        model.predict_proba(now)[:, max(sign, 0)].mean()
    )


def test_sampled_contributions_add_up_and_lie_within_their_errors():
    then, now = normal(150, "abcdefghijkl", 1), normal(90, "abcdefghijkl", 2) + 0.5
    weights = np.arange(90) % 3

    def predict(X):
        return X.a * X.b * X.c + 3 * X.d

    result = core.drift(formula(predict, then), now, None, weights, reference=then)
    exact = by_definition(predict, now[list("abcd")], then[list("abcd")])[1][..., 0]
    values, errors = (np.array([*by_name(result, f).values()]) for f in ("contribution", "error"))
    assert not result.exact
    assert values.sum() == pytest.approx(
        np.average(predict(now), weights=weights) - predict(then).mean()
    )
    assert (np.abs(values[:4] - np.average(exact, 0, weights)) <= 3 * errors[:4] + 1e-12).all()
    assert 0 < errors[0] < 0.02
    assert not values[4:].any()


def test_the_output_that_moves_most_is_shared_out():
    then = normal(300)
    now = then.assign(b=then.b + 1)
    several = formula(lambda X: np.column_stack([1e6 * (X.a + X.b / 10), X.b]), then)
    model = core.from_function(several.predict, list(then))
    assert core.drift(model, now, reference=then).output == 1
    assert core.drift(model, now, reference=then, output=0).change == pytest.approx(1e5)
    classes = LogisticRegression().fit(then, np.select([then.b > 0.5, then.a > 0], ["z", "y"], "x"))
    assert core.drift(classes, now, reference=then).output == "z"


def test_scores_are_scikit_learns_and_overfitting_is_found():
    model = encoded(THEN, RandomForestRegressor(10, random_state=0)).fit(THEN, THEN_Y)
    X, y, _ = customers(300, seed=3)
    y[:10], metrics = np.nan, ["r2", "neg_mean_absolute_error"]
    result = core.drift(model, X, y, reference=THEN, reference_y=THEN_Y, metrics=metrics)
    for one in result.scores:
        assert one.dataset == pytest.approx(get_scorer(one.metric)(model, X[10:], y[10:]))
        assert one.reference == pytest.approx(get_scorer(one.metric)(model, THEN, THEN_Y))
        assert one.ci[0] < one.change < one.ci[1] < 0
    assert list(found(result)) == ["score_dropped"]
    assert "leave out 10 of the dataset's rows" in warned(result)["rows_without_target"].message
    assert result.n_rows == 300
    swapped = core.drift(model, THEN, THEN_Y, reference=X, reference_y=y)
    assert not swapped.findings


def test_the_interval_of_a_change_in_score_covers_it():
    model = formula(lambda X: X.a, normal(2, "ab"))

    def covers(seed):
        now, then = normal(80, "ab", [seed, 0]), normal(200, "ab", [seed, 1])
        targets = now.a + 1.5 * now.b, then.a + then.b
        low, high = (
            core.drift(
                model, now, targets[0], reference=then, reference_y=targets[1], metrics=metrics
            )
            .scores[0]
            .ci
        )
        return low < -0.5 * np.sqrt(2 / np.pi) < high

    metrics = ["neg_mean_absolute_error"]
    assert 0.9 <= np.mean([covers(seed) for seed in range(60)]) < 1


def test_a_perfect_model_has_not_dropped():
    then, now = normal(200), normal(200, seed=1) * 3
    model = LinearRegression().fit(then, then.a / 3)
    given = {"reference": then, "reference_y": then.a / 3, "metrics": ["neg_mean_squared_error"]}
    assert "score_dropped" not in found(core.drift(model, now, now.a / 3, **given))


def test_offsets_enter_both_scores(refusal):
    X, random = normal(300), np.random.default_rng(0)
    offset = random.normal(size=300)
    y = random.poisson(np.exp(X.a / 2 + offset))
    model = PoissonRegressor().fit(X, y / np.exp(offset), np.exp(offset))
    given = {"offset": offset[:100], "reference": X, "reference_y": y}
    score = core.drift(model, X[:100], y[:100], reference_offset=offset, **given).scores[0]
    assert -score.reference == pytest.approx(
        mean_poisson_deviance(y, model.predict(X) * np.exp(offset))
    )
    assert "'reference_offset'" in refusal(core.drift, model, X[:100], y[:100], **given)


def test_a_reference_without_targets_is_also_taken_at_an_offset_of_zero():
    X = normal(200)
    model = xgb.XGBRegressor(n_estimators=3, base_score=50).fit(X, X.a, base_margin=X.b)
    result = core.drift(model, X[:80], offset=X.b[:80], reference=X)
    assert result.means[0].reference == pytest.approx(
        model.predict(X, base_margin=0 * X.b).mean(), abs=1e-5
    )


def test_a_model_that_gives_labels_has_scores_and_shifts():
    model = core.from_function(
        lambda X: np.where(X.age > 50, "old", "young"), ["age"], ["old", "young"]
    )
    result = core.drift(model, NOW, model.predict(NOW), reference=THEN)
    assert (result.change, result.features[0].contribution, result.means) == (None, None, [])
    assert (result.scores[0].dataset, result.scores[0].reference) == (pytest.approx(1), None)
    assert "reference has no targets" in warned(result)["no_scores"].message
    assert "No target" in result.to_html()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "dataset_required.*'reference'"),
        ({"reference": THEN.drop(columns="age")}, "missing_column.*in 'reference'.*'age'"),
        ({"reference": THEN.assign(noise="x")}, "invalid_data.*'noise'.*text in the reference"),
        ({"reference": THEN.assign(noise=np.inf)}, "in 'reference'.*'noise' hold infinity"),
        ({"reference": THEN[:1]}, "in 'reference'.*At least 2 rows"),
        ({"reference": THEN, "metrics": ["r2"]}, "target_required"),
        ({"reference": THEN, "output": 3}, "invalid_params.*no output 3"),
        ({"reference_weight": THEN_WEIGHTS}, "reference_weight.*Pass reference"),
    ],
)
def test_bad_input_is_named(refusal, given, message):
    assert re.search(message, refusal(core.drift, LINE, NOW, **given))


def test_units_are_json_and_may_be_computed_anywhere():
    def start():
        sources = {
            "dataset": Source.of_arrays(NOW, NOW_Y, None),
            "reference": Source.of_arrays(THEN, THEN_Y, None),
        }
        return Drift.start({"model": Model(LINE)}, sources, DriftParams(), WorkLimits())

    done = {unit: json.loads(json.dumps(start().compute(unit))) for unit in start().units({})}
    result = start().combine(done)
    assert result == core.drift(LINE, NOW, NOW_Y, reference=THEN, reference_y=THEN_Y)
    assert result.to_frame().contribution.sum() == pytest.approx(result.change)
    assert all(text in result.to_html() for text in ("Riga", "Mean on the dataset", "R²"))


@pytest.mark.parametrize("truth", TRUTHS)
def test_a_claim_is_made_with_its_truth_and_not_without(truth):
    """`benchmarks/drift.py` measures the same over many more runs."""
    n_seeds = 14 if truth == "nothing" else 3
    counts = [claims(family, truth, range(n_seeds)) for family in MODELS]
    wanted, unwanted = TRUTHS[truth]
    if wanted:
        assert sum(one[wanted] for one in counts) >= 0.85 * n_seeds * len(MODELS)
    for code in unwanted:
        assert sum(one[code] for one in counts) <= 0.05 * n_seeds * len(MODELS), code
