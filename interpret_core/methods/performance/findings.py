"""The findings of `performance`. Each follows from the result, by a rule in the docs."""

from collections.abc import Iterator

from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.text import named
from interpret_core.methods.findings import MISCALIBRATED, FindingKind, Rules
from interpret_core.methods.performance.cuts import where_text
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.performance.schemas import Calibration, Fairness
from interpret_core.methods.performance.sections import loss_words, selection_words
from interpret_core.planning.results import Finding

RULES = Rules[PerformanceResult]("performance")
_FEWEST_OF_CLASS = 5
# The ratio of two rates is below the first, and its whole interval below the second.
_FOUR_FIFTHS, _SURE_RATIO = 0.8, 0.9


@RULES.finding(MISCALIBRATED)
def _miscalibrated(result: PerformanceResult) -> Iterator[Finding]:
    if not (off := [one for one in result.calibration if one.off]):
        return
    first, *others = sorted(off, key=lambda one: one.off != "overall")
    message = _overall_text(first) if first.off == "overall" else _bins_text(first)
    if others:
        message += f" The predictions of {named([str(o.output) for o in others])} are off too."
    yield MISCALIBRATED(f"Miscalibrated: {message}")


def _pair_text(own: Calibration, predicted: float, observed: float) -> str:
    target = "" if own.output is None else f" of output {own.output}"
    if own.kind == "probability":
        return (
            f"the mean probability of {own.output!r} is {percent(predicted)}, but its actual "
            f"share is {percent(observed)}"
        )
    if own.kind == "coverage":
        return (
            f"{percent(predicted)} of the targets should lie at or below the prediction{target}, "
            f"but {percent(observed)} do"
        )
    digits = digits_for([predicted, observed])
    return (
        f"the mean prediction{target} is {number(predicted, digits=digits)}, but the mean target "
        f"is {number(observed, digits=digits)}"
    )


def _overall_text(own: Calibration) -> str:
    text = _pair_text(own, own.predicted, own.observed)
    if own.actual_over_expected is None or own.kind == "coverage":
        return f"{text}."
    ci = interval_text([end / own.predicted for end in own.ci])
    return f"{text}. Actual over expected is {number(own.actual_over_expected)} ({ci})."


def _bins_text(own: Calibration) -> str:
    def sure_gap(place: int) -> float:
        one = own.bins[place]
        return max(one.ci[0] - one.predicted, one.predicted - one.ci[1])

    place = max(range(len(own.bins)), key=sure_gap)
    one, places = own.bins[place], {0: "lowest", len(own.bins) - 1: "highest"}
    rows = f"{one.rows:,} rows with similar"
    if place in places:
        rows = f"the {one.rows:,} rows with the {places[place]}"
    return f"among {rows} predictions, {_pair_text(own, one.predicted, one.observed)}."


CLASS_NEVER_PREDICTED = FindingKind(
    "class_never_predicted",
    "warning",
    "a class that is never predicted",
    rank=80,
    needs_scores=True,
)


@RULES.finding(CLASS_NEVER_PREDICTED)
def _never_predicted(result: PerformanceResult) -> Iterator[Finding]:
    never = [
        one
        for one in result.classes
        if one.precision is None and one.recall is not None and one.rows >= _FEWEST_OF_CLASS
    ]
    if not never:
        return
    threshold = result.params.threshold
    subject = "The model" if threshold is None else f"At a threshold of {threshold:g} the model"
    classes, them = ("class", "it") if len(never) == 1 else ("classes", "them")
    message = (
        f"{subject} never predicts the {classes} {named([str(one.label) for one in never])}, "
        f"although {sum(one.rows for one in never):,} rows have {them}."
    )
    if result.calibration:
        message += " Use its probabilities, or choose a threshold that suits the costs."
    yield CLASS_NEVER_PREDICTED(message)


UNEQUAL_SELECTION = FindingKind(
    "unequal_selection", "warning", "unequal selection by {}", rank=90, needs_parameter="protected"
)
SELECTION_RATES = FindingKind("selection_rates", "info", rank=230, needs_parameter="protected")
PROXY = FindingKind(
    "proxy", "warning", "proxies for a protected column", rank=100, needs_parameter="protected"
)


@RULES.finding(UNEQUAL_SELECTION, SELECTION_RATES, PROXY)
def _protected(result: PerformanceResult) -> Iterator[Finding]:
    for column in result.params.protected:
        yield _rates(next(one for one in result.fairness if one.column == column), result)
        yield from _proxy(str(column), result)


def _rates(one: Fairness, result: PerformanceResult) -> Finding:
    """Always, so that nobody takes silence about a protected column for equal rates."""
    is_rate, column = one.measure == "selection_ratio", named([one.column])
    what = f"share {selection_words(result.params)}" if is_rate else "mean prediction"
    if one.surest is None or one.ci is None:
        n_groups = sum(rate is not None for rate in one.groups.values())
        reason = "it has only one group" if n_groups < 2 else f"the {what} is 0 in every group"
        message = f"The groups of {column} cannot be compared: {reason}."
        return SELECTION_RATES(message, [one.column])
    low, high = (one.groups[level] or 0 for level in one.surest)
    texts = [
        percent(x) if is_rate else number(x, digits=digits_for([low, high])) for x in (low, high)
    ]
    message = (
        f"By {column}, the {what} is {texts[0]} for {named(one.surest[:1])} and {texts[1]} for "
        f"{named(one.surest[1:])}"
    )
    is_ratio = one.measure.endswith("ratio")
    message += f", a ratio of {low / high:.2f}" if is_ratio else ""
    message += "." if len(one.groups) == 2 else f": the surest gap among {len(one.groups)} groups."
    if is_ratio and low < _FOUR_FIFTHS * high and one.ci[1] < _SURE_RATIO:
        message += " This is a measurement, and no verdict on what is lawful."
        return UNEQUAL_SELECTION(f"Unequal selection. {message}", [one.column])
    if is_ratio and low < _FOUR_FIFTHS * high:
        message += " The rows are too few to be sure of that gap."
    return SELECTION_RATES(message, [one.column])


def _proxy(column: str, result: PerformanceResult) -> Iterator[Finding]:
    if not (own := [one for one in result.proxies if one.column == column]):
        return
    features = [one.feature for one in own]
    verb, strength = (
        ("predicts", "strength") if len(own) == 1 else ("each predict", "strength up to")
    )
    message = (
        f"{named(features)} {verb} {named([column])} well ({strength} {own[0].strength:.2f}, where "
        "1 is perfectly), so a model can treat its groups differently without that column."
    )
    yield PROXY(message, [*features, column])


WEAK_SPOT = FindingKind("weak_spot", "warning", "a weak spot", rank=130, needs_scores=True)


@RULES.finding(WEAK_SPOT)
def _weak_spot(result: PerformanceResult) -> Iterator[Finding]:
    if not result.weak_spots:
        return
    first, *others = result.weak_spots
    message = (
        f"Weak spot: on the {first.rows:,} rows where {where_text(first.conditions)}, the "
        f"{loss_words(first.metric)} is {number(first.loss)}, against "
        f"{number(first.overall_loss)} on all rows."
    )
    message += "".join(f" It is also high where {where_text(one.conditions)}." for one in others)
    columns = [condition.column for one in (first, *others) for condition in one.conditions]
    yield WEAK_SPOT(message, dict.fromkeys(columns))
