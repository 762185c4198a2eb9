"""Models of scikit-learn alone."""

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.base import clone

from tests.interpret_core.models.drawn.case import draw_rows, pick
from tests.interpret_core.models.drawn.wrappers import (
    WRAPPERS,
    Unfitted,
    encode,
    fit,
    own_scales,
    wrap,
)

_FEW = {"n_estimators": 4, "max_depth": 3}
_HISTOGRAM = {"max_iter": 6, "max_depth": 3, "min_samples_leaf": 5, "learning_rate": 0.3}
_STOPPED = _HISTOGRAM | {"max_iter": 30, "early_stopping": True, "n_iter_no_change": 1}
_NETWORK = {"hidden_layer_sizes": (4,), "max_iter": 15, "learning_rate_init": 0.05}

_SEVERAL_TARGETS = {
    "tree": tree.DecisionTreeRegressor(max_depth=4),
    "forest": ensemble.RandomForestRegressor(**_FEW),
    "extra_trees": ensemble.ExtraTreesRegressor(**_FEW),
    "linear": linear_model.LinearRegression(),
    "ridge": linear_model.Ridge(),
    "lasso": linear_model.Lasso(0.05),
    "mlp": neural_network.MLPRegressor(**_NETWORK),
    "neighbours": neighbors.KNeighborsRegressor(),
}
_REGRESSORS = _SEVERAL_TARGETS | {
    "boosting": ensemble.GradientBoostingRegressor(**_FEW),
    "boosting huber": ensemble.GradientBoostingRegressor(loss="huber", **_FEW),
    "boosting quantile": ensemble.GradientBoostingRegressor(loss="quantile", alpha=0.8, **_FEW),
    "histogram": ensemble.HistGradientBoostingRegressor(**_HISTOGRAM),
    "histogram early_stop": ensemble.HistGradientBoostingRegressor(**_STOPPED),
    "histogram quantile": ensemble.HistGradientBoostingRegressor(
        loss="quantile", quantile=0.2, **_HISTOGRAM
    ),
    "adaboost": ensemble.AdaBoostRegressor(n_estimators=4),
    "linear huber": linear_model.HuberRegressor(),
    "linear quantile": linear_model.QuantileRegressor(quantile=0.7, alpha=0.01),
    "glm normal": linear_model.TweedieRegressor(power=0),
    "svm": svm.SVR(),
    "svm linear": svm.LinearSVR(),
}
# These have the loss of counts, but no link.
_POSITIVE = {
    "tree poisson": tree.DecisionTreeRegressor(criterion="poisson", max_depth=4),
    "forest poisson": ensemble.RandomForestRegressor(criterion="poisson", **_FEW),
}
_LOG_LINK = {
    "glm poisson": linear_model.PoissonRegressor(alpha=0.1),
    "glm gamma": linear_model.GammaRegressor(alpha=0.1),
    "glm tweedie": linear_model.TweedieRegressor(power=1.5, alpha=0.1),
    "glm normal log": linear_model.TweedieRegressor(power=0, link="log", alpha=0.1),
    "histogram poisson": ensemble.HistGradientBoostingRegressor(loss="poisson", **_HISTOGRAM),
    "histogram gamma": ensemble.HistGradientBoostingRegressor(loss="gamma", **_HISTOGRAM),
    "mlp poisson": neural_network.MLPRegressor(loss="poisson", **_NETWORK),
}
_CLASSIFIERS = {
    "tree": tree.DecisionTreeClassifier(max_depth=4),
    "forest": ensemble.RandomForestClassifier(**_FEW),
    "extra_trees": ensemble.ExtraTreesClassifier(**_FEW),
    "boosting": ensemble.GradientBoostingClassifier(**_FEW),
    "histogram": ensemble.HistGradientBoostingClassifier(**_HISTOGRAM),
    "histogram early_stop": ensemble.HistGradientBoostingClassifier(**_STOPPED),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=4),
    "logistic": linear_model.LogisticRegression(),
    "ridge": linear_model.RidgeClassifier(),
    "sgd log_loss": linear_model.SGDClassifier(loss="log_loss", alpha=0.1),
    "sgd modified_huber": linear_model.SGDClassifier(loss="modified_huber", alpha=0.1),
    "svm": svm.SVC(),
    "svm linear": svm.LinearSVC(),
    "mlp": neural_network.MLPClassifier(**_NETWORK),
    "neighbours": neighbors.KNeighborsClassifier(),
    "bayes gaussian": naive_bayes.GaussianNB(),
    "bayes bernoulli": naive_bayes.BernoulliNB(),
}
_EXPONENTIAL = ensemble.GradientBoostingClassifier(loss="exponential", **_FEW)
_ESTIMATORS = {
    "real": _REGRESSORS,
    "several": _SEVERAL_TARGETS,
    "positive": _POSITIVE | _LOG_LINK,
    "binary": _CLASSIFIERS | {"boosting exponential": _EXPONENTIAL},
    "multiclass": _CLASSIFIERS,
}


def draw_scikit_learn(rng):
    target = pick(rng, *_ESTIMATORS, "real", "binary")
    name = pick(rng, *_ESTIMATORS[target])
    estimator = clone(_ESTIMATORS[target][name])
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    wrapper = pick(rng, "none", pick(rng, *WRAPPERS.get(target, ["search"])))
    categories = pick(rng, "none", pick(rng, "text", "integer", "ordered", "declared", "unseen"))
    gaps = pick(rng, "none", pick(rng, "nan", "marker", "nullable"))
    rows, explained, signal = draw_rows(rng, categories, gaps)

    takes_categories = name.startswith("histogram") and wrapper not in ("voting", "bagging")
    takes_gaps = takes_categories or (name in ("tree", "forest") and wrapper == "none")
    needs_steps = (categories != "none" and not takes_categories) or (
        gaps != "none" and not takes_gaps
    )
    has_steps = needs_steps or rng.random() < 0.2
    if categories == "declared" and not has_steps:
        estimator.set_params(categorical_features=["zone"])
    scales = _log_link if name in _LOG_LINK else _network if name == "mlp" else own_scales
    unfitted = wrap(rng, Unfitted(estimator, target, scales), wrapper)
    if has_steps:
        unfitted = encode(rng, unfitted, rows, gaps)
    traits = {"scikit-learn", name, target, f"wrapper={wrapper}", f"pipeline={has_steps}"}
    return fit(unfitted, rows, explained, signal, traits | {f"zone={categories}", f"gaps={gaps}"})


def _log_link(model):
    return {"prediction": model.predict, "raw": lambda rows: np.log(model.predict(rows))}


def _network(model):
    def last_layer(rows):
        hidden = np.maximum(np.asarray(rows, float) @ model.coefs_[0] + model.intercepts_[0], 0)
        return hidden @ model.coefs_[1] + model.intercepts_[1]

    return own_scales(model) | {"raw": last_layer}
