"""Models of LightGBM and XGBoost: bare boosters, their own estimators, and those inside others."""

from functools import partial

import lightgbm as lgb
import numpy as np
import skops.io
import xgboost as xgb
from scipy.special import expit, softmax

from tests.interpret_core.models.drawn.case import (
    MARKER,
    N_ROWS,
    Case,
    both_classes,
    draw_rows,
    draw_target,
    pick,
)
from tests.interpret_core.models.drawn.wrappers import WRAPPERS, Unfitted, encode, fit, wrap

_CATEGORIES = ("none", "none", "text", "integer", "ordered", "declared", "unseen")
_QUERIES = [N_ROWS // 8] * 8

# By name: the kind of target, and the parameters where they are more than that name.
_LIGHTGBM_OBJECTIVES = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "mape"], ("real", {})),
    "reg_sqrt": ("real", {"objective": "regression", "reg_sqrt": True}),
    "quantile": ("real", {"alpha": 0.8}),
    **dict.fromkeys(["poisson", "gamma"], ("positive", {})),
    "tweedie": ("positive", {"tweedie_variance_power": 1.3}),
    **dict.fromkeys(["cross_entropy", "cross_entropy_lambda"], ("share", {})),
    "binary": ("binary", {}),
    "binary sigmoid": ("binary", {"objective": "binary", "sigmoid": 0.6}),
    "binary cross_entropy": ("binary", {"objective": "cross_entropy"}),
    "binary cross_entropy_lambda": ("binary", {"objective": "cross_entropy_lambda"}),
    **dict.fromkeys(["multiclass", "multiclassova"], ("multiclass", {"num_class": 3})),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], ("grades", {})),
}
_LIGHTGBM_MODES = {
    "gbdt": {},
    "dart": {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0},
    "rf": {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
    "goss": {"data_sample_strategy": "goss"},
    "linear_tree": {"linear_tree": True},
    "early_stop": {},
}
_XGBOOST_OBJECTIVES = {
    **dict.fromkeys(
        ["reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror"], ("real", {})
    ),
    "several targets": ("several", {"objective": "reg:squarederror"}),
    "reg:quantileerror": ("real", {"quantile_alpha": 0.8}),
    "quantiles": ("real", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.5, 0.9]}),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:squaredlogerror"], ("positive", {})),
    "reg:tweedie": ("positive", {"tweedie_variance_power": 1.3}),
    **dict.fromkeys(["survival:cox", "survival:aft"], ("positive", {})),
    "reg:logistic": ("share", {}),
    **dict.fromkeys(["binary:logistic", "binary:logitraw", "binary:hinge"], ("binary", {})),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], ("multiclass", {"num_class": 3})),
    **dict.fromkeys(["rank:pairwise", "rank:ndcg"], ("grades", {})),
}
_XGBOOST_MODES = {
    "gbtree": {},
    "dart": {"booster": "dart", "rate_drop": 0.4},
    "rf": {"num_parallel_tree": 3, "subsample": 0.7},
    "gblinear": {"booster": "gblinear", "updater": "coord_descent", "learning_rate": 0.2},
    "multi_output_tree": {"multi_strategy": "multi_output_tree"},
    "early_stop": {},
}
# scikit-learn's wrappers take an estimator's own outputs at their word, so these go inside them.
_PLAIN = {"regression", "huber", "binary", "multiclass"}
_PLAIN |= {"reg:squarederror", "binary:logistic", "multi:softprob"}


