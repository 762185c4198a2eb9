"""What `shapley` takes and gives."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from interpret_core.data.levels import Levels
from interpret_core.display.chart import Chart
from interpret_core.display.sections import Section, as_chart
from interpret_core.errors import InputError, listing, suggestion
from interpret_core.methods.shapley.attribution import Attribution, Cell
from interpret_core.methods.shapley.pictures import Pictures
from interpret_core.planning.params import Features, Params
from interpret_core.planning.results import Importance, Result, Scale
from interpret_core.types import Label

METRIC = "mean_abs_shapley"
_CHUNK_VALUES = 2**16


class ShapleyParams(Params):
    rows: int = Field(default=1000, ge=0)
    """How many of the first rows the result holds. `importances` cover all rows."""
    background_rows: int | None = Field(default=None, ge=1)
    """Use a random sample of at most this many rows as the background. By default trees and
    linear models use all, sampling uses 100, and enumeration at least 100."""
    groups: Mapping[str, Features] | Literal["auto"] | None = None
    """Columns that get one value, as `{name: [columns]}`. `auto` groups associated columns."""
    response: Literal["auto", "raw", "probability", "prediction"] = "auto"
    """`auto` is the scale on which the model is a sum: `raw`, such as log-odds, for boosting and
    linear models with a link, and otherwise the probability or prediction."""
    outputs: Annotated[Sequence[Label], Field(min_length=1)] | None = None
    """The classes, or the positions of the targets, to explain. By default all that differ."""
    reasons: int = Field(default=4, ge=0)
    """The most reasons to give for each row."""
    tolerance: float = Field(default=0.01, gt=0)
    """Sampling stops once a row's standard errors are under this share of the standard deviation
    of the background's predictions."""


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
    features: list[str]
    """The names of the columns and groups that get a value."""
    categorical: list[str]
    """Those of `features` whose values have no order."""
    importances: list[Importance]
    """The mean absolute value of each of `features`, over all rows. Its `values` are those for
    each output."""
    attributions: list[Attribution]
    """One for each output."""
    data: list[list[Cell]]
    """The rows' own values, laid out like an attribution's `values`, and given as in a reason."""

    def to_frame(self) -> pd.DataFrame:
        return pd.concat(self.frame_chunks(), ignore_index=True)

    def frame_chunks(self) -> Iterator[pd.DataFrame]:
        width, step = len(self.features), 1 + _CHUNK_VALUES // len(self.features)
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
                errors = np.nan if one.errors is None else np.ravel(one.errors[part])
                yield frame.assign(contribution=np.ravel(one.values[part]), error=errors)

    def sections(self) -> Iterator[Section]:
        return self._pictures().sections()

    def beeswarm(self, output: Label | None = None) -> Chart:
        """The spread of the leading features' values over the rows. By default the first output."""
        self._position(None)
        attribution = self._attribution(output) or self.attributions[0]
        return as_chart(self._pictures().beeswarm(attribution))

    def dependence(self, feature: str, output: Label | None = None) -> Chart:
        """A feature's Shapley values against its own. By default for the output it moves most."""
        self._position(None)
        if feature not in self.features:
            advice = suggestion(str(feature), self.features)
            raise InputError("unknown_feature", f"The result has no feature {feature!r}. {advice}")
        column = self.features.index(feature)
        return as_chart(self._pictures().dependence(column, self._attribution(output)))

    def waterfall(self, row: int | None = None, output: Label | None = None) -> Chart:
        """How a row's values lead to its prediction. By default the first row's likeliest class."""
        return as_chart(self._pictures().waterfall(self._position(row), self._attribution(output)))

    def to_shap(self) -> Any:
        """As a `shap.Explanation`, for that package's plots. Several outputs are its last axis."""
        try:
            import shap
        except ImportError:
            raise ImportError("to_shap needs the package shap: pip install shap") from None
        shape = (len(self.data), len(self.features))
        outputs = 0 if len(self.attributions) == 1 else slice(None)

        def stacked(field: str) -> Any:
            tables = [np.reshape(getattr(one, field), shape) for one in self.attributions]
            return np.stack(tables, axis=-1)[..., outputs]

        shown = pd.DataFrame(self.data, columns=self.features, dtype=object)
        bases = np.tile([one.base for one in self.attributions], (shape[0], 1))
        names = [str(one.output) for one in self.attributions]
        return shap.Explanation(
            stacked("values"),
            base_values=bases[:, outputs],
            data=shown.where(shown.notna(), np.nan).infer_objects().to_numpy(),
            feature_names=self.features,
            output_names=names if len(names) > 1 else None,
            error_std=None if self.exact else stacked("errors"),
        )

    def _pictures(self) -> Pictures:
        return Pictures(
            self.scale,
            self.features,
            self.categorical,
            self.importances,
            self.attributions,
            self.data,
            self.n_rows or 0,
            self.background_rows,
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

    def _attribution(self, output: Label | None) -> Attribution | None:
        if output is None:
            return None
        labels = [one.output for one in self.attributions]
        if (position := Levels(labels).find(output)) < 0:
            advice = "Leave it out." if labels == [None] else f"Choose from {listing(labels)}."
            raise InputError("invalid_params", f"The result has no output {output!r}. {advice}")
        return self.attributions[position]
