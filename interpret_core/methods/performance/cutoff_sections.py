"""The sections of a page that help to choose a cut-off."""

from collections.abc import Iterator, Sequence

from interpret_core.display.chart import Spec
from interpret_core.display.charts.trade_offs import Axis, Point, trade_off_chart
from interpret_core.display.numbers import interval_text, number, percent
from interpret_core.display.sections import Section, Table, left_out
from interpret_core.display.text import shorten
from interpret_core.methods.performance.fairness import FOUR_FIFTHS
from interpret_core.methods.performance.schemas import PerformanceParams, Ranking, ThresholdRates
from interpret_core.planning.cutoffs import Cutoff

_NAMES = {
    "roc_auc": "ROC AUC",
    "gini": "Gini",
    "ks": "KS",
    "average_precision": "Average precision",
}
# The table shows the cut-offs that come nearest to selecting these shares of the rows.
_SHOWN_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_MARKS = {"threshold": "stated", "likeliest": "likeliest class", "model": "the model's own"}


def cutoff_sections(
    ranking: Ranking,
    thresholds: Sequence[ThresholdRates],
    cutoff: Cutoff | None,
    params: PerformanceParams,
) -> Iterator[Section]:
    used = cutoff.threshold if cutoff else None
    marked = next((one for one in thresholds if one.threshold == used), None)
    mark = f"{used:g} ({_MARKS[cutoff.basis]})" if cutoff and marked else ""
    what = "probability" if ranking.scale == "probability" else "score"
    what += f" of {params.positive_class!r}"
    rows = [
        [name, f"{getattr(ranking, field):.3f}", interval_text(ranking.intervals[field], 4, [1])]
        for field, name in _NAMES.items()
    ]
    note = (
        f"How well the {what} puts the rows of that class first. Gini is twice the area under the "
        "ROC curve, less one. KS is the largest gap between the true and the false positive rate. "
        "Lift is precision over the class's share of the rows."
    )
    charts = list(_curves(ranking, thresholds, marked, mark)) if thresholds else []
    yield Section("Ranking", note, charts, Table(["Measure", "Model", "95% interval"], rows))
    if thresholds:
        yield _table_section(thresholds, marked, mark, what, params)


def _points(thresholds: Sequence[ThresholdRates], x: str, y: str) -> list[Point]:
    pairs = ((getattr(one, x), getattr(one, y)) for one in thresholds)
    return [(across, up) for across, up in pairs if up is not None]


def _chart(
    heading: str,
    axes: tuple[Axis, Axis],
    fields: dict[str, tuple[str, str]],
    guide: tuple[str, list[Point]],
    thresholds: Sequence[ThresholdRates],
    marked: tuple[ThresholdRates | None, str],
) -> Spec:
    own, mark = marked
    dots = [
        (at, f"At {mark}: {axes[0].title} {number(at[0])}, {axes[1].title} {number(at[1])}")
        for pair in fields.values()
        for at in _points([own] if own else [], *pair)
    ]
    curves = {name: _points(thresholds, *pair) for name, pair in fields.items()}
    if axes[0].title == "False positive rate":  # Above the highest score, no row is selected.
        curves[heading].append((0, 0))
    notes = [f"Grey: {guide[0]}", f"Dot: the cut-off {mark}" * bool(dots)]
    return trade_off_chart(heading, notes, axes, curves, guide[1], dots)


def _curves(
    ranking: Ranking, thresholds: Sequence[ThresholdRates], marked: ThresholdRates | None, mark: str
) -> Iterator[Spec]:
    lift, rate = Axis("Lift", 1.04 * max(one.lift or 1 for one in thresholds)), ranking.base_rate
    kinds = [
        ("ROC curve", Axis("False positive rate"), Axis("True positive rate"), (0.0, 1.0)),
        ("Precision and recall", Axis("Recall"), Axis("Precision"), (rate, rate)),
        ("Lift", Axis("Share of rows selected"), lift, (1.0, 1.0)),
    ]
    fields = [("false_positive_rate", "recall"), ("recall", "precision"), ("selected", "lift")]
    for (heading, x, y, ends), pair in zip(kinds, fields, strict=True):
        guide = ("a random order", [(0.0, ends[0]), (1.0, ends[1])])
        yield _chart(heading, (x, y), {heading: pair}, guide, thresholds, (marked, mark))


def _table_section(
    thresholds: Sequence[ThresholdRates],
    marked: ThresholdRates | None,
    mark: str,
    what: str,
    params: PerformanceParams,
) -> Section:
    nearest = {
        min(reversed(thresholds), key=lambda one: abs(one.selected - share)).threshold
        for share in _SHOWN_SHARES
    }
    shown = [one for one in thresholds if one.threshold in nearest or one is marked]
    outcome = params.positive_class if params.favourable is None else params.favourable
    sides = {"selection_ratio": str(outcome), "opposite_selection_ratio": f"not {outcome}"}
    sides = {f: side for f, side in sides.items() if _points(thresholds, "threshold", f)}
    rows = [
        [
            mark if one is marked else f"{one.threshold:g}",
            *(
                "" if share is None else percent(share)
                for share in (one.selected, one.precision, one.recall, one.false_positive_rate)
            ),
            *("" if x is None else f"{x:.2f}" for x in (getattr(one, f) for f in ("lift", *sides))),
        ]
        for one in shown
    ]
    header = ["Cut-off", "Selected", "Precision", "Recall", "False positive rate", "Lift"]
    header += [f"Selection ratio, {shorten(side, 24)}" for side in sides.values()]
    note, charts = f"A row is selected if its {what} is at least the cut-off.", []
    if sides:
        note += " The selection ratio is the lowest group's rate of an outcome over the highest's"
        note += ", for the protected column where it is least." if params.protected[1:] else "."
        is_unit = thresholds[0].threshold == 0 and thresholds[-1].threshold <= 1
        across = "threshold" if is_unit else "selected"
        x = (
            Axis("Cut-off", thresholds[-1].threshold or 1)
            if is_unit
            else Axis("Share of rows selected")
        )
        guide = ("four fifths", [(0, FOUR_FIFTHS), (x.top, FOUR_FIFTHS)])
        fields = {side: (across, field) for field, side in sides.items()}
        heading, axes = "Selection ratio at each cut-off", (x, Axis("Selection ratio"))
        charts.append(_chart(heading, axes, fields, guide, thresholds, (marked, mark)))
    note += left_out(len(shown), len(thresholds), "cut-offs that span the range")
    return Section("Cut-offs", note, charts, Table(header, rows))