def draw_lightgbm(rng):
    name, form = _draw_objective(rng, _LIGHTGBM_OBJECTIVES)
    target, own = _LIGHTGBM_OBJECTIVES[name]
    mode = pick(rng, *_LIGHTGBM_MODES)
    if (mode == "early_stop" and form == "wrapped") or (
        mode == "linear_tree" and name in ("regression_l1", "mape", "quantile")
    ):
        mode = "gbdt"
    categories = pick(rng, *_CATEGORIES)
    gaps = pick(rng, "none", "nan", "nullable", "nan" if mode == "linear_tree" else "zero")
    rows, explained, signal = draw_rows(rng, categories, gaps)
    traits = {"lightgbm", name, mode, form, f"zone={categories}", f"gaps={gaps}"}
    params = {"objective": name, "num_leaves": 5, "min_child_samples": 5, "learning_rate": 0.3}
    params |= {"min_data_per_group": 5, "zero_as_missing": gaps == "zero", "verbose": -1}
    params |= {"n_jobs": 1} | own | _LIGHTGBM_MODES[mode]
    scales = partial(_lightgbm_scales, params=params, target=target)
    told = {"categorical_feature": ["zone"]} if categories == "declared" else {}
    told |= {"group": _QUERIES} if target == "grades" else {}
    y, held_y = draw_target(signal, target), draw_target(_held_out(rng, signal), target)
    rounds, stop = 6, {}
    if mode == "early_stop":
        rounds, stop = 20, {"callbacks": [lgb.early_stopping(2, verbose=False)]}

    if form == "bare":
        data = lgb.Dataset(rows, y, **told)
        if stop:
            stop["valid_sets"] = [lgb.Dataset(rows, held_y, reference=data, **told)]
        booster = lgb.train(
            params, data, rounds, keep_training_booster=pick(rng, True, False), **stop
        )
        savers = {"model.txt": booster.save_model, "model.skops": partial(skops.io.dump, booster)}
        return Case(booster, explained, scales(booster), traits, savers)

    kinds = {
        "binary": lgb.LGBMClassifier,
        "multiclass": lgb.LGBMClassifier,
        "grades": lgb.LGBMRanker,
    }
    estimator = kinds.get(target, lgb.LGBMRegressor)(n_estimators=rounds, **params)
    unfitted = Unfitted(estimator, target, lambda model: scales(model.booster_))
    if form == "wrapped":
        return _fit_wrapped(rng, unfitted, rows, explained, signal, traits)
    if stop:
        stop |= {"eval_set": [(rows, held_y)]}
        stop |= {"eval_group": [_QUERIES]} if target == "grades" else {}
    case = fit(unfitted, rows, explained, signal, traits, **told, **stop)
    case.savers["model.txt"] = case.model.booster_.save_model
    return case


def _lightgbm_scales(booster, params, target):
    def raw(rows):
        total = booster.predict(rows, raw_score=True)
        return total / booster.current_iteration() if params.get("boosting_type") == "rf" else total

    def probability(rows):
        if params["objective"] == "cross_entropy_lambda":  # it predicts a rate of events
            return both_classes(1 - np.exp(-booster.predict(rows)))
        own = booster.predict(rows)
        return both_classes(own) if own.ndim == 1 else own / own.sum(axis=1, keepdims=True)

    # A file does not say whether a cross entropy was fitted to classes or to shares.
    is_either = params["objective"].startswith("cross_entropy")
    classifies = target in ("binary", "multiclass")
    scales = {"raw": raw}
    if classifies or is_either:
        scales["probability"] = probability
    if not classifies or is_either:
        scales["prediction"] = booster.predict
    return scales


