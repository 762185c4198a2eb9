"""What `shapley` takes and gives."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from interpret_core.data.levels import Levels
from interpret_core.display.chart import Chart
from interpret_core.display.sections import Section, as_chart, showing, side_by_side
from interpret_core.errors import InputError, listing, suggestion
from interpret_core.methods.shapley.attribution import Attribution, CellRows, ReasonCount, RowSample
from interpret_core.methods.shapley.letters import Letters
from interpret_core.methods.shapley.pictures import Pictures
from interpret_core.methods.shapley.to_shap import as_explanation
from interpret_core.methods.summary import bounds
from interpret_core.planning.params import Features, Params
from interpret_core.planning.results import Importance, Result, Scale, tidy
from interpret_core.planning.rule import Favourable, Protected, ReasonCodes, Threshold
from interpret_core.types import Label

METRIC = "mean_abs_shapley"
_CHUNK_VALUES = 2**16


class ShapleyParams(Params):
    rows: int | None = Field(default=None, ge=0)
    """How many of the first rows the result holds. By default the library holds all rows, and a
    job holds 1,000. The importances and the pictures always stand for all rows."""
    background_rows: int | None = Field(default=None, ge=1)
    """Use a random sample of at most this many rows as the background. By default linear
    models and small trees use all, large forests what their cost allows, sampling 100, and
    enumeration at least 100."""
    groups: Mapping[str, Features] | Literal["auto"] | None = None
    """Columns that get one value, as `{name: [columns]}`. `auto` groups associated columns."""
    response: Literal["auto", "raw", "probability", "prediction"] = "auto"
    """`auto` is the scale on which the model is a sum: `raw`, such as log-odds, for boosting and
    linear models with a link, and otherwise the probability or prediction."""
    outputs: Annotated[Sequence[Label], Field(min_length=1)] | None = None
    """The classes, or the positions of the targets, to explain. By default all that differ."""
    reasons: int = Field(default=4, ge=0)
    """The most reasons to give for each row. With `favourable`, they speak against that outcome.
    Otherwise they explain the row's own class, unless `outputs` names one, or `positive_class`
    does without a `threshold`."""
    tolerance: float = Field(default=0.01, gt=0)
    """Sampling stops once a row's standard errors are under this share of the standard deviation
    of the background's predictions."""
    threshold: Threshold = None
    favourable: Favourable = None
    protected: Protected = ()
    reason_codes: ReasonCodes = ()

    @property
    def names_class(self) -> bool:
        """Beside a threshold, `positive_class` only says which probability is cut."""
        return bool(self.outputs) or (self.positive_class is not None and self.threshold is None)

    @property
    def has_rule(self) -> bool:
        """Whether the reasons are those for a letter. A class alone is no decision rule."""
        is_decided = self.threshold is not None or self.favourable is not None
        return is_decided or bool(self.protected or self.reason_codes)


