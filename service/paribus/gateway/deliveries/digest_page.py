"""The page that goes to MLflow. It is drawn from the digest alone, so it can show no more."""

from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np
from markupsafe import Markup

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.lines import Curves, Line
from interpret_core.display.charts.style import COLOURS
from interpret_core.display.numbers import interval_text, number
from interpret_core.display.page import page
from interpret_core.display.sections import MOST_BARS, Opening, Section, Table, bar_table
from interpret_core.display.text import named
from interpret_core.methods.effects.effect import feature_chart
from interpret_core.methods.findings import KINDS
from interpret_core.metrics.words import as_read, interval_as_read, metric_words, worsening
from interpret_core.types import Label
from paribus.gateway.deliveries.digest import Digest, Flag, Measure, Shift
from paribus.gateway.deliveries.digest_curves import FEWEST_ROWS, Curve

_MOST_CURVES = 9
_SCORE_COLUMNS = ("value", "model", "against", "dataset", "reference", "change", "constant")
_AXES = {"impurity": "Share of gain", "mean_abs_shapley": "Mean absolute Shapley value"}
_FAIRNESS_NOTE = "The console has each group, and any column whose smallest group is too small."
_TITLES = {"ale": "Accumulated local effects", "shapley": "Shapley values", "compare": "Comparison"}


def digest_page(digest: Digest, job_id: str, link: str | None, origin: Mapping[str, str]) -> str:
    where = Markup('<a href="{0}" target="_blank">{0}</a>').format(link) if link else None
    rest = Markup(
        "This summary holds no single row's values, and no level of fewer than {} rows. The whole "
        "result, with the wording of each finding, is in the Paribus console at {}."
    ).format(FEWEST_ROWS, where or f"/jobs/{job_id}")
    flags = [one for one in digest.findings or () if one.severity == "warning"]
    findings = [("warning", _words(one)) for one in flags]
    found = {one.code for one in digest.findings or ()}
    warnings = dict.fromkeys(_words(one) for one in digest.warnings if one.code not in found)
    return page(
        f"{_title(digest.method)}: summary",
        [rest],
        Opening([], findings, list(warnings)),
        [section for part in digest.parts for section in _sections(part, digest)],
        {
            **origin,
            "Rows": None if digest.n_rows is None else f"{digest.n_rows:,}",
            "Model SHA-256": digest.model_sha256,
            "Dataset SHA-256": digest.dataset_sha256,
        },
    )


def _title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def _words(flag: Flag) -> str:
    """A declared topic is a fixed phrase, which can quote no row."""
    features = named(flag.features) if flag.features else ""
    topic = KINDS[flag.code].topic.format(features) if flag.code in KINDS else ""
    return f"{flag.code}: {topic or features}".removesuffix(": ")


def _sections(part: Digest, whole: Digest) -> Iterator[Section]:
    if part.scores and part is not whole.performance:  # whose scores the report has too
        heading = "Score" if part is whole else "Score against the reference"
        yield Section(heading, "", table=_score_table(part.scores))
    if part.importances and part is not whole.ungrouped_importance:
        yield _importance_section(part)
    if part.curves:
        yield _curve_section(part)
    if pairs := [one for one in part.interactions if len(one.features) == 2][:MOST_BARS]:
        rows = [
            [" and ".join(one.features) + _of(one.output), number(one.strength), number(one.h2)]
            for one in pairs
        ]
        yield Section("Interactions", "", table=Table(["Pair", "Strength", "H²"], rows))
    elif singles := part.interactions[:MOST_BARS]:
        rows = [[one.features[0] + _of(one.output), number(one.h2)] for one in singles]
        yield Section("Interactions", "", table=Table(["Feature", "H² with all others"], rows))
    if part.fairness:
        rows = [
            [
                one.column,
                _title(one.measure) + _of(gap.outcome),
                _text(gap.value),
                interval_text(gap.ci),
            ]
            for one in part.fairness
            for gap in filter(None, (one, one.opposite))
        ]
        header = ["Column", "Measure", "Value", "95% interval"]
        yield Section("Fairness", _FAIRNESS_NOTE, table=Table(header, rows))
    if shifts := [one for one in part.features if isinstance(one, Shift)]:
        largest = sorted(shifts, key=lambda one: -one.psi)[:MOST_BARS]
        bars = [Bar(one.feature, one.psi) for one in largest]
        axis = "Population stability index"
        yield _bar_section("Drift", axis, bars, len(shifts))
    if part.selected:
        rows = [[name] for name in part.selected]
        yield Section("Selected features", "", table=Table(["Feature"], rows))


def _of(output: Label | None) -> str:
    return "" if output is None else f" ({output})"


def _text(value: float | None) -> str:
    return "" if value is None else number(value, digits=4)


def _score_table(scores: list[Measure]) -> Table:
    columns = [name for name in _SCORE_COLUMNS if name in scores[0].model_fields_set]
    rows = []
    for one in scores:
        values = [getattr(one, name) for name in columns]
        cells = [_text(value and as_read(one.metric, value)) for value in values]
        interval = interval_text(interval_as_read(one.metric, one.ci), 4)
        rows.append([metric_words(one.metric, capital=True), *cells, interval])
    of = "the change" if "change" in columns else "the value"
    return Table(["Metric", *map(str.capitalize, columns), f"95% interval of {of}"], rows)


def _importance_section(part: Digest) -> Section:
    ranked = part.ranked_importances()
    # A comparison's intervals are those of its changes.
    bars = [
        Bar(one.feature, one.own or 0, one.ci if one.change is None else None) for one in ranked
    ]
    axis = _AXES.get(ranked[0].metric) or worsening(ranked[0].metric)
    heading = "Importance" if part.method == "compare" else _title(part.method)
    return _bar_section(heading, axis, bars[:MOST_BARS], len(bars))


def _bar_section(heading: str, axis: str, bars: list[Bar], n_all: int) -> Section:
    note = f"These are the {len(bars)} largest of {n_all:,}." * (len(bars) < n_all)
    return Section(heading, note, [bar_chart(heading, axis, bars)], bar_table(axis, bars))


def _curve_section(part: Digest) -> Section:
    features = [list(own) for _, own in groupby(part.curves, lambda one: one.feature)]
    features.sort(key=lambda own: -max(np.ptp(one.values) for one in own))
    scale = {"raw": "raw score"}.get(part.scale or "", part.scale or "prediction")
    axis = f"Change in {scale}" if part.method == "ale" else scale.capitalize()
    charts = []
    for own in features[:_MOST_CURVES]:
        lines = [line for one in own for line in _lines(one)]
        notes = [f"The first {len(COLOURS)} curves of {len(lines)}"] * (len(lines) > len(COLOURS))
        of = _of(own[0].output) * (len(own) == 1)
        drawn = Curves(own[0].feature, axis + of, lines[: len(COLOURS)], notes=notes)
        charts.append(feature_chart(drawn, own[0].categorical, None))
    note = (
        "Curves are read off at round numbers, and leave out the outermost rows and rare levels. "
        "The console has them whole, with their intervals, and those that are missing here."
    )
    return Section("Effects" if part.method == "compare" else _title(part.method), note, charts)


def _lines(curve: Curve) -> Iterator[Line]:
    output = "" if curve.output is None else f": {curve.output}"
    yield Line(f"Model{output}", curve.grid, np.array(curve.values))
    if curve.against:
        yield Line(f"Against{output}", curve.grid, np.array(curve.against))
