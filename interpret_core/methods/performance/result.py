"""What `performance` gives and shows."""

from collections.abc import Iterator
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.sections import Section
from interpret_core.methods.cuts import where_text
from interpret_core.methods.performance import sections
from interpret_core.methods.performance.cutoff_sections import cutoff_sections
from interpret_core.methods.performance.fairness_sections import fairness_sections
from interpret_core.methods.performance.outcomes import NOT_MEASURED
from interpret_core.methods.performance.schemas import (
    Calibration,
    ClassScore,
    Fairness,
    GroupRates,
    Kind,
    PerformanceParams,
    Proxy,
    Ranking,
    Segment,
    ThresholdRates,
    WeakSpot,
)
from interpret_core.methods.scores import Score
from interpret_core.methods.summary import Summary, bounds
from interpret_core.planning.cutoffs import Cutoff
from interpret_core.planning.results import tidy
from interpret_core.planning.rule import DecisionRule, entry_name

_LABELS = ["part", "feature", "at", "output", "metric"]

_NONE_FOUND = "None was found. The search met no set of rows with an unusually high loss."
_NOT_SEARCHED = (
    "Weak spots were not looked for, because the rows are too few or the model has no loss for a "
    "single row."
)


class PerformanceResult(Summary):
    method: Literal["performance"] = "performance"
    params: PerformanceParams
    scores: list[Score]
    """The score by each metric. Metrics of predicted classes follow `threshold`."""
    deviance_explained: float | None
    """The share of a constant's loss that the model removes. It is null unless the model's own
    loss is the log loss, or a Poisson, gamma or Tweedie deviance."""
    calibration: list[Calibration]
    """The calibration of each class or target. Of two classes, it holds only the positive one."""
    cutoff: Cutoff | None = None
    """How rows got their predicted class. It is null for a regressor without a `threshold`."""
    cutoff_assumed: bool = False
    """Whether the likeliest class counted only because the request stated no `threshold`, and
    asked for no metric of predicted classes."""
    ranking: Ranking | None = None
    """How well the rows are sorted. It is null without a positive class, without a probability or
    score, or if the rows do not have both that class and another."""
    thresholds: list[ThresholdRates] = Field(default_factory=list)
    """The rates at up to about 140 cut-offs, from the lowest up, including the one in `cutoff`.
    They are the points of the ROC, precision-recall and lift curves."""
    classes: list[ClassScore]
    compared: Kind | None
    """What segments compare. `confidence` holds the predicted class's probability against accuracy,
    and `selection` the share predicted as the positive class against the share that has it."""
    segments: list[Segment]
    weak_spots: list[WeakSpot]
    weak_spots_searched: bool | None = None
    """Whether weak spots were looked for. They are not if the rows are too few, or if the model's
    loss is not one of single rows, as for a ranker. It is null if the result does not record it."""
    fairness: list[Fairness]
    proxies: list[Proxy]

    def to_frame(self) -> pd.DataFrame:
        rows = [dict(one, part="scores") | bounds(one.ci) for one in self.scores]
        if self.deviance_explained is not None:
            rows += _rows({"part": "scores"}, {"deviance_explained": self.deviance_explained})
        if ranking := self.ranking:
            measured = ranking.model_dump(exclude={"scale", "intervals"})
            rows += _rows({"part": "ranking"}, measured, **ranking.intervals)
        for rates in self.thresholds:
            about = {"part": "thresholds", "at": rates.threshold}
            rows += _rows(about, rates.model_dump(exclude={"threshold"}))
        for own in self.calibration:
            rows += _calibration_rows(own)
        for one in self.classes:
            values = {"precision": one.precision, "recall": one.recall}
            confusion = zip(self.classes, one.confusion, strict=True)
            values |= {f"predicted_as:{other.label}": count for other, count in confusion}
            rows += _rows({"part": "classes", "output": one.label, "rows": one.rows}, values)
        for part in ("segments", "weak_spots"):
            rows += [row for one in getattr(self, part) for row in _segment_rows(part, one)]
        for entry in self.fairness:
            rows += _fairness_rows(entry)
            rows += _fairness_rows(entry.opposite) if entry.opposite else []
            for feature, value in (entry.contributions or {}).items():
                about = {"part": "contributions", "feature": feature, "at": entry.column}
                rows += _rows(about | {"output": entry.outcome}, {"contribution": value})
        for proxy in self.proxies:
            about = {"part": "proxies", "feature": proxy.feature, "at": proxy.column}
            rows += _rows(about, {"strength": proxy.strength})
        return tidy(rows, _LABELS, ["rows", "value", "low", "high"])

    def sections(self) -> Iterator[Section]:
        yield sections.score_section(self.scores, self.deviance_explained, self.params)
        yield from self.details()

    def details(self) -> Iterator[Section]:
        """Yield every section but the scores, which a report shows by itself."""
        if self.ranking:
            yield from cutoff_sections(self.ranking, self.thresholds, self.cutoff, self.params)
        if self.calibration:
            yield sections.calibration_section(self.calibration)
        if self.classes:
            yield sections.class_section(
                self.classes, self.params, self.cutoff, self.weight is not None
            )
        if self.weak_spots:
            yield sections.weak_spot_section(self.weak_spots)
        elif self.weak_spots_searched is not None:
            yield Section("Weak spots", _NONE_FOUND if self.weak_spots_searched else _NOT_SEARCHED)
        if not self.params.protected:
            yield NOT_MEASURED
        for column in map(entry_name, self.params.protected):
            measures = [one for one in self.fairness if one.column == column]
            proxies = [one for one in self.proxies if one.column == column]
            yield from fairness_sections(measures, proxies, DecisionRule.of(self.params))
        if self.segments:
            yield sections.segment_section(self.segments, self.compared, self.calibration)
        if self.params.by:
            yield sections.worst_section(
                self.segments, self.scores[0], self.n_rows or 0, self.params
            )


