"""What a model was told besides its columns: markers, offsets, sparse rows and early stops."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import log_loss, mean_poisson_deviance, r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import interpret_core as core
from interpret_core.models.info import ModelOptions
from support.samples import answers, normal, warned

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

X = normal(300)
RANDOM = np.random.default_rng(1)
Y = X.a + RANDOM.normal(size=300)
OFFSET = np.log(RANDOM.uniform(0.05, 1, 300))
COUNTS = RANDOM.poisson(np.exp(OFFSET + 1 + 0.6 * X.a))
MARKED = X.assign(a=X.a.mask(X.index % 5 == 0, -999))
DEVIANCE = "neg_mean_poisson_deviance"


def light(n_estimators=10, **options):
    return lightgbm.LGBMRegressor(n_estimators=n_estimators, verbose=-1, n_jobs=1, **options)


def extreme(n_estimators=10, **options):
    return xgboost.XGBRegressor(n_estimators=n_estimators, max_depth=3, **options)


def refitted(model, rows=X, y=Y, **options):
    return core.drop_importance(model, rows, y, cv=2, shuffle=False, features=[1], **options)


@pytest.mark.parametrize(
    "build",
    [
        lambda: extreme(missing=-999),
        lambda: make_pipeline(SimpleImputer(missing_values=-999), Ridge()),
        lambda: CalibratedClassifierCV(xgboost.XGBClassifier(n_estimators=3, missing=-999), cv=2),
    ],
)
def test_a_marker_is_a_gap(build):
    model = build().fit(MARKED, Y > 0)
    (effect,) = core.partial_dependence(model, MARKED, features=["a"], grid_size=4).effects
    predict = getattr(model, "predict_proba", model.predict)
    assert min(effect.grid[0]) > -999
    assert effect.missing.rows == 60
    own = predict(MARKED.assign(a=-999.0)).reshape(300, -1)[:, -1].mean()
    assert effect.missing.value == pytest.approx(own, abs=1e-6)


def test_the_owner_names_the_marker_that_a_file_forgets():
    options = ModelOptions(missing_value=-999)
    model = extreme(missing=-999).fit(MARKED, Y)
    assert answers(model.get_booster(), MARKED, options=options) == pytest.approx(
        model.predict(MARKED)
    )
    # To this one it was a number like any other, so gaps must become that number.
    model = light().fit(MARKED, Y)
    assert answers(model, MARKED.replace(-999, np.nan), options=options) == pytest.approx(
        model.predict(MARKED)
    )


def _xgboost_counts(rows):
    model = extreme(40, objective="count:poisson")
    model.fit(X.iloc[rows], COUNTS[rows], base_margin=OFFSET[rows])
    return model, lambda table, offset: model.predict(table, base_margin=offset)


def _lightgbm_counts(rows):
    model = light(60, objective="poisson").fit(X.iloc[rows], COUNTS[rows], init_score=OFFSET[rows])
    return model, lambda table, offset: model.predict(table) * np.exp(offset)


def _glm_counts(rows):
    exposure = np.exp(OFFSET[rows])
    model = PoissonRegressor(alpha=0).fit(X.iloc[rows], COUNTS[rows] / exposure, exposure)
    return model, lambda table, offset: model.predict(table) * np.exp(offset)


@pytest.mark.parametrize("engine", ["auto", "batched"])
@pytest.mark.parametrize("fit", [_xgboost_counts, _lightgbm_counts, _glm_counts])
def test_scores_and_refits_use_the_offset_and_effects_do_not(fit, engine):
    model, predict = fit(np.arange(300))
    options = {"offset": OFFSET, "engine": engine}
    scores = core.permutation_importance(model, X, COUNTS, n_repeats=1, **options)
    own = mean_poisson_deviance(COUNTS, predict(X, OFFSET))
    assert scores.baseline[DEVIANCE] == pytest.approx(-own, abs=1e-5)
    assert not scores.warnings

    curve = core.partial_dependence(model, X, features=["a"], grid_values={"a": [1]}, **options)
    at_zero = predict(X.assign(a=1.0), np.zeros(300)).mean()
    assert curve.effects[0].values == pytest.approx([at_zero], abs=1e-5)

    folds = [
        mean_poisson_deviance(COUNTS[test], fit(train)[1](X.iloc[test], OFFSET[test]))
        for train, test in KFold(2).split(X)
    ]
    refits = refitted(model, y=COUNTS, groups={"all": list(X)}, **options)
    assert refits.baseline[DEVIANCE] == pytest.approx(-np.mean(folds), abs=1e-4)
    assert refits.importances[0].mean > 0.1


def test_an_offset_on_the_log_odds():
    model = xgboost.XGBClassifier(n_estimators=5).fit(X, Y > 0, base_margin=OFFSET)
    scores = core.permutation_importance(model, X, Y > 0, offset=OFFSET, n_repeats=1).baseline
    own = log_loss(Y > 0, model.predict_proba(X, base_margin=OFFSET))
    assert scores["neg_log_loss"] == pytest.approx(-own, abs=1e-5)
    with pytest.raises(core.InputError, match="cannot be fitted with an offset"):
        refitted(LogisticRegression().fit(X, Y > 0), y=Y > 0, offset=OFFSET)


@pytest.mark.parametrize(
    "build", [extreme, light, lambda: make_pipeline(MaxAbsScaler(), extreme())]
)
def test_cells_that_a_sparse_matrix_leaves_out(build):
    dense = np.where(X > 0.3, X, 0)
    rows, y = sparse.csr_matrix(dense), dense[:, 0] + 3 * (dense[:, 1] == 0)
    model = build().fit(rows, y)
    scores = core.permutation_importance(model, rows, y, n_repeats=1).baseline
    assert scores["r2"] == pytest.approx(model.score(rows, y), abs=1e-5)
    own = cross_val_score(build(), rows, y, cv=2).mean()
    assert refitted(model, rows, y).baseline["r2"] == pytest.approx(own, abs=1e-5)


def test_a_bare_booster_uses_every_round_and_says_so():
    stop = {"evals": [(xgboost.DMatrix(X[200:], Y[200:]), "held")], "early_stopping_rounds": 5}
    booster = xgboost.train({}, xgboost.DMatrix(X[:200], Y[:200]), 50, verbose_eval=False, **stop)
    result = core.permutation_importance(booster, X, Y, n_repeats=1)
    assert result.baseline["r2"] == pytest.approx(
        r2_score(Y, booster.predict(xgboost.DMatrix(X))), 1e-5
    )
    assert f"booster[:{booster.best_iteration + 1}]" in warned(result)["early_stop_ignored"].message


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
def test_refits_take_the_rounds_that_an_early_stop_chose():
    held = {"X": X[:200], "y": Y[:200], "eval_set": [(X[200:], Y[200:])]}
    by_callback = light(300).fit(**held, callbacks=[lightgbm.early_stopping(5, verbose=False)])
    by_parameter = light(300, early_stopping_round=5).fit(**held)
    stopped = extreme(300, early_stopping_rounds=5).fit(**held, verbose=False)
    for model, same in (
        (by_callback, light(by_callback.best_iteration_)),
        (by_parameter, light(by_parameter.best_iteration_)),
        (stopped, extreme(stopped.best_iteration + 1)),
    ):
        own = cross_val_score(same, X, Y, cv=2).mean()
        assert refitted(model).baseline["r2"] == pytest.approx(own, abs=1e-5)


def test_refits_keep_categories_that_fit_declared():
    rows = X.assign(zone=np.arange(300) % 9, side=pd.Categorical(np.where(X.c > 0, "x", "y")))
    y = Y + 3 * (rows.zone % 2)
    options, told = (
        {"num_leaves": 2, "min_data_per_group": 5},
        {"categorical_feature": ["zone", "side"]},
    )
    result = refitted(light(**options).fit(rows, y, **told), rows, y)
    full, without = (
        cross_val_score(light(**options), table, y, cv=2, params=told).mean()
        for table in (rows, rows.drop(columns="b"))
    )
    assert (result.baseline["r2"], result.importances[0].mean) == pytest.approx(
        (full, full - without)
    )


@pytest.mark.parametrize(
    "build", [light, extreme, lambda: GradientBoostingRegressor(n_estimators=3)]
)
def test_refits_warn_of_weights_that_they_lack(build):
    weights = np.exp(OFFSET)
    weighted = build().fit(X, Y, sample_weight=weights)
    assert "weights" in warned(refitted(weighted))["refit_differs"].message
    assert "refit_differs" not in warned(refitted(weighted, sample_weight=weights))
    assert "refit_differs" not in warned(refitted(build().fit(X, Y)))
