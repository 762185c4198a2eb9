"""Whether predictions are right on average: in all, and from the lowest to the highest."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, ndtr

from interpret_core.data.grids import count_below
from interpret_core.errors import InputError
from interpret_core.methods.performance.agreement import Agreement, Means
from interpret_core.methods.performance.schemas import Calibration, CalibrationBin
from interpret_core.metrics import Scorer, Truth
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices, Predictions

_BINS = 10
_MATTERS = 0.05
# Each of the two tests may raise a false alarm this often, over all outputs together.
_FALSE_ALARMS = 0.01
# With fewer rows, or fewer targets that are not zero, a standard error cannot be trusted.
_FEWEST_ROWS = 20


def equal_bins(values: Floats, shares: Floats, n_bins: int) -> Indices:
    """Cut bins of equal weight, as scikit-learn does without weights. Ties leave some empty."""
    if np.ptp(shares):
        order = np.argsort(values)
        order = order[shares[order] > 0]
        ordered, before = values[order], np.cumsum(shares[order]) - shares[order]
    else:
        ordered, before = np.sort(values), np.arange(len(values))
    wanted = before[-1] * (np.arange(1, n_bins) / n_bins + 1e-12)
    return count_below(ordered[np.searchsorted(before, wanted, side="right") - 1], values)


def calibrate(one: Agreement, n_outputs: int) -> Calibration:
    whole = one.means(np.zeros(len(one.shares), dtype=np.intp), 1)
    codes = equal_bins(one.predicted if one.order is None else one.order, one.shares, _BINS)
    bins = one.means(codes, _BINS)
    bins = Means(*(values[bins.weight > 0] for values in bins))
    predicted, observed = whole.predicted[0], whole.observed[0]
    return Calibration.model_validate(
        {
            "output": one.output,
            "kind": one.kind,
            "predicted": predicted,
            "observed": observed,
            "ci": (whole.low[0], whole.high[0]),
            "actual_over_expected": observed / predicted if one.is_amount else None,
            "bins": [
                CalibrationBin(rows=rows, predicted=own, observed=actual, ci=(low, high))
                for rows, _, own, actual, _, low, high in zip(*bins, strict=True)
            ],
            "off": _what_is_off(one, whole, bins, _FALSE_ALARMS / n_outputs),
        }
    )


def _what_is_off(one: Agreement, whole: Means, bins: Means, level: float) -> str | None:
    predicted = whole.predicted[0]
    if one.kind == "mean":
        n_rows = np.count_nonzero(one.observed * one.shares)
        size = predicted if one.is_amount else one.shares @ np.abs(one.observed)
    else:  # by the rarer outcome, so that it does not matter which one is called positive
        n_rows, size = np.count_nonzero(one.shares), min(predicted, 1 - predicted)
    if n_rows < _FEWEST_ROWS:
        return None
    least_error = max(1e-9 * size, np.finfo(float).tiny ** 0.25)
    gap = abs(whole.observed[0] - predicted)
    if gap >= _MATTERS * size and 2 * ndtr(-gap / max(whole.error[0], least_error)) < level:
        return "overall"
    full = bins.rows >= _FEWEST_ROWS
    gaps, errors = np.abs(bins.observed - bins.predicted)[full], bins.error[full].clip(least_error)
    is_clear = full.any() and chdtrc(len(gaps), ((gaps / errors) ** 2).sum()) < level
    # Chance alone leaves a gap in every bin, which must not count towards the size.
    beyond_chance = bins.weight[full] @ (gaps - errors).clip(0)
    return "bins" if is_clear and beyond_chance >= _MATTERS * size else None


def deviance_explained(study: Study, truth: Truth, answers: Predictions) -> float | None:
    """Hold the deviance against the best constant's. As in a GLM, the constant gets any offset."""
    info, offset = study.model.info, study.data.offset
    own = [name for name in info.default_metrics if name.endswith(("deviance", "log_loss"))]
    if not own:
        return None
    scorer = Scorer(own, info, has_positive=True)

    def deviance(predictions: Predictions) -> float:
        return -float(scorer(truth, predictions)[0].values[0])

    try:
        if offset is None:
            null = -(scorer.of_constant(truth, own[0]) or 0)
        else:
            raw = study.start_engine(["raw"]).baseline(["raw"])["raw"]
            if raw.shape[1] > 1:
                return None

            def of_intercept(intercept: float) -> float:
                constant = np.full((1, *raw.shape), intercept)
                return deviance(study.model.with_offset(constant, offset, scorer.responses))

            null = minimize_scalar(of_intercept, (float(raw.mean()), float(raw.mean()) + 0.1)).fun
        return 1 - deviance(answers) / null if null > 0 and np.ptp(truth.y) else None
    except InputError:  # the model's own loss need not be defined on rows scored by another
        return None
