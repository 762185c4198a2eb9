"""What a page shows of drift over time."""

from collections.abc import Iterator, Sequence

from interpret_core.display.chart import Spec
from interpret_core.display.charts.over_time import Reading, time_chart
from interpret_core.display.numbers import digits_for, number
from interpret_core.display.sections import Section, Table, left_out
from interpret_core.display.text import named, shorten
from interpret_core.errors import counted
from interpret_core.methods.drift.schemas import MeanDrift, Period, ScoreDrift
from interpret_core.methods.drift.shifts import LARGE_PSI
from interpret_core.methods.shapley.pictures import scale_words
from interpret_core.metrics.words import as_read, interval_as_read, is_loss, metric_words
from interpret_core.planning.results import scale_title
from interpret_core.types import Label

_MOST_ROWS, _MOST_METRICS, _MOST_FEATURES = 36, 2, 3
_FINDINGS = {
    "score_dropped": "score dropped",
    "drift": "drift",
    "outside_training_range": "outside the range",
}
_REFERENCE = "Dashed: the reference"


def period_section(
    periods: Sequence[Period], means: Sequence[MeanDrift], baseline: Label | None
) -> Section:
    """`means` has the whole dataset's mean, or nothing for a model of labels."""
    metrics = list(
        dict.fromkeys(s.metric for p in periods for s in p.scores if s.dataset is not None)
    )
    metrics = metrics[:_MOST_METRICS]
    charts = [_mean_chart(periods, mean) for mean in means]
    charts += [_score_chart(periods, metric) for metric in metrics]
    against = "the reference" if baseline is None else f"the first, {named([str(baseline)])}"
    note = (
        f"Each period is held against {against}. Findings allow for looking at "
        f"{counted(len(periods), 'period')}. Whiskers are plain 95% intervals."
    )
    if metrics and (waiting := [str(one.period) for one in periods if not one.labelled_rows]):
        note += f" There is no target, and so no score, in {named(waiting)}."
    shown, digits = periods[-_MOST_ROWS:], digits_for([one.mean or 0 for one in periods])
    rows = [
        [
            shorten(one.period, 40),
            f"{one.rows:,}",
            f"{one.labelled_rows:,}",
            *(number(one.mean or 0, digits=digits) for _ in means),
            *(_score_text(one, metric) for metric in metrics),
            named(names) if (names := _shifted(one)) else "",
            ", ".join(_FINDINGS.get(found.code, found.code) for found in one.findings) or "none",
        ]
        for one in shown
    ]
    header = [
        *("Period", "Rows", "With a target"),
        *(f"Mean {scale_words(mean.scale, mean.output)}" for mean in means),
        *(metric_words(metric, capital=True) for metric in metrics),
        *("Shifted features", "Findings"),
    ]
    note += left_out(len(shown), len(periods), "latest periods in the table")
    return Section("Over time", note, [*charts, *_shift_charts(periods)], Table(header, rows))


def _has(period: Period, code: str) -> bool:
    return any(one.code == code for one in period.findings)


def _shifted(period: Period) -> list[str]:
    own = (one for one in period.findings if one.code in ("drift", "outside_training_range"))
    return list(dict.fromkeys(name for one in own for name in one.features))


def _score(period: Period, metric: str) -> ScoreDrift | None:
    return next((s for s in period.scores if s.metric == metric and s.dataset is not None), None)


def _score_text(period: Period, metric: str) -> str:
    if score := _score(period, metric):
        return number(as_read(metric, score.dataset or 0), digits=4)
    return "Not defined" if period.labelled_rows else "No target"


def _around(usual: float | None, ci: tuple[float, float] | None) -> tuple[float, float] | None:
    """Move the interval of a change to where it covers the reference if it covers zero."""
    return None if usual is None or ci is None else (usual + ci[0], usual + ci[1])


def _mean_chart(periods: Sequence[Period], mean: MeanDrift) -> Spec:
    usual = mean.reference
    readings = [
        Reading(str(p.period), p.start, p.mean, _around(usual, p.mean_ci), usual, _has(p, "drift"))
        for p in periods
    ]
    return time_chart(
        "Mean prediction", scale_title(mean.scale, mean.output), readings, [_REFERENCE]
    )


def _score_chart(periods: Sequence[Period], metric: str) -> Spec:
    readings = []
    for one in periods:
        value = ci = usual = None
        if score := _score(one, metric):
            value, usual = (
                None if x is None else as_read(metric, x) for x in (score.dataset, score.reference)
            )
            ci = interval_as_read(metric, _around(score.reference, score.ci))
        readings.append(
            Reading(str(one.period), one.start, value, ci, usual, _has(one, "score_dropped"))
        )
    words = metric_words(metric, capital=True)
    notes = [_REFERENCE] * any(one.usual is not None for one in readings)
    return time_chart(words + " (less is better)" * is_loss(metric), words, readings, notes)


def _shift_charts(periods: Sequence[Period]) -> Iterator[Spec]:
    """Draw the features that findings name most often, or else the one that moves most."""
    psi = [{one.feature: one.psi for one in period.features} for period in periods]
    shifted = [_shifted(period) for period in periods]
    counts = {name: sum(name in own for own in shifted) for name in psi[0]}
    ranked = sorted(counts, key=lambda name: (-counts[name], -sum(own[name] for own in psi)))
    n_named = sum(map(bool, counts.values()))
    for name in ranked[: min(max(n_named, 1), _MOST_FEATURES)]:
        readings = [
            Reading(str(one.period), one.start, own[name], None, LARGE_PSI, name in names)
            for one, own, names in zip(periods, psi, shifted, strict=True)
        ]
        notes = [
            f"Dashed: {LARGE_PSI:g}, below which a shift is small",
            "Few rows raise it by chance",
        ]
        if n_named > _MOST_FEATURES:
            notes.append(
                f"One of {n_named:,} shifted features, of which {_MOST_FEATURES} are drawn"
            )
        yield time_chart(f"Shift in {name}", "Population stability index", readings, notes)
