import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from interpret_core.data.source import Source
from interpret_core.methods.monotonicity import check_monotonicity, monotonicity_findings
from interpret_core.methods.performance.plan import Performance
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.samples import formula, normal

X = normal(120)
Y = X.a + X.b + np.random.default_rng(1).normal(size=len(X))


def checked(model, rows, y, weights=None, direction="increasing", **params):
    inputs = {"model": Model(model)}, {"dataset": Source.of_arrays(rows, y, weights)}
    study = Performance.start(*inputs, Performance.params_type(**params), WorkLimits()).study
    own = check_monotonicity(study, "a", direction, params.get("positive_class"))
    assert [one.code for one in monotonicity_findings([own])] == ["not_monotonic"] * (own.share > 0)
    return own


def falls(model, rows, grid):
    """Each row's largest fall along the grid, by brute force."""
    every = rows.loc[rows.index.repeat(len(grid))].assign(a=np.tile(grid, len(rows)))
    curves = model.predict(every).reshape(len(rows), -1)
    return (np.maximum.accumulate(curves, axis=1) - curves).max(axis=1)


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(max_depth=4, random_state=0),
        make_pipeline(StandardScaler(), RandomForestRegressor(2, max_depth=4, random_state=0)),
        LGBMRegressor(n_estimators=4, min_child_samples=3, num_leaves=6, verbose=-1),
        XGBRegressor(n_estimators=3, max_depth=3),
    ],
)
def test_trees_match_brute_force(model, is_whole):
    rows = X.assign(a=(5 * X.a).round().astype(int) if is_whole else X.a.round(1))
    weights = 1 + X.index % 3
    own = checked(model.fit(rows, Y), rows, Y, weights)
    expected = falls(
        model, rows, np.arange(-20, 20) if is_whole else np.arange(-4, 4, 0.02) + 0.003
    )
    assert (own.exact, own.n_rows) == (True, len(X))
    assert own.share == pytest.approx(np.average(expected > 1e-5, weights=weights))
    assert own.largest == pytest.approx(expected.max(), abs=1e-5)
    if own.share:
        start, end = model.predict(rows.loc[[own.row] * 2].assign(a=own.between))
        assert start - end == pytest.approx(own.largest, abs=1e-5)


def test_a_dip_that_no_grid_and_no_row_would_meet():
    train = pd.DataFrame({"a": [0, 0.5001, 0.5002, 0.5003, 1], "b": 0.0, "c": 0.0})
    own = checked(DecisionTreeRegressor().fit(train, [0, 2, 1, 3, 4]), X, Y)
    assert (own.share, own.largest) == (1, 1)


@pytest.mark.parametrize("engine", ["auto", "batched"])
@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3, monotonic_cst=[1, 0, 0]),
        XGBRegressor(n_estimators=10, monotone_constraints=(1, 0, 0)),
        LinearRegression(),
    ],
)
def test_a_constrained_model_passes_one_way_and_fails_the_other(model, engine):
    assert checked(model.fit(X, Y), X, Y, engine=engine).share == 0
    assert checked(model, X, Y, direction="decreasing", engine=engine).share > 0.9


def test_rows_break_what_their_mean_curve_keeps():
    model = formula(lambda X: X.a * (1 + X.b), X)
    own = checked(model, X, Y)
    assert (own.exact, own.row, own.between) == (False, X.b.argmin(), (X.a.min(), X.a.max()))
    assert own.share == pytest.approx(np.mean(X.b < -1))
    assert own.largest == pytest.approx(-np.ptp(X.a) * (1 + X.b.min()))


def test_the_direction_is_that_of_the_positive_class():
    model = LGBMClassifier(n_estimators=5, monotone_constraints=[1, 0, 0], verbose=-1).fit(X, Y > 0)
    assert checked(model, X, Y > 0).share == 0
    assert checked(model, X, Y > 0, positive_class=False).share > 0


def test_levels_need_an_order(refusal):
    grades = pd.cut(X.a, 3, labels=["low", "mid", "high"])
    model = formula(lambda X: X.a.astype(str).map({"low": 0, "mid": 2, "high": 1}), X)
    assert checked(model, X.assign(a=grades), Y).between == ("mid", "high")
    assert "have no order" in refusal(checked, model, X.assign(a=grades.astype(str)), Y)


def test_several_classes_need_a_positive_one(refusal):
    y = np.digitize(Y, [-1, 1])
    assert "Set 'positive_class'" in refusal(checked, LogisticRegression().fit(X, y), X, y)
