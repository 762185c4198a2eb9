"""An XGBoost model: its objective, its link and what its training was told."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logit

from interpret_core.errors import InputError
from interpret_core.models.booster import BoosterPredictor, is_whole
from interpret_core.models.columns import Columns, Levels, Origin
from interpret_core.models.forest import Forest
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link
from interpret_core.models.predictor import Loss, several_labels
from interpret_core.models.xgboost import files
from interpret_core.models.xgboost.trees import read_trees
from interpret_core.notices import Notice
from interpret_core.types import Array, Estimator, Floats

# By the objective's name after its colon.
_LINKS: dict[str, Any] = {
    **dict.fromkeys(["squarederror", "squaredlogerror", "pseudohubererror"], "identity"),
    **dict.fromkeys(["absoluteerror", "quantileerror", "expectileerror"], "identity"),
    **dict.fromkeys(["ndcg", "map", "pairwise", "logitraw"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie", "cox", "aft"], "log"),
    **dict.fromkeys(["softprob", "softmax"], "softmax"),
    "logistic": "logit",
}
_LOSSES = {
    **{name: name for name in ("poisson", "gamma", "tweedie")},
    **dict.fromkeys(["ndcg", "map", "pairwise"], "rank"),
    "aft": "survival",
    "cox": "hazard",
    "absoluteerror": "median",
    "quantileerror": "quantile",
    "expectileerror": "expectile",
}
_LOSS_PARAMETERS = ("tweedie_variance_power", "quantile_alpha", "expectile_alpha")


class XGBoostPredictor(BoosterPredictor):
    library = "xgboost"
    files = files
    absent = np.nan
    offset_keyword = "base_margin"

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        if self.is_bare:
            self.name = "XGBoostBooster"
        self.booster = estimator if self.is_bare else estimator.get_booster()
        learner = json.loads(self.booster.save_config())["learner"]
        self.objective, self._shape = learner["objective"]["name"], learner["learner_model_param"]
        task, _, kind = self.objective.partition(":")
        self.features, self.n_features = self.booster.feature_names, self.booster.num_features()
        self.has_trees = learner["gradient_booster"]["name"] != "gblinear"
        # A saved booster forgets its marker for gaps.
        missing = options.missing_value if self.is_bare else estimator.missing
        self.missing = None if missing is None or np.isnan(missing) else float(missing)
        # Only the wrappers leave out the rounds after an early stop.
        self._n_rounds, best = (
            self.booster.num_boosted_rounds(),
            self.booster.attr("best_iteration"),
        )
        self._stop = self._n_rounds if best is None else min(int(best) + 1, self._n_rounds)
        self._n_used = self._stop if self.has_trees and not self.is_bare else self._n_rounds

        n_targets = int(self._shape.get("num_target", 1))
        self._n_scores = max(int(self._shape["num_class"]), n_targets)
        n_classes = {"binary": 2, "multi": self._n_scores}.get(task)
        self.link = Link(_LINKS[kind]) if kind in _LINKS else None
        if kind == "quantileerror" and n_targets > 1 and self._release >= (3, 4):
            self.link = None  # it puts the quantiles in order
        self.gives_probabilities = kind not in ("logitraw", "softmax")
        if kind == "logitraw" and (self.is_bare or hasattr(estimator, "classes_")):
            # The wrapper takes the margin for a probability when it picks a class.
            self.link = Link("logit", threshold=0.0 if self.is_bare else 0.5)
        self._set_task(n_classes, self._n_scores, options)
        if self.classes and n_targets > 1:
            raise several_labels()
        self.loss = Loss(_LOSSES.get(kind, ""), _loss_parameters(learner["objective"]))
        self.can_refit = not self.is_bare and self.loss.name != "rank" and kind != "aft"
        if self.is_bare:
            _stored_levels(self.booster)

    def _ask(self, inputs: Any, *, raw: bool) -> Array:
        missing = np.nan if self.missing is None else self.missing
        # An offset takes the place of the intercept.
        margin = np.zeros((inputs.shape[0], self._n_scores)) if self.has_offset else None
        if self.has_trees:
            scores = self.booster.inplace_predict(
                inputs,
                iteration_range=(0, self._n_used),
                predict_type="margin" if raw else "value",
                missing=missing,
                validate_features=not self.is_bare,
                base_margin=margin,
            )
        else:
            matrix = sys.modules["xgboost"].DMatrix(inputs, missing=missing, base_margin=margin)
            scores = self.booster.predict(matrix, output_margin=raw, validate_features=False)
        return np.asarray(scores)

    def _ask_as_owner(
        self, whole: Estimator, inputs: Any, offset: Floats | None, *, raw: bool
    ) -> tuple[Array, bool]:
        told = {} if offset is None or self._n_scores > 1 else {"base_margin": offset}
        scale = {"output_margin": True} if raw else {}
        if self.is_bare:
            matrix = sys.modules["xgboost"].DMatrix(inputs, enable_categorical=True, **told)
            scores = whole.predict(matrix, **scale)
        elif self.classes and not raw:
            scores = whole.predict_proba(inputs, **told)
        else:
            scores = whole.predict(inputs, **scale, **told)
        return np.asarray(scores), bool(told)

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        super().find_columns(origins, found)
        try:
            levels = _stored_levels(self.booster)
        except InputError:  # a caller whose columns are categories already needs no stored levels
            levels = {}
        for position, kind in enumerate(self.booster.feature_types or []):
            if kind == "c":
                found.add_levels(origins[position], levels.get(position), typed=bool(self.features))

    def forest(self) -> Forest:
        link = self._link_of_trees()
        learner = json.loads(self._used().save_raw("json"))["learner"]
        start = np.array(json.loads(self._shape["base_score"]), np.float32).astype(float)
        if link.kind in ("log", "logit") and self.objective != "binary:logitraw":
            start = np.log(start) if link.kind == "log" else logit(start)
        offset = np.zeros(self._n_scores) + (0 if self.has_offset else start)
        nodes = read_trees(learner["gradient_booster"])
        return Forest(nodes, offset, link, np.float32, absent=np.nan, missing=self.missing)

    def split_gains(self) -> Floats:
        gains = self._used().get_score(importance_type="total_gain")
        names = self.features or [f"f{position}" for position in range(self.n_features or 0)]
        return np.array([gains.get(name, 0.0) for name in names])

    @property
    def _release(self) -> tuple[int, ...]:
        return tuple(map(int, self.versions["xgboost"].split(".")[:2]))

    def _used(self) -> Any:
        return self.booster if self._n_used == self._n_rounds else self.booster[: self._n_used]

    @classmethod
    def recorded_params(cls, estimator: Estimator) -> dict[str, Any]:
        if not estimator.__sklearn_is_fitted__() or "XGBRF" in type(estimator).__name__:
            return {}
        # A refit has no rows to stop on, so it takes the rounds that the stop chose.
        callbacks = [c for c in estimator.callbacks or () if type(c).__name__ != "EarlyStopping"]
        rounds = cls(estimator, ModelOptions())._n_used
        return {
            "n_estimators": rounds,
            "early_stopping_rounds": None,
            "callbacks": callbacks or None,
        }

    def _was_weighted(self) -> bool:
        """Under squared error, a node's weight is a whole number unless rows had weights."""
        if self.objective != "reg:squarederror" or callable(self.estimator.objective):
            return False
        boosting = json.loads(self.booster[:1].save_raw("json"))["learner"]["gradient_booster"]
        first = boosting.get("gbtree", boosting)["model"]["trees"][0]
        return not is_whole(np.array(first.get("sum_hessian", [0])))

    def notices(self) -> Iterator[Notice]:
        if self.has_trees and self._stop < self._n_used:
            message = (
                f"The booster records an early stop after {self._stop:,} of its {self._n_used:,} "
                "rounds. All are used here, as by its own predict. If yours stops there, "
                f"explain booster[:{self._stop}]."
            )
            yield Notice(code="early_stop_ignored", message=message, features=[])


