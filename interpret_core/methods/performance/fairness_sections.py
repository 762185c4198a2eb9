"""The sections of a page about one entry of `protected`."""

from collections.abc import Iterator, Sequence

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.sections import MOST_BARS, Section, Table, bar_table, left_out
from interpret_core.display.text import named, shorten
from interpret_core.methods.performance.outcomes import outcome_words
from interpret_core.methods.performance.schemas import Fairness, Gap, GroupRates, Proxy
from interpret_core.methods.shapley.pictures import RAW_NOTE, scale_words
from interpret_core.planning.results import scale_title
from interpret_core.planning.rule import DecisionRule

_MOST_FEATURES = 8
_RATES = {
    "selection_ratio": "Selected",
    "true_positive_rate_difference": "True positive rate",
    "false_positive_rate_difference": "False positive rate",
}


def fairness_sections(
    measures: Sequence[Fairness], proxies: Sequence[Proxy], rule: DecisionRule
) -> Iterator[Section]:
    yield _rate_section(measures, proxies, rule)
    if (first := measures[0]).gap and first.contributions:
        yield _gap_section(first.column, first.gap, first.contributions)


def _rate_section(
    measures: Sequence[Fairness], proxies: Sequence[Proxy], rule: DecisionRule
) -> Section:
    first, is_rate = measures[0], measures[0].measure in _RATES
    # The groups that the measure and the finding rest on are shown, however small they are.
    named_ones = {
        *(first.surest or ()),
        *([first.gap.highest, first.gap.lowest] if first.gap else ()),
    }
    by_size = sorted(first.rows, key=lambda level: (level not in named_ones, -first.rows[level]))
    largest = set(by_size[:MOST_BARS])
    shown = {k: rate for k, rate in first.groups.items() if k in largest and rate is not None}
    digits = digits_for(list(shown.values()))

    def cell(one: GroupRates, level: str) -> str:
        if (rate := one.groups[level]) is None:
            return "none"
        return percent(rate) if is_rate else number(rate, digits=digits)

    columns: list[GroupRates] = [first, *filter(None, [first.opposite]), *measures[1:]]
    rows = [[k, f"{first.rows[k]:,}", *(cell(one, k) for one in columns)] for k in shown]
    for ending, label in (("ratio", "Least over greatest"), ("difference", "Largest difference")):
        cells = [_gap_text(one) if one.measure.endswith(ending) else "" for one in columns]
        rows += [[label, "", *cells]] * any(cells)
    names = [_RATES.get(one.measure, "Mean prediction") for one in measures]
    names[1:1] = ["Not selected"] * bool(first.opposite)
    note, axis = "", "Share selected" if is_rate else names[0]
    if is_rate:
        # A stored result may not name its outcome, which was then the positive one.
        outcome = next(x for x in (first.outcome, rule.positive_class, "high") if x is not None)
        note = f"The rows {outcome_words(rule, outcome)} are selected. "
    if first.opposite:
        note += "Either outcome may be the one that people want, so the table has both. "
    elif rule.favourable is not None:
        note += "That is the favourable outcome, and the error rates take it as the positive one. "
        axis = f"Share that gets {shorten(rule.favourable, 30)}"
    note += "Whiskers and brackets are 95% intervals. "
    if proxies:
        note += f"The column can be told from {named([one.feature for one in proxies])}. "
    else:
        note += "No single other feature predicts the column well, though several together may. "
    note += "These are measurements, and no verdict on what is lawful."
    bars = [Bar(level, rate, first.intervals[level]) for level, rate in shown.items()]
    return Section(
        f"Fairness by {shorten(first.column, 60)}",
        note + left_out(len(largest), len(first.groups), "largest or most extreme groups"),
        [bar_chart(first.column, axis, bars)],
        Table(["Group", "Rows", *names], rows),
    )


def _gap_text(one: GroupRates) -> str:
    if one.value is None or one.ci is None:
        return ""
    if one.measure == "mean_prediction_difference":
        return f"{number(one.value)} ({interval_text(one.ci)})"
    if one.measure.endswith("ratio"):
        return f"{one.value:.2f} ({one.ci[0]:.2f} to {one.ci[1]:.2f})"
    return f"{percent(one.value)} ({percent(one.ci[0])} to {percent(one.ci[1])})"


def _gap_section(column: str, gap: Gap, contributions: dict[str, float]) -> Section:
    # JSON need not keep the order of an object's keys.
    bars = sorted((Bar(*pair) for pair in contributions.items()), key=lambda bar: -abs(bar.value))
    if len(rest := bars[_MOST_FEATURES:]) > 1:
        bars[_MOST_FEATURES:] = [Bar(f"{len(rest):,} other features", sum(b.value for b in rest))]
    note = (
        f"{named([gap.highest])} has the highest rate, and {named([gap.lowest])} the lowest. The "
        f"mean {scale_words(gap.scale, gap.output)} of the first minus that of the second is "
        f"{number(gap.value, '+')}. Each feature's part of that is its mean Shapley value in the "
        "first group, against the second."
    )
    note += RAW_NOTE * (gap.scale == "raw") + " The parts are sampled." * (not gap.exact)
    between = f"{shorten(gap.highest, 80)} minus {shorten(gap.lowest, 80)}"
    chart = bar_chart("What makes the gap", scale_title(gap.scale, gap.output), bars, [between])
    heading = f"What makes the gap by {shorten(column, 60)}"
    return Section(heading, note, [chart], bar_table("Contribution", bars))
