"""A column of the owner's own predictions, as the judge of a loaded model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from xgboost import XGBRegressor

from interpret_core import InputError
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.models.model import Model
from interpret_core.planning.prediction_check import check_predictions
from interpret_core.planning.scope import WorkLimits
from interpret_core.tables import read_table
from support.samples import as_task, formula, uniform

X = uniform(200)
Y = 3 * X.a + X.b**2 + np.random.default_rng(1).normal(0, 0.3, len(X))
LINE = LinearRegression().fit(X, Y)
TWO, THREE = (LogisticRegression().fit(X, as_task(Y, task)) for task in ("binary", "multiclass"))


@pytest.fixture
def judge(tmp_path):
    """Writes the predictions beside the rows, as their owner would, and checks them."""

    def judge(estimator, values, float_format=None, suffix="csv", offset=None, **params):
        own = pd.DataFrame(values).add_prefix("p")
        table, file = X.join(own), tmp_path / f"rows.{suffix}"
        if offset is not None:
            table["exposure"] = offset
        if float_format:
            table[own.columns] = own.map(lambda value: float_format % value)
        getattr(table, f"to_{suffix}")(file, index=False)
        named = None if offset is None else "exposure"
        source = Source.of_table(read_table(file), None, None, named, list(own))
        model, plan = Model(estimator), METHODS["ale"]
        params = plan.params_type(**params)
        plan.check(params, {"model": model.info}, {"dataset": source.header}, WorkLimits())
        (check,) = check_predictions({"model": model}, source, [], params, WorkLimits())
        return check

    return judge


def refused(code, cause):
    return pytest.raises(InputError, match=cause, check=lambda error: error.code == code)


def mismatch(cause):
    return refused("prediction_mismatch", cause)


def test_a_mismatch_names_the_worst_row_both_values_and_the_causes(judge):
    own = LINE.predict(X)
    given = own + 0.01 * (X.index == 3) + 0.02 * (X.index == 17)
    with mismatch("2 of 200 rows differ. The worst is row 17 ") as error:
        judge(LINE, given)
    told = [f"gives {own[17]:.9g}", f"'p0' has {given[17]:.9g}", "version", "offset", "early stop"]
    assert [words for words in told if words not in str(error.value)] == []


@pytest.mark.parametrize("form", [None, "%.2f", "%.6f", "%.3g", "%.6g", "%.15g", "%.3e"])
@pytest.mark.parametrize("skew", [0, 3])
def test_rounding_is_allowed_for_and_no_more(judge, form, skew):
    model = formula(lambda rows: np.exp(skew * 3 * rows.a) * (rows.b - 0.3), X)
    own = model.predict(X)
    written = np.array([float((form or "%r") % value) for value in own.tolist()])
    check = judge(model, own, form)
    assert check.largest_difference == pytest.approx(np.abs(own - written).max(), abs=1e-9)
    with mismatch("row 5 "):
        judge(model, own + 0.02 * np.ptp(own) * (X.index == 5), form)


@pytest.mark.parametrize("size", [0, 1e4, 1e9])
@pytest.mark.parametrize("spread", [1e-6, 1, 1e6])
def test_the_tolerance_follows_the_spread_and_not_the_size(judge, size, spread):
    model = formula(lambda rows: spread * (size + rows.a), X)
    own, shift = model.predict(X), spread * (X.index == 9)
    assert judge(model, own + 1e-6 * shift, suffix="parquet").n_rows == len(X)
    with mismatch("row 9 "):
        judge(model, own + 1e-2 * shift, suffix="parquet")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_float32_is_allowed_for_on_either_side(judge, suffix):
    far = LinearRegression().fit(X, 1e5 + Y)
    assert judge(far, far.predict(X).astype("float32"), suffix=suffix).largest_difference > 1e-3
    booster = XGBRegressor(n_estimators=5).fit(X, 1e5 + Y)
    own = booster.predict(X)
    assert judge(booster, np.nextafter(own, np.inf), suffix=suffix).largest_difference > 1e-3
    with mismatch("200 of 200"):
        judge(booster, own + 0.1, suffix=suffix)


def test_rounding_that_any_model_would_pass_proves_nothing(judge):
    with mismatch("may be labels"):
        judge(TWO, TWO.predict_proba(X).argmax(axis=1))
    with mismatch("too coarsely rounded"):
        judge(formula(lambda rows: rows.a / 10, X), np.zeros(len(X)))


def test_two_classes(judge):
    shares = TWO.predict_proba(X)
    assert judge(TWO, shares[:, 1]).columns == ["p0"]
    assert judge(TWO, shares).columns == ["p0", "p1"]
    with mismatch("probability of 'leaves': make that 'positive_class'"):
        judge(TWO, shares[:, 0])
    assert judge(TWO, shares[:, 0], positive_class="leaves").largest_difference < 1e-12
    with mismatch("on the link scale"):
        judge(TWO, TWO.decision_function(X))
    with refused("invalid_data", "probabilities must be finite numbers.*'stays'"):
        judge(TWO, TWO.predict(X))


def test_several_classes_or_targets(judge):
    shares = THREE.predict_proba(X)
    assert judge(THREE, shares, "%.4f").n_rows == len(X)
    with mismatch(r"list them as \['p2', 'p0', 'p1'\]"):
        judge(THREE, shares[:, [1, 2, 0]])
    with refused("invalid_params", "for each of 'high', 'low', 'mid'"):
        judge(THREE, shares[:, 1])
    both = RandomForestRegressor(3, random_state=0).fit(X, np.c_[1e6 * Y, X.c])
    assert judge(both, both.predict(X)).columns == ["p0", "p1"]
    with mismatch("'p1' has"):  # the large target does not widen the small one's tolerance
        judge(both, both.predict(X) + np.array([0, 0.01]))


def test_a_model_without_probabilities_is_held_to_its_labels(judge):
    model = LinearSVC().fit(X, as_task(Y, "binary"))
    labels = pd.Series(model.predict(X)).mask(X.index < 10)
    assert judge(model, labels).n_rows == 190
    with mismatch(f"row 20 .* gives '{labels[20]}' and the column 'p0' has 'maybe'"):
        judge(model, labels.mask(X.index == 20, "maybe"))


def test_rows_with_a_gap_are_not_checked_whatever_the_job_samples(judge):
    own = pd.Series(LINE.predict(X))
    assert judge(LINE, own.where(X.index % 50 == 0), max_rows=10).n_rows == 4
    assert judge(LINE, own, max_rows=10).n_rows == 10
    assert judge(LINE, own.where(X.index == 7).round(4)).n_rows == 1
    with mismatch("row 150 "):
        judge(LINE, (own + 1).where(X.index == 150), max_rows=10)
    with refused("invalid_data", "none can be checked"):
        judge(LINE, own * np.nan)


def test_predictions_are_no_feature_of_a_model_without_names(judge):
    model = LinearRegression().fit(X.to_numpy(), Y)
    assert judge(model, model.predict(X.to_numpy())).largest_difference < 1e-12