def _loss_parameters(objective: dict[str, Any]) -> tuple[float, ...]:
    for group in objective.values():
        for name in _LOSS_PARAMETERS:
            if isinstance(group, dict) and name in group:
                numbers = group[name].strip("[]()").split(",")
                # They are float32, so 0.9 comes back as 0.899999976.
                return tuple(float(str(np.float32(number))) for number in numbers if number)
    return ()


def _stored_levels(booster: Any) -> Levels:
    """Read the levels of each category, which XGBoost stores since 3.1."""
    if "c" not in (booster.feature_types or ()):
        return {}
    stored = booster.get_categories(export_to_arrow=True)
    columns = [] if stored.empty() else stored.to_arrow()
    for name, levels in columns:
        # It cuts the UTF-8 of the levels at offsets counted in characters, and loses the end.
        is_text = levels is not None and levels.type == "string"
        if is_text and not bytes(levels.buffers()[2]).isascii():
            raise InputError(
                "unsupported_model",
                f"The feature {name!r} has levels with characters beyond ASCII, which XGBoost "
                "garbles in its files. Train on ASCII levels or integer codes, or send a pipeline "
                "with an encoder as a skops file.",
            )
    return {at: levels.to_pylist() for at, (_, levels) in enumerate(columns) if levels is not None}
