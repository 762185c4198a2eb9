"""Looking through pipelines, searches and ensembles of estimators."""

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from interpret_core.types import Estimator

_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}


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
    return estimator


def flatten(estimator: Estimator) -> list[Estimator]:
    """The steps in the order in which they run; the last one predicts."""
    estimator = unwrap(estimator)
    if type(estimator) is not Pipeline:
        return [estimator]
    return [part for _, step in estimator.steps if not is_skipped(step) for part in flatten(step)]


def members(estimator: Estimator) -> list[Estimator]:
    """The fitted models inside an ensemble or wrapper that see the same columns as it does."""
    kind = kind_of(estimator)
    if kind == "CalibratedClassifierCV":
        return [fold.estimator for fold in estimator.calibrated_classifiers_]
    if kind == "TransformedTargetRegressor":
        return [estimator.regressor_]
    if kind.endswith(("ThresholdClassifier", "ThresholdClassifierCV")):
        return [estimator.estimator_]
    if kind.startswith(("Voting", "Stacking", "OneVs", "MultiOutput")):
        return list(estimator.estimators_)
    return []
