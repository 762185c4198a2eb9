"""Native LightGBM and XGBoost boosters, behind the prediction methods of scikit-learn."""

import json
import sys
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from interpret_core.errors import InputError


class NativeBooster(BaseEstimator, ABC):  # type: ignore[misc]
    """A booster that predicts but cannot be fitted again.

    `categories_` maps the position of each categorical feature to its levels, where the file
    has them. A DataFrame may hold those features as plain values.
    """

    booster_: Any
    categories_: dict[int, list[Any]]

    def _describe(self, names: list[str] | None, n_features: int, n_classes: int | None) -> None:
        self.n_features_in_ = n_features
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        if n_classes is not None:
            self.classes_ = np.arange(n_classes)

    @abstractmethod
    def _predict(self, X: Any, *, raw: bool) -> NDArray[Any]: ...

    def _is_classifier(self) -> bool:
        return hasattr(self, "classes_")

    def predict(self, X: Any) -> NDArray[Any]:
        if self._is_classifier():
            return np.asarray(self.predict_proba(X).argmax(axis=1))
        return self._predict(X, raw=False)

    @available_if(_is_classifier)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[Any]:
        scores = self._predict(X, raw=False)
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores

    def predict_raw(self, X: Any) -> NDArray[Any]:
        """Predictions on the link scale."""
        return self._predict(X, raw=True)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        if self._is_classifier():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_features_in_} features)"

    def _matrix(self, X: Any) -> NDArray[Any]:
        """The features in the booster's order, with levels replaced by their codes."""
        if not isinstance(X, pd.DataFrame):
            return np.asarray(X)
        X = self._in_order(X)
        if self.categories_:
            X = X.copy(deep=False)
            for position, levels in self.categories_.items():
                codes = pd.Index(levels).get_indexer(X.iloc[:, position])
                X.isetitem(position, np.where(codes < 0, np.nan, codes))
        return np.asarray(X.to_numpy(dtype=np.float64, na_value=np.nan))

    def _in_order(self, X: pd.DataFrame) -> pd.DataFrame:
        if not hasattr(self, "feature_names_in_"):
            return X
        # LightGBM writes the spaces in a name as underscores.
        position = {str(name).replace(" ", "_"): at for at, name in enumerate(X.columns)}
        position |= {str(name): at for at, name in enumerate(X.columns)}
        if absent := [name for name in self.feature_names_in_ if name not in position]:
            raise ValueError(f"The table lacks the booster's features {absent}.")
        order = [position[name] for name in self.feature_names_in_]
        return X if order == list(range(X.shape[1])) else X.iloc[:, order]


class LightGBMBooster(NativeBooster):
    def __init__(self, booster: Any) -> None:
        self.booster = self.booster_ = booster
        about = booster.dump_model(num_iteration=1)
        objective = about.get("objective", "custom").split()[0]
        n_classes = 2 if objective in ("binary", "cross_entropy") else None
        if objective.startswith("multiclass"):
            n_classes = about["num_class"]
        names = booster.feature_name()
        invented = names == [f"Column_{at}" for at in range(len(names))]
        self._describe(None if invented else names, booster.num_feature(), n_classes)
        self.categories_ = lightgbm_levels(booster)

    def _predict(self, X: Any, *, raw: bool) -> NDArray[Any]:
        return np.asarray(self.booster_.predict(self._matrix(X), raw_score=raw))


def lightgbm_levels(booster: Any) -> dict[int, list[Any]]:
    """The file lists the levels of pandas' categorical columns, but not which those were."""
    levels = booster.pandas_categorical or []
    if not levels:
        return {}
    infos = lightgbm_feature_infos(booster)
    coded = {at: info["values"] for at, info in enumerate(infos) if info and info["values"]}
    declared = booster.params.get("categorical_feature") or booster.params.get("categorical_column")
    coded_or_unused = [at for at, info in enumerate(infos) if not info or info["values"]]
    for positions in (list(coded), declared, coded_or_unused):
        if isinstance(positions, list) and len(positions) == len(levels):
            found = dict(zip(sorted(positions), levels, strict=True))
            if all(max(codes) < len(found.get(at, ())) for at, codes in coded.items()):
                return found
    raise InputError(
        "unsupported_model",
        "The LightGBM file does not say which features its category levels belong to, as happens "
        "with ordered categories. Train with unordered categories or with integer codes.",
    )