def draw_xgboost(rng):
    name, form = _draw_objective(rng, _XGBOOST_OBJECTIVES)
    form = "bare" if name == "survival:aft" else form
    target, own = _XGBOOST_OBJECTIVES[name]
    mode = pick(rng, *_XGBOOST_MODES)
    refits_leaves = name in ("reg:absoluteerror", "reg:quantileerror", "quantiles")
    if (mode == "early_stop" and form == "wrapped") or (
        refits_leaves and mode in ("gblinear", "multi_output_tree")
    ):
        mode = "gbtree"
    has_categories = mode not in ("gblinear", "multi_output_tree")
    categories = pick(rng, *_CATEGORIES) if has_categories else "none"
    gaps = pick(rng, "none", "nan", "nullable", "nan" if form == "bare" else "marker")
    rows, explained, signal = draw_rows(rng, categories, gaps)
    traits = {"xgboost", name, mode, form, f"zone={categories}", f"gaps={gaps}"}
    params = {"objective": name, "max_depth": 3, "n_jobs": 1, "verbosity": 0}
    params |= own | _XGBOOST_MODES[mode]
    reading = {"enable_categorical": True, "missing": MARKER if gaps == "marker" else np.nan}
    if categories == "declared" and form != "wrapped":
        reading["feature_types"] = ["c" if column == "zone" else "q" for column in rows]
    y, held_y = draw_target(signal, target), draw_target(_held_out(rng, signal), target)
    queries = {"group": _QUERIES} if target == "grades" else {}
    rounds, stop = (20, {"early_stopping_rounds": 2}) if mode == "early_stop" else (6, {})

    def known(table):
        """XGBoost refuses a level that it has not seen; Paribus makes it a gap and says so."""
        if categories != "unseen" or not hasattr(table, "zone"):
            return table
        return table.assign(zone=table.zone.cat.set_categories(rows.zone.cat.categories))

    if form == "bare":

        def matrix(labels):
            bounds = {"label_lower_bound": labels, "label_upper_bound": labels}
            return xgb.DMatrix(
                rows, labels, **reading, **queries, **(bounds if "aft" in name else {})
            )

        held = [(matrix(held_y), "held")]
        model = xgb.train(params, matrix(y), rounds, evals=held, verbose_eval=False, **stop)
        scales = _xgboost_scales(model, name, target, lambda t: xgb.DMatrix(known(t), **reading))
        case = Case(
            model, explained, scales, traits, {"model.skops": partial(skops.io.dump, model)}
        )
    else:
        kinds = {
            "binary": xgb.XGBClassifier,
            "multiclass": xgb.XGBClassifier,
            "grades": xgb.XGBRanker,
        }
        if name == "quantiles":
            params["quantile_alpha"] = np.array(params["quantile_alpha"])
        estimator = kinds.get(target, xgb.XGBRegressor)(
            n_estimators=rounds, **params, **reading, **stop
        )
        unfitted = Unfitted(estimator, target, lambda m: _xgboost_scales(m, name, target, known))
        if form == "wrapped":
            return _fit_wrapped(rng, unfitted, rows, explained, signal, traits)
        told = {"eval_set": [(rows, held_y)], "verbose": False} | queries
        told |= {"eval_group": [_QUERIES]} if queries else {}
        case = fit(unfitted, rows, explained, signal, traits, **told)
    if gaps != "marker":  # XGBoost's own files do not record it
        case.savers |= dict.fromkeys(["model.json", "model.ubj"], case.model.save_model)
    return case


def _xgboost_scales(model, objective, target, prepare):
    """A Booster's own `predict` uses every round, and an estimator's stops at the best one."""

    def raw(rows):
        return model.predict(prepare(rows), output_margin=True).astype(float)

    scales = {"raw": raw}
    if target == "multiclass":
        scales["probability"] = lambda rows: softmax(raw(rows), axis=1)
    elif target != "binary":
        scales["prediction"] = lambda rows: model.predict(prepare(rows))
    elif objective != "binary:hinge":
        scales["probability"] = lambda rows: both_classes(expit(raw(rows)))
    return scales


def _draw_objective(rng, objectives):
    form = pick(rng, "bare", "bare", "estimator", "estimator", "wrapped")
    names = [name for name in objectives if form != "wrapped" or name in _PLAIN]
    return pick(rng, *names), form


def _held_out(rng, signal):
    """So noisy that the score on it soon stops improving."""
    return signal / 3 + rng.normal(size=len(signal))


def _fit_wrapped(rng, unfitted, rows, explained, signal, traits):
    wrapper = pick(rng, "none", *WRAPPERS[unfitted.target])
    if wrapper == "one_vs_rest" and unfitted.target == "multiclass":
        binary = "binary" if "lightgbm" in traits else "binary:logistic"
        unfitted.estimator.set_params(objective=binary, num_class=1)
    # Only steps before it keep a wrapper from handing XGBoost a level that it has not seen.
    needs_steps = wrapper in ("none", "voting", "bagging") or {"xgboost", "zone=unseen"} <= traits
    has_steps = needs_steps or pick(rng, True, False)
    unfitted = wrap(rng, unfitted, wrapper)
    if has_steps:
        unfitted = encode(rng, unfitted, rows, "marker" if "gaps=marker" in traits else "nan")
    traits |= {f"wrapper={wrapper}", f"pipeline={has_steps}"}
    return fit(unfitted, rows, explained, signal, traits)
