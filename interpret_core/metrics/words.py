"""Metrics as people read them: "log loss" of 0.3, where a scorer has `neg_log_loss` of -0.3."""

_WORDS = {
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "f1": "F1 score",
    "jaccard": "Jaccard index",
    "brier_score": "Brier score",
    "d2_brier_score": "share of Brier score explained",
    "d2_log_loss_score": "share of log loss explained",
    "d2_absolute_error_score": "share of absolute error explained",
    "matthews_corrcoef": "Matthews correlation",
    "max_error": "largest error",
    "mean_gamma_deviance": "gamma deviance",
    "mean_pinball_loss": "pinball loss",
    "mean_poisson_deviance": "Poisson deviance",
    "mean_tweedie_deviance": "Tweedie deviance",
    "top_k_accuracy": "top-two accuracy",
}
_AVERAGES = {
    "_ovr_weighted": "one against the rest, weighted",
    "_ovo_weighted": "one against one, weighted",
    "_ovr": "one against the rest",
    "_ovo": "one against one",
    "_micro": "micro average",
    "_macro": "macro average",
    "_weighted": "weighted average",
}


def is_loss(metric: str) -> bool:
    """Whether people read it without its minus sign, so that less is better."""
    return metric.startswith("neg_")


def metric_words(metric: str, capital: bool = False) -> str:
    """The metric's name in a sentence, or with `capital` at the start of one."""
    name, colon, parameter = metric.removeprefix("neg_").partition(":")
    detail = f" ({'quantile' if 'pinball' in name else 'power'} {parameter})" if colon else ""
    if suffix := next(filter(name.endswith, _AVERAGES), None):
        name, detail = name.removesuffix(suffix), f" ({_AVERAGES[suffix]})"
    words = _WORDS.get(name, name.replace("_", " ")) + detail
    return words[0].upper() + words[1:] if capital else words


def as_read(metric: str, score: float) -> float:
    """The number that goes with the words."""
    return 0.0 - score if is_loss(metric) else score


def interval_as_read(metric: str, ci: tuple[float, float] | None) -> tuple[float, float] | None:
    return (0.0 - ci[1], 0.0 - ci[0]) if ci and is_loss(metric) else ci


def worsening(metric: str) -> str:
    """What a fall in the score is called: "Rise in log loss", "Fall in accuracy"."""
    return f"{'Rise' if is_loss(metric) else 'Fall'} in {metric_words(metric)}"
