"""Looking through pipelines, searches and ensembles of estimators."""

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from interpret_core.models.portable.estimators import as_fitted, is_sampler, package_of
from interpret_core.types import Estimator

_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}
_PIPELINES = ("sklearn", "imblearn")
_LIBRARIES = (
    *_PIPELINES,
    "lightgbm",
    "xgboost",
    "catboost",
    "onnx",
    "statsmodels",
    "interpret",
    "pandas",
)


def kind_of(estimator: Estimator) -> str:
    """The name of a scikit-learn class; empty for any other, as a subclass may act otherwise."""
    own = type(estimator)
    return own.__name__ if own.__module__.startswith("sklearn.") else ""


def is_search(estimator: Estimator) -> bool:
    return kind_of(estimator) in _SEARCHES and hasattr(estimator, "best_estimator_")


def contains_search(estimator: Estimator) -> bool:
    steps = [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else []
    return is_search(estimator) or any(map(contains_search, steps + members(estimator)))


def is_skipped(step: Estimator) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def unwrap(estimator: Estimator) -> Estimator:
    """The estimator that answers for a fitted search or a frozen model."""
    if is_search(estimator):
        return unwrap(estimator.best_estimator_)
    if type(estimator) is FrozenEstimator:
        return unwrap(estimator.estimator)
    return as_fitted(estimator)


def flatten(estimator: Estimator) -> list[Estimator]:
    """The steps in the order in which they run; the last one predicts."""
    estimator = unwrap(estimator)
    if not _is_pipeline(estimator):
        return [estimator]
    steps = [step for _, step in estimator.steps if not (is_skipped(step) or is_sampler(step))]
    return [part for step in steps for part in flatten(step)]


def resamples(estimator: Estimator) -> bool:
    """Whether a step changes the rows in training."""
    estimator = unwrap(estimator)
    steps = [step for _, step in estimator.steps] if _is_pipeline(estimator) else []
    return is_sampler(estimator) or any(map(resamples, steps))


def _is_pipeline(estimator: Estimator) -> bool:
    """Another package's subclass of `Pipeline` may act otherwise, so it does not count."""
    return type(estimator).__name__ == "Pipeline" and package_of(estimator) in _PIPELINES


def runs_own_code(estimator: Estimator) -> bool:
    """Whether it holds a function or a class that its owner may have written."""
    if package_of(estimator) not in _PIPELINES:
        return package_of(estimator) not in _LIBRARIES
    try:
        parts = estimator.get_params().values()
    except AttributeError:  # Only a class from elsewhere fails to keep its parameters.
        return True
    return any(map(_is_own_code, parts))


def _is_own_code(part: object) -> bool:
    if kind_of(part) == "FunctionTransformer":
        return getattr(part, "func", None) is not None
    acts = hasattr(part, "predict") or hasattr(part, "transform")
    return acts and package_of(part) not in _LIBRARIES


def members(estimator: Estimator) -> list[Estimator]:
    """The fitted models inside an ensemble or wrapper that see the same columns as it does."""
    kind = kind_of(estimator)
    if kind == "CalibratedClassifierCV":
        return [fold.estimator for fold in estimator.calibrated_classifiers_]
    if kind == "TransformedTargetRegressor":
        return [estimator.regressor_]
    if kind.endswith(("ThresholdClassifier", "ThresholdClassifierCV")):
        return [as_fitted(estimator).estimator_]
    if kind.startswith(("Voting", "Stacking", "OneVs", "MultiOutput")):
        return list(estimator.estimators_)
    return []
