"""From a model, and what its owner says of it, to the facts that are recorded."""

from interpret_core.errors import InputError, counted, listing
from interpret_core.models.info import ModelInfo, ModelOptions
from interpret_core.models.predictor import Loss, Predictor
from interpret_core.models.scikit_learn.prune import weight_keyword
from interpret_core.types import Estimator, Label, as_label

_STATISTICS = {
    **{name: name for name in ("quantile", "expectile", "rank", "survival", "anomaly")},
    "median": "quantile",
    "hazard": "survival",
}


def describe(
    estimator: Estimator,
    final: Predictor,
    features: list[str] | None,
    n_features: int,
    options: ModelOptions,
) -> ModelInfo:
    classes = _classes(final, options.classes)
    loss = Loss() if classes else final.loss
    levels = {"median": (0.5,), "quantile": loss.parameters, "expectile": loss.parameters}
    quantiles = list(levels.get(loss.name, ()))
    able = {
        "probability": "probability" in final.scales,
        "raw": "raw" in final.scales or (classes is None and final.link is not None),
        "refit": final.can_refit,
        "weighted_refit": final.can_refit and weight_keyword(estimator) is not None,
        "trees": final.has_trees,
        "offset": final.link is not None,
    }
    return ModelInfo(
        estimator=final.name,
        task="regression" if classes is None else "binary" if len(classes) == 2 else "multiclass",
        features=_features(features, n_features, options.features),
        n_features=n_features,
        classes=classes,
        n_outputs=final.n_outputs,
        abilities=[ability for ability, has in able.items() if has],
        default_metrics=_default_metrics(final, loss),
        statistic=_STATISTICS.get(loss.name, "mean"),
        quantiles=(quantiles * final.n_outputs if len(quantiles) == 1 else quantiles) or None,
        tweedie_power=loss.parameters[0] if loss.name == "tweedie" and loss.parameters else None,
    )


def _features(own: list[str] | None, count: int, given: list[str] | None) -> list[str] | None:
    if given is None or given == own:
        return own
    if own:
        fault = f"The model has names of its own, {listing(own)}. Leave 'features' out."
    elif len(set(given)) != count or len(given) != count:
        fault = f"The model takes {counted(count, 'column')}. Name each once in 'features'."
    else:
        return given
    raise InputError("invalid_params", fault, option="features")


def _classes(final: Predictor, given: list[Label] | None) -> list[Label] | None:
    own = None if final.classes is None else [as_label(label) for label in final.classes]
    if own is not None and len(own) < 2:
        raise InputError(
            "unsupported_model", "The classifier knows one class only. Fit it on at least two."
        )
    if given is None or list(map(str, given)) == list(map(str, own or ())):
        return own
    if own is None:
        fault = f"This {final.name} is a regressor. Leave 'classes' out."
    elif len(set(given)) != len(own) or len(given) != len(own):
        fault = f"The model has {len(own)} classes. Give 'classes' that many different labels."
    elif _would_mislabel(own, given):
        fault = (
            f"The model has labels of its own, in the order {listing(own)}. Leave 'classes' out."
        )
    else:
        return given
    raise InputError("invalid_params", fault, option="classes")


def _would_mislabel(own: list[Label], given: list[Label]) -> bool:
    """Only the codes 0, 1 and so on may be given new labels among their own."""
    if isinstance(own[0], str):
        return bool(set(own) & set(given))
    are_codes = not isinstance(own[0], bool) and own == list(range(len(own)))
    ours, theirs = ([str(c).lower().removesuffix(".0") for c in labels] for labels in (own, given))
    return not are_codes and ours != theirs and set(ours) == set(theirs)


def _default_metrics(final: Predictor, loss: Loss) -> list[str]:
    """The model's own loss first, and then the score that people know."""
    if final.classes:
        return ["neg_log_loss", "accuracy"] if "probability" in final.scales else ["accuracy"]
    if loss.name in ("poisson", "gamma"):
        # A GLM's own score is its deviance on another scale, so R² would be a stranger to it.
        is_glm = hasattr(final.estimator, "_base_loss")
        return [f"neg_mean_{loss.name}_deviance", *([] if is_glm else ["r2"])]
    if loss.name == "tweedie" and loss.parameters:
        return ["neg_mean_tweedie_deviance", "r2"]
    if loss.name == "median":
        return ["neg_mean_absolute_error", "r2"]
    if loss.name == "quantile" and loss.parameters:
        return ["neg_mean_pinball_loss"]
    if loss.name in ("rank", "survival"):
        return ["concordance_index"]
    if loss.name == "hazard":
        return ["hazard_concordance_index"]
    return [] if loss.name in _STATISTICS else ["r2"]