def lightgbm_feature_infos(booster: Any) -> list[dict[str, Any] | None]:
    """Each feature's range and, if it is categorical, its codes; None if it was constant."""
    infos = booster.dump_model(num_iteration=1)["feature_infos"]
    return [infos.get(name) for name in booster.feature_name()]


class XGBoostBooster(NativeBooster):
    def __init__(self, booster: Any) -> None:
        self.booster = self.booster_ = booster
        learner = json.loads(booster.save_config())["learner"]
        self._objective = learner["objective"]["name"]
        shape = learner["learner_model_param"]
        n_classes = int(shape["num_class"]) if self._objective.startswith("multi:") else None
        if self._objective in ("binary:logistic", "binary:logitraw", "binary:hinge"):
            n_classes = 2
            if int(shape.get("num_target", 1)) > 1:
                raise InputError(
                    "unsupported_model",
                    "The XGBoost model predicts several labels at once. Send one model per label.",
                )
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
        # As XGBoost's own estimators do, leave out the trees that followed an early stop.
        best = booster.attr("best_iteration")
        self._rounds = (0, 0 if best is None or self._is_linear else int(best) + 1)
        self._describe(booster.feature_names, booster.num_features(), n_classes)
        self.categories_ = xgboost_levels(booster)

    def _predict(self, X: Any, *, raw: bool) -> NDArray[Any]:
        link = {"multi:softmax": lambda margin: softmax(margin, axis=1), "binary:logitraw": expit}
        inverse = None if raw else link.get(self._objective)
        scores = self._ask(self._matrix(X), margin=raw or inverse is not None)
        return np.asarray(inverse(scores) if inverse else scores)

    def _ask(self, matrix: NDArray[Any], *, margin: bool) -> Any:
        if self._is_linear:
            data = sys.modules["xgboost"].DMatrix(matrix)
            return self.booster_.predict(data, output_margin=margin, validate_features=False)
        return self.booster_.inplace_predict(
            matrix,
            iteration_range=self._rounds,
            predict_type="margin" if margin else "value",
            validate_features=False,
        )


def xgboost_levels(booster: Any) -> dict[int, list[Any]]:
    """XGBoost stores levels since 3.1. An older file takes codes."""
    if "c" not in (booster.feature_types or ()) or not hasattr(booster, "get_categories"):
        return {}
    stored = booster.get_categories(export_to_arrow=True)
    columns = [] if stored.empty() else stored.to_arrow()
    for name, levels in columns:
        # It cuts the UTF-8 of the levels at offsets counted in characters, and loses the end.
        if (
            levels is not None
            and levels.type == "string"
            and not bytes(levels.buffers()[2]).isascii()
        ):
            raise InputError(
                "unsupported_model",
                f"The feature {name!r} has levels with characters beyond ASCII, which XGBoost "
                "garbles in its files. Train on ASCII levels or integer codes, or send a pipeline "
                "with an encoder as a skops file.",
            )
    return {at: levels.to_pylist() for at, (_, levels) in enumerate(columns) if levels is not None}


def wrap_booster(model: Any) -> Any:
    """An adapter for a raw `lightgbm.Booster` or `xgboost.Booster`; anything else unchanged."""
    for library, adapter in (("lightgbm", LightGBMBooster), ("xgboost", XGBoostBooster)):
        if isinstance(model, getattr(sys.modules.get(library), "Booster", ())):
            return adapter(model)
    return model
