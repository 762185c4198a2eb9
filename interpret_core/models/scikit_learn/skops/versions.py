"""Which estimators from another scikit-learn still predict as they did, once they are mended."""

from typing import Any

import sklearn
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from interpret_core.errors import InputError
from interpret_core.models.loading.versions import Proved, Series, series
from interpret_core.models.scikit_learn.skops import older_state

PROVED = Proved(
    "scikit-learn",
    writers=tuple((1, minor) for minor in range(3, 11)),
    readers=((1, 9), (1, 10)),
)
# Estimators that no fixture holds, and those that are proved only from some release on.
UNPROVED = {
    *("Birch", "BisectingKMeans", "DictVectorizer", "FeatureHasher"),
    *("LocalOutlierFactor", "MultiLabelBinarizer", "PatchExtractor", "PLSSVD", "SparseCoder"),
}
_PROVED_SINCE = {"IterativeImputer": (1, 6), "NearestCentroid": (1, 6)}


def refusal(version: str, reason: str) -> InputError:
    return PROVED.refusal(version, sklearn.__version__, reason)


def mend(parts: list[Any], version: str | None) -> None:
    estimators = [part for part in parts if isinstance(part, BaseEstimator)]
    for estimator in estimators:
        older_state.turn_counts_into_shares(estimator)
    writer, reader = series(version or ""), series(sklearn.__version__)
    if version is None or writer is None or reader is None or writer == reader:
        return
    # Inner estimators come first, since an outer one may ask what they can do.
    for estimator in reversed(estimators):
        if reason := _obstacle(estimator, writer, reader):
            raise refusal(version, reason)
        older_state.mend(estimator, writer)


def _obstacle(estimator: Any, writer: Series, reader: Series) -> str | None:
    name, state = type(estimator).__name__, vars(estimator)
    if name in UNPROVED or writer < _PROVED_SINCE.get(name, writer):
        return f"No test proves that its {name} works here as it did."
    if isinstance(estimator, AdaBoostClassifier) and state.get("algorithm") == "SAMME.R":
        return "AdaBoost's algorithm SAMME.R is gone."
    if isinstance(estimator, LogisticRegression) and "classes_" in state:
        return _logistic_obstacle(state, writer)
    if isinstance(estimator, GradientBoostingClassifier) and writer < (1, 4):
        start = state.get("init_", "zero")
        if state.get("n_classes_", 0) > 2 and not isinstance(start, str | DummyClassifier):
            return "Since 1.4 the scores of an `init` estimator are centred."
    if isinstance(estimator, CalibratedClassifierCV) and (writer < (1, 10)) != (reader < (1, 10)):
        pairs = state.get("calibrated_classifiers_", ())
        if not all(_calibrates_alike(pair.estimator, pair.method) for pair in pairs):
            return "Since 1.10 calibration starts from other scores of the classifier."
    return None


def _logistic_obstacle(state: dict[str, Any], writer: Series) -> str | None:
    scheme = state.get("multi_class")
    if len(state["classes_"]) == 2:
        is_gone = scheme == "multinomial"
        return "Multinomial logistic regression for two classes is gone." if is_gone else None
    solvers = ("liblinear", "newton-cholesky") if writer < (1, 6) else ("liblinear",)
    if scheme == "ovr" or (scheme != "multinomial" and state["solver"] in solvers):
        return "Logistic regression of one class against the rest now needs a OneVsRestClassifier."
    return None


def _calibrates_alike(classifier: Any, method: str) -> bool:
    """1.10 prefers probabilities to decisions, and takes their logits unless it is isotonic."""
    if not hasattr(classifier, "predict_proba"):
        return True
    return method == "isotonic" and not hasattr(classifier, "decision_function")
