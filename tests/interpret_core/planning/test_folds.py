import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

from interpret_core import drop_importance, feature_selection
from support.samples import normal, warned

X, RANDOM = normal(203), np.random.default_rng(1)
Y = X.a + X.b * X.index / 100 + RANDOM.normal(size=len(X))
DAYS = pd.Series(pd.date_range("2021-01-01", periods=len(X)))
MIXED = RANDOM.permutation(len(X))
LINEAR = LinearRegression().fit(X, Y)


@pytest.mark.parametrize("time", [X.index / 2, DAYS, DAYS.dt.date, DAYS.dt.strftime("%Y-%m-%d")])
@pytest.mark.parametrize("is_classifier", [False, True])
def test_folds_are_those_of_a_time_series_split(time, is_classifier):
    model, y, metric = (
        (LogisticRegression(), Y > 0, "accuracy") if is_classifier else (LINEAR, Y, "r2")
    )
    rows = X.assign(time=time).iloc[MIXED]
    result = drop_importance(
        model.fit(X, y),
        rows,
        y.iloc[MIXED],
        cv=3,
        cv_order="time",
        features=["a"],
        metrics=[metric],
    )
    full, without = (
        cross_val_score(model, own, y, cv=TimeSeriesSplit(3)) for own in (X, X[["b", "c"]])
    )
    assert result.importances[0].values == pytest.approx(full - without)


def test_rows_of_one_moment_stay_in_one_fold():
    result = drop_importance(LINEAR, X.assign(month=X.index // 60), Y, cv=2, cv_order="month")
    folds = [(np.arange(60), np.arange(60, 120)), (np.arange(120), np.arange(120, len(X)))]
    assert result.baseline["r2"] == pytest.approx(cross_val_score(LINEAR, X, Y, cv=folds).mean())


def test_a_selection_holds_out_the_last_rows_and_scores_all_features_too():
    model = LinearRegression().fit(X.to_numpy(), Y)  # without names, so matched by order
    rows = X.assign(day=DAYS).iloc[MIXED]
    result = feature_selection(
        model, rows, Y.iloc[MIXED], cv_order="day", holdout=0.25, n_features=1
    )
    early, late = slice(152), slice(152, None)

    def held_out(columns):
        return LinearRegression().fit(X[columns][early], Y[early]).score(X[columns][late], Y[late])

    assert result.holdout_score == pytest.approx(held_out(result.selected))
    assert result.holdout_score_of_all == pytest.approx(held_out(list(X)))
    expected = cross_val_score(LINEAR, X[early], Y[early], cv=TimeSeriesSplit()).mean()
    assert result.all_features.score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("time", "params", "message"),
    [
        (DAYS.dt.strftime("%d/%m/%Y"), {}, "no order in time"),
        (DAYS.mask(X.index < 2), {}, "has 2 gaps"),
        (X.index // 100, {}, "Too many rows share a value"),
        (DAYS, {"cv_group": "a"}, "either 'cv_group' or 'cv_order'"),
        (DAYS, {"cv_order": "tim"}, "Did you mean 'time'"),
        (Y, {}, "no row of class True"),
    ],
)
def test_refusals(refusal, time, params, message):
    model, params = LogisticRegression().fit(X, Y > 0), {"cv_order": "time"} | params
    assert message in refusal(drop_importance, model, X.assign(time=time), Y > 0, **params)


def test_shuffled_folds_warn_of_rows_in_order_of_time():
    def warns(rows, y, model=LINEAR, **params):
        return "ordered_rows" in warned(
            drop_importance(model, rows, y, features=[0], cv=2, **params)
        )

    walk, (flowers, species) = X.c.cumsum(), load_iris(return_X_y=True)
    assert warns(X, walk)
    assert warns(X, np.sin(X.index / 9) > 0, LogisticRegression().fit(X, Y > 0))
    assert warns(X.assign(day=DAYS), Y)
    assert not warns(X, Y)
    assert not warns(X, walk, shuffle=False)
    assert not warns(X.assign(day=DAYS), walk, cv_order="day")
    assert not warns(X, np.sort(Y))
    assert not warns(flowers, species, LogisticRegression(max_iter=300).fit(flowers, species))
