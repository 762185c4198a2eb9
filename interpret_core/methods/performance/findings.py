"""The findings of `performance`. Each follows from the result, by a rule in the docs."""

from collections.abc import Iterator

from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.text import named
from interpret_core.errors import counted
from interpret_core.methods.cuts import where_text
from interpret_core.methods.findings import MISCALIBRATED, FindingKind, Rules
from interpret_core.methods.performance.fairness import is_unequal
from interpret_core.methods.performance.outcomes import outcome_words
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.performance.schemas import Calibration, Fairness, GroupRates
from interpret_core.methods.performance.sections import loss_words
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule, columns_of, entry_name

RULES = Rules[PerformanceResult]("performance")
_FEWEST_OF_CLASS = 5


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
    rows = f"{counted(one.rows, 'row')} with similar"
    if place in places:
        rows = f"the {counted(one.rows, 'row')} with the {places[place]}"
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
    unmet = [one for one in result.classes if one.precision is None and not one.predicted_rows]
    if not (
        never := [one for one in unmet if one.recall is not None and one.rows >= _FEWEST_OF_CLASS]
    ):
        return
    threshold = result.params.threshold
    subject = "The model" if threshold is None else f"At a threshold of {threshold:g} the model"
    classes, them = ("class", "it") if len(never) == 1 else ("classes", "them")
    labels = f"the {classes} {named([str(one.label) for one in never])}"
    although = f"although {counted(sum(one.rows for one in never), 'row', 'have')} {them}."
    message = f"{subject} never predicts {labels}, {although}"
    if result.cutoff_assumed:
        # A threshold alone would cut the probability of another class.
        is_cut = [one.label for one in never] == [result.params.positive_class]
        which = "" if is_cut else "'positive_class' and "
        message = (
            f"No row has {labels} as its likeliest, {although} That is usual for a rare class. "
            f"Set {which}'threshold' to the probability at which you act."
        )
    elif result.calibration:
        message += " Use its probabilities, or set a 'threshold' that suits the costs."
    yield CLASS_NEVER_PREDICTED(message, as_note=result.cutoff_assumed)


UNEQUAL_SELECTION = FindingKind(
    "unequal_selection", "warning", "unequal selection by {}", rank=90, needs_parameter="protected"
)
SELECTION_RATES = FindingKind("selection_rates", "info", rank=230, needs_parameter="protected")
PROXY = FindingKind(
    "proxy", "warning", "proxies for a protected column", rank=100, needs_parameter="protected"
)


@RULES.finding(UNEQUAL_SELECTION, SELECTION_RATES, PROXY)
def _protected(result: PerformanceResult) -> Iterator[Finding]:
    for entry in result.params.protected:
        name, columns = entry_name(entry), list(map(str, columns_of(entry)))
        yield _rates(next(one for one in result.fairness if one.column == name), columns, result)
        yield from _proxy(name, columns, result)


def _rates(one: Fairness, columns: list[str], result: PerformanceResult) -> Finding:
    """Every protected column gets a finding, so that nobody takes silence for equal rates."""
    is_share, rule = one.measure == "selection_ratio", DecisionRule.of(result.params)
    whats = [f"share {outcome_words(rule, one.outcome)}" if is_share else "mean prediction"]
    if one.opposite:
        whats.append(f"share {outcome_words(rule, one.opposite.outcome)}")
    sides = list(zip(filter(None, [one, one.opposite]), whats, strict=True))
    advice = ""
    if result.cutoff and result.cutoff.basis == "likeliest":
        advice = " Each row counts as its likeliest class. Set 'threshold' if you decide otherwise."
    if one.surest is None or (one.opposite and one.opposite.surest is None):
        reason = "it has only one group."
        if sum(rate is not None for rate in one.groups.values()) > 1:
            reason = f"the {whats[one.surest is not None]} is 0 in every group.{advice}"
        message = f"The groups of {named([one.column])} cannot be compared: {reason}"
        return SELECTION_RATES(message, columns)
    by = f"By {named([one.column])}, "
    if failed := [
        side for side in sides if side[0].ci and is_unequal(_ratio(side[0]), side[0].ci[1])
    ]:
        message = f"Unequal selection. {by}{'; and '.join(_gap_text(*side) for side in failed)}."
        if len(failed) < len(sides):
            message += " The four-fifths rule fails if that is the outcome that people want."
        elif one.opposite:
            message += " The four-fifths rule fails whichever outcome people want."
        elif rule.favourable is not None:
            message += " The four-fifths rule fails for the favourable outcome."
        message += (
            f"{_leader(one)}{advice} This is a measurement, and no verdict on what is lawful."
        )
        return UNEQUAL_SELECTION(message, columns)
    message = f"{by}{'; and '.join(_gap_text(*side) for side in sides)}."
    if any(is_unequal(_ratio(rates)) for rates, _ in sides):
        message += " The rows are too few to be sure of a ratio under four fifths."
    return SELECTION_RATES(message + advice, columns)


def _leader(one: Fairness) -> str:
    if not (one.gap and one.gap.value and (parts := one.contributions)):
        return ""
    gap = one.gap
    leader = max(parts, key=lambda name: parts[name] * gap.value)
    groups = named([gap.lowest, gap.highest])
    return f" {named([leader])} adds most to the gap in mean prediction between {groups}."


def _surest_rates(one: GroupRates) -> list[float]:
    return [one.groups[level] or 0 for level in one.surest or ()]


def _ratio(one: GroupRates) -> float:
    """The ratio of the surest gap. A measure that is a difference has none, and counts as 1."""
    low, high = _surest_rates(one)
    return low / high if one.measure.endswith("ratio") else 1


def _gap_text(one: GroupRates, what: str) -> str:
    assert one.surest
    rates, is_share = _surest_rates(one), one.measure == "selection_ratio"
    low, high = (percent(x) if is_share else number(x, digits=digits_for(rates)) for x in rates)
    text = f"the {what} is {low} for {named(one.surest[:1])} and {high} for {named(one.surest[1:])}"
    text += f", a ratio of {_ratio(one):.2f}" * one.measure.endswith("ratio")
    return text + f" (the surest gap among {len(one.groups)} groups)" * (len(one.groups) > 2)


def _proxy(column: str, columns: list[str], result: PerformanceResult) -> Iterator[Finding]:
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
    yield PROXY(message, [*features, *columns])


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