class ShapleyResult(Result):
    _title = "Shapley values"

    method: Literal["shapley"] = "shapley"
    params: ShapleyParams
    reference_sha256: str | None = None
    scale: Scale
    exact: bool
    """False if the values were sampled."""
    background_rows: int
    """How many rows the background had."""
    classes: list[Label] | None = None
    """All the model's classes; null for a regressor."""
    features: list[str]
    """The names of the columns and groups that get a value."""
    categorical: list[str]
    """The entries of `features` whose values have no order."""
    importances: list[Importance]
    """The mean absolute value of each of `features`, over all rows. Its `values` are those for
    each output."""
    attributions: list[Attribution]
    """There is one attribution for each output that is explained."""
    data: CellRows
    """The rows' own values: `data[i][j]` belongs to an attribution's `rows[i]` and `features[j]`.
    A gap is null, and a group has the value of each of its columns."""
    sample: RowSample | None = None
    """The rows that pictures draw, if the attributions hold only some rows; otherwise null."""
    reason_counts: list[ReasonCount] | None = None
    """How often each reason is given, the commonest first. It is null without a decision rule."""
    counted_rows: int | None = None
    """How many rows `reason_counts` is about. With `favourable` they are all the rows that lack
    that outcome, and otherwise all rows."""

    def to_frame(self) -> pd.DataFrame:
        return pd.concat(self.frame_chunks(), ignore_index=True)

    def importance_frame(self) -> pd.DataFrame:
        """Gives each feature's mean absolute value over all rows, the largest first."""
        ranked = sorted(self.importances, key=lambda one: -one.mean)
        rows = [dict(one) | bounds(one.ci) for one in ranked]
        return tidy(rows, ["feature"], ["mean", "low", "high"])

    tables = {"importances": importance_frame}  # noqa: RUF012

    def frame_chunks(self) -> Iterator[pd.DataFrame]:
        width, step = len(self.features), 1 + _CHUNK_VALUES // len(self.features)
        letters = self._letters()
        for one in self.attributions:
            for start in range(0, max(len(one.rows), 1), step):
                part = slice(start, start + step)
                rows = np.array(one.rows[part], int)
                labels = {
                    "output": [one.output] * (len(rows) * width),
                    "feature": self.features * len(rows),
                    "value": list(chain.from_iterable(self.data[part])),
                }
                frame = pd.DataFrame(labels, dtype=object)
                frame.insert(0, "row", rows.repeat(width))
                errors = np.nan if one.errors is None else np.asarray(one.errors)[part].ravel()
                frame = frame.assign(
                    contribution=np.asarray(one.values)[part].ravel(), error=errors
                )
                yield frame.assign(**letters.columns(one, part)) if letters else frame

    def sections(self) -> Iterator[Section]:
        letters = self._letters()
        yield from letters.sections() if letters else ()
        yield from self._pictures().sections(letters.example if letters else 0)

    def beeswarm(self, output: Label | None = None, *, top: int | None = None) -> Chart:
        """Draws the spread of the leading features' values. By default each output gets a panel."""
        self._position(None)
        with showing(top):
            if (position := self._output(output)) is not None:
                return as_chart(self._pictures().beeswarm(position))
            panels = self._pictures().beeswarms()
        return as_chart(panels[0]) if len(panels) == 1 else side_by_side(panels)

    def dependence(self, feature: str, output: Label | None = None) -> Chart:
        """Draws a feature's Shapley values against its own, by default for the output that it
        moves most."""
        self._position(None)
        if feature not in self.features:
            advice = suggestion(str(feature), self.features)
            raise InputError("unknown_feature", f"The result has no feature {feature!r}. {advice}")
        column = self.features.index(feature)
        return as_chart(self._pictures().dependence(column, self._output(output)))

    def waterfall(
        self, row: int | None = None, output: Label | None = None, *, top: int | None = None
    ) -> Chart:
        """Draws how a row's values lead to its prediction, by default for the first row and the
        class that its reasons explain."""
        with showing(top):
            return as_chart(self._pictures().waterfall(self._position(row), self._output(output)))

    def to_shap(self) -> Any:
        """Gives a `shap.Explanation` for that package's plots. Several outputs are its last axis.

        Its `data` holds numbers, with codes in place of text, and `display_data` holds the text.
        """
        return as_explanation(self.attributions, self.features, self.data)

    def _letters(self) -> Letters | None:
        if self.reason_counts is None or self.counted_rows is None:
            return None
        return Letters(
            self.scale,
            self.features,
            self.attributions,
            self.reason_counts,
            self.counted_rows,
            self.n_rows or 0,
            self.params.favourable,
        )

    def _pictures(self) -> Pictures:
        return Pictures(
            self.scale,
            self.classes,
            self.features,
            self.categorical,
            self.importances,
            self.attributions,
            self.data,
            self.sample,
            self.n_rows or 0,
            self.n_rows == self.params.max_rows,
            self.params.seed,
            self.background_rows,
            self.params.threshold is not None,
        )

    def _position(self, row: int | None) -> int:
        rows = self.attributions[0].rows
        if not rows or (row is not None and row not in rows):
            held = f"the rows {listing(rows, 5)}, and not row {row}" if rows else "no rows"
            raise InputError(
                "invalid_params",
                f"The result holds {held}. To explain a further row, raise 'rows', or pass it "
                "as X with the table as 'reference'.",
            )
        return 0 if row is None else rows.index(row)

    def _output(self, output: Label | None) -> int | None:
        if output is None:
            return None
        labels = [one.output for one in self.attributions]
        if (position := Levels(labels).find(output)) < 0:
            advice = "Leave it out." if labels == [None] else f"Choose from {listing(labels)}."
            raise InputError("invalid_params", f"The result has no output {output!r}. {advice}")
        return position