def _rows(about: dict[str, Any], values: dict[str, Any], **intervals: Any) -> list[dict[str, Any]]:
    return [
        about | {"metric": name, "value": value} | bounds(intervals.get(name))
        for name, value in values.items()
        if value is not None
    ]


def _calibration_rows(own: Calibration) -> Iterator[dict[str, Any]]:
    about = {"part": "calibration", "output": own.output}
    values = own.model_dump(include={"predicted", "observed", "actual_over_expected"})
    yield from _rows(about, values, observed=own.ci)
    for place, one in enumerate(own.bins, start=1):
        values = {"predicted": one.predicted, "observed": one.observed}
        yield from _rows(about | {"at": f"bin {place}", "rows": one.rows}, values, observed=one.ci)


def _segment_rows(part: str, one: Segment) -> list[dict[str, Any]]:
    columns = " + ".join(condition.column for condition in one.conditions)
    about = {"part": part, "feature": columns, "at": where_text(one.conditions), "rows": one.rows}
    values = {"predicted": one.predicted, "observed": one.observed} | one.scores
    return _rows(about, values, observed=one.observed_ci, **{next(iter(one.scores)): one.ci})


def _fairness_rows(one: GroupRates) -> Iterator[dict[str, Any]]:
    about = {"part": "fairness", "feature": one.column, "output": one.outcome}
    # A name of its own keeps the two outcomes apart in a query by metric.
    prefix = "" if isinstance(one, Fairness) else "opposite_"
    measure = prefix + one.measure
    yield from _rows(about, {measure: one.value}, **{measure: one.ci})
    name = measure.replace("selection", "selection_rate").rpartition("_")[0]
    for level, rate in one.groups.items():
        group = about | {"at": level, "rows": one.rows[level]}
        yield from _rows(group, {name: rate}, **{name: one.intervals[level]})
