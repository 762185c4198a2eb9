"""A LightGBM model: its objective, its link and what its training was told."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_expit, softmax

from interpret_core.models.booster import BoosterPredictor
from interpret_core.models.columns import Columns, Origin, table_origins
from interpret_core.models.forest import Forest
from interpret_core.models.info import ModelOptions
from interpret_core.models.lightgbm import files
from interpret_core.models.lightgbm.levels import Recorded, place_levels
from interpret_core.models.lightgbm.trees import entries, read_trees
from interpret_core.models.link import Link
from interpret_core.models.predictor import Loss
from interpret_core.types import Array, Estimator, Floats

_LINKS: dict[str, Any] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "identity"),
    **dict.fromkeys(["mape", "lambdarank", "rank_xendcg", "custom"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}
_LOSSES = {
    **{name: name for name in ("poisson", "gamma", "tweedie", "quantile")},
    **dict.fromkeys(["lambdarank", "rank_xendcg"], "rank"),
    "regression_l1": "median",
}
_LOSS_PARAMETERS = {"tweedie": "tweedie_variance_power", "quantile": "alpha"}
_ROUNDS = re.compile(r"n(um)?_(iter(ation)?|tree|round|boost_round)s?|nrounds|max_iter")
_PATIENCE = re.compile(r"early_stopping(_rounds?)?|n_iter_no_change")
_CATEGORIES = re.compile(r"cat(egorical)?_(feature|column)s?")


class LightGBMPredictor(BoosterPredictor):
    library = "lightgbm"
    files = files
    has_trees = True
    offset_keyword = "init_score"

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        if self.is_bare:
            self.name = "LightGBMBooster"
        self.booster = estimator if self.is_bare else estimator.booster_
        text = self.booster.model_to_string(num_iteration=1)
        header, _, self._first_tree = text.partition("\nTree=")
        self._header = entries(header)
        self._params = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
        self.objective, *settings = self._header.get("objective", "custom").split()
        names, self.n_features = self.booster.feature_name(), self.booster.num_feature()
        made_up = names == [f"Column_{position}" for position in range(len(names))]
        self.features = None if made_up else names
        # A forest's raw score is the sum of its trees, but its link takes their mean.
        self._divisor = _n_rounds(self.booster) if "average_output" in self._header else 1
        self.missing = 0.0 if self._params.get("zero_as_missing") == "1" else None

        n_scores = int(self._header["num_tree_per_iteration"])
        n_classes = n_scores if self.objective.startswith("multiclass") else None
        if self.objective in ("binary", "cross_entropy"):
            n_classes = 2
        is_classifier = hasattr(estimator, "classes_") or bool(options.classes)
        self.link = _link(self.objective, settings, is_classifier)
        self.gives_probabilities = self.objective not in ("multiclassova", "cross_entropy_lambda")
        self._set_task(n_classes, n_scores, options)
        parameter = self._params.get(_LOSS_PARAMETERS.get(self.objective, ""))
        self.loss = Loss(_LOSSES.get(self.objective, ""), (float(parameter),) if parameter else ())
        self.can_refit = not self.is_bare and self.loss.name != "rank"

    def _ask(self, inputs: Any, *, raw: bool) -> Array:
        return self._ask_as_owner(self.estimator, inputs, None, raw=raw)[0]

    def _ask_as_owner(
        self, whole: Estimator, inputs: Any, offset: Floats | None, *, raw: bool
    ) -> tuple[Array, bool]:
        """LightGBM leaves adding an offset to its caller."""
        call = getattr(whole, "predict_proba", whole.predict)
        scores = np.asarray(call(inputs, raw_score=True) if raw else call(inputs))
        return scores / self._divisor if raw else scores, False

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        super().find_columns(origins, found)
        recorded = [Recorded.parse(text) for text in self._header["feature_infos"].split()]
        for origin, one in zip(origins, recorded, strict=True):
            if one.codes:
                found.add_levels(origin)
        if lists := self.booster.pandas_categorical:
            found.place_levels = partial(place_levels, lists, recorded, origins)

    def forest(self) -> Forest:
        return read_trees(self.booster.model_to_string(), self._link_of_trees(), self._divisor)

    def split_gains(self) -> Floats:
        return np.asarray(self.booster.feature_importance("gain"), dtype=float)

    @classmethod
    def recorded_params(cls, estimator: Estimator) -> dict[str, Any]:
        if not estimator.__sklearn_is_fitted__():
            return {}
        fitted, params = cls(estimator, ModelOptions()), estimator.get_params()
        # A refit has no rows to stop on, so it takes the rounds that the stop chose.
        found: dict[str, Any] = {name: 0 for name in params if _PATIENCE.fullmatch(name)}
        rounds = _n_rounds(fitted.booster)
        if fitted.booster.best_iteration > 0 or rounds > estimator.n_estimators:
            names = ["n_estimators", *filter(_ROUNDS.fullmatch, params)]
            found |= dict.fromkeys(names, rounds)
        columns = Columns()
        fitted.find_columns(table_origins(fitted.n_features or 0), columns)
        declared = fitted._params.get("categorical_feature", "")
        positions = {*columns.categorical, *map(int, re.findall(r"\b\d+\b", declared))}
        if positions and not any(map(_CATEGORIES.fullmatch, params)):
            found["categorical_column"] = sorted(positions)
        return found

    def fit_keywords(self, clone: Estimator) -> dict[str, Any]:
        """Pass the categories to `fit`, as `category` columns override the clone's parameter."""
        positions = clone.get_params().get("categorical_column")
        return {"categorical_feature": positions} if positions else {}

    def lost_in_refits(self, has_weights: bool) -> Iterator[str]:
        yield from super().lost_in_refits(has_weights)
        rate = float(self._params.get("learning_rate", self.estimator.learning_rate))
        aliases = {"eta", "shrinkage_rate"} & self.estimator.get_params().keys()
        if not aliases and not np.isclose(rate, self.estimator.learning_rate, rtol=1e-4):
            yield "a learning rate that changed from round to round"

    def _was_weighted(self) -> bool:
        """Under squared error, a leaf's weight differs from its count only if rows had weights."""
        tree = entries(self._first_tree.partition("\nend of trees")[0])
        if self.objective != "regression" or not tree.get("leaf_weight"):
            return False
        weights, counts = (np.array(tree[k].split(), float) for k in ("leaf_weight", "leaf_count"))
        is_sampled = "goss" in map(self._params.get, ("boosting", "data_sample_strategy"))
        is_exact = self._params.get("use_quantized_grad") != "1" and len(counts) > 1
        return is_exact and not is_sampled and not np.allclose(weights, counts, rtol=1e-4)


def _n_rounds(booster: Any) -> int:
    return int(
        booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
    )


def _link(objective: str, settings: list[str], is_classifier: bool) -> Link | None:
    scale = float(dict(setting.partition(":")[::2] for setting in settings).get("sigmoid", 1))
    if "sqrt" in settings:
        return Link("other", inverse=lambda raw: raw * np.abs(raw))
    if objective == "multiclassova":  # each class has a model of its own, so they need scaling
        return Link("other", inverse=lambda raw: softmax(log_expit(raw * scale), axis=-1))
    if objective == "cross_entropy_lambda":  # it predicts a rate, whose probability is the logit's
        return Link("logit") if is_classifier else Link("other", inverse=partial(np.logaddexp, 0))
    return Link(_LINKS[objective], scale) if objective in _LINKS else None
