"""What a page shows of drift."""

from collections.abc import Iterator, Sequence

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.style import category, key, layer, quantity
from interpret_core.display.charts.waterfall import waterfall_chart
from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out, most_features
from interpret_core.methods.drift.schemas import FeatureDrift, MeanDrift, ScoreDrift
from interpret_core.methods.shapley.pictures import RAW_NOTE, scale_words
from interpret_core.metrics.words import as_read, interval_as_read, is_loss, metric_words
from interpret_core.planning.results import scale_title
from interpret_core.types import Label

_MOST_STEPS, _MOST_PANELS, _MOST_OTHERS = 8, 6, 30
_TABLES = ["Reference", "Dataset"]


def score_section(scores: Sequence[ScoreDrift]) -> Section:
    def text(metric: str, value: float | None, sign: str = "", digits: int = 4) -> str:
        return "" if value is None else number(as_read(metric, value), sign, digits)

    rows = [
        [
            metric_words(one.metric, capital=True) + " (less is better)" * is_loss(one.metric),
            text(one.metric, one.reference) or "No target",
            text(one.metric, one.dataset) or "No target",
            text(one.metric, one.change, "+", 3),
            interval_text(interval_as_read(one.metric, one.ci)),
        ]
        for one in scores
    ]
    note = "The same model on both tables. The change is the dataset's score minus the reference's."
    if any(one.matched for one in scores):
        note += " Both scores are of rows like those that have a target in both tables."
    header = ["Metric", *_TABLES, "Change", "95% interval"]
    return Section("Score on both tables", note, table=Table(header, rows))


def change_section(
    means: Sequence[MeanDrift],
    others: Sequence[MeanDrift],
    output: Label | None,
    features: Sequence[FeatureDrift],
) -> Section:
    ranked = sorted(features, key=lambda one: -abs(one.contribution or 0))
    steps = [(one.feature, one.contribution or 0) for one in ranked]
    if len(rest := steps[_MOST_STEPS:]) > 1:
        steps[_MOST_STEPS:] = [(f"{len(rest):,} other features", sum(x for _, x in rest))]
    shared, error = means[-1], max(one.error or 0 for one in features)
    note = (
        f"The change in the mean {scale_words(shared.scale, output)}, shared out among the "
        "features: each gets its mean Shapley value in the dataset, against the reference."
    )
    note += RAW_NOTE * (shared.scale == "raw")
    if error:
        note += f" The shares are sampled, with standard errors up to {number(error, digits=2)}."
    title = "From the reference to the dataset"
    shown = sorted(others, key=lambda one: -abs(one.dataset - one.reference) / (one.std or 1))
    if others:
        kind = "targets" if means[0].scale == "prediction" else "classes"
        which = f"{output!r}, one of {len(others) + 1} {kind}"
        title = f"The change for {which}"
        note += (
            f" The chart is only for {which}. The table has the others too, and drift's "
            f"parameter 'output' shares out the change of another."
        ) + left_out(_MOST_OTHERS, len(others), "others that moved most")
    named = [(one, output) for one in means] + [(o, o.output) for o in shown[:_MOST_OTHERS]]
    rows = [
        [
            scale_title(one.scale, label),
            *(number(x, digits=digits_for(both)) for x in both),
            number(one.dataset - one.reference, "+"),
            interval_text(one.ci),
        ]
        for one, label in named
        for both in [(one.reference, one.dataset)]
    ]
    chart = waterfall_chart(
        title,
        scale_title(shared.scale, output),
        ("Mean on the reference", shared.reference),
        steps,
        ("Mean on the dataset", shared.dataset),
    )
    table = Table(["Mean", *_TABLES, "Change", "95% interval"], rows)
    return Section("Change in the mean prediction", note, [chart], table)


def shift_sections(features: Sequence[FeatureDrift]) -> Iterator[Section]:
    shown = sorted(features, key=lambda one: -one.psi)[: most_features(MOST_BARS)]
    note = (
        "The population stability index (PSI) says how far a feature's distribution has moved. "
        "Under 0.1 is small and over 0.25 is large, but few rows or many levels raise it by "
        "chance, and the p-value says how often chance alone gives as much."
        + left_out(len(shown), len(features), "largest")
    )
    rows = [
        [
            one.feature,
            f"{one.psi:.3f}",
            "under 0.001" if one.p_value < 0.001 else f"{one.p_value:.3f}",
            percent(one.outside_range),
        ]
        for one in shown
    ]
    bars = [Bar(one.feature, one.psi) for one in shown]
    yield Section(
        "Shift in the features",
        note,
        [bar_chart("Shift in the features", "Population stability index", bars)],
        Table(["Feature", "PSI", "p-value", "Outside the reference's range"], rows),
    )
    if panels := [one for one in shown[: most_features(_MOST_PANELS)] if one.psi]:
        note = "The share of each table's rows in the reference's deciles, or on each level."
        note += left_out(len(panels), len(features), "features that moved most")
        yield Section("Distributions", note, [_distributions(one) for one in panels])


def _distributions(feature: FeatureDrift) -> Spec:
    rows = [
        {
            "at": key(place, one.label, 30),
            "series": key(side, table, 22),
            "share": share,
            "tip": f"{table}, {one.label}: {percent(min(share, 1))}",
        }
        for place, one in enumerate(feature.bins)
        for side, (table, share) in enumerate(
            zip(_TABLES, (one.reference, one.dataset), strict=True)
        )
    ]
    x = quantity("share", "Share of rows")
    x["axis"] |= {"labelExpr": "format(datum.value, '~%')", "tickCount": 4}
    colour = style.series(_TABLES, "shape")["color"]
    colour["scale"]["range"] = [style.PALE, style.COLOURS[0]]
    colour["legend"]["symbolType"] = "square"
    y = category("at", labelLimit=160, labelPadding=4) | {"scale": {"paddingInner": 0.25}}
    bars = layer(rows, {"type": "bar"}, x=x, y=y, yOffset={"field": "series"}, color=colour)
    longest = max(len(one.label) for one in feature.bins)
    size = {"width": style.WIDTH - min(6 * longest, 160), "height": 20 * len(feature.bins)}
    return {"title": style.title(feature.feature, [f"PSI {feature.psi:.3f}"])} | bars | size
