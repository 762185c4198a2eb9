"""The one interface to a model: it describes itself and predicts, and may offer more."""

import copy
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from interpret_core.errors import InputError, listing
from interpret_core.models.columns import Columns, Spelling, table_origins
from interpret_core.models.describe import describe
from interpret_core.models.function import Function
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import require_finite
from interpret_core.models.portable.frames import Frames, with_none
from interpret_core.models.predictor import Predictor, are_probabilities, calling_model, quiet
from interpret_core.models.scikit_learn.steps import Steps
from interpret_core.models.scikit_learn.structure import resamples, runs_own_code
from interpret_core.models.scikit_learn.wrappers import Chain
from interpret_core.types import Array, Estimator, Floats, Mask, Predictions, Response

__all__ = ["Model", "Steps"]

T = TypeVar("T")

_TRIAL_ROWS = 8
_NOT_NUMBERS = (np.object_, pd.CategoricalDtype.type)


class Model:
    """A model is its transformers, if any, and then `final`, the step that predicts.

    `sample` is a few rows, for a model that does not say what it takes or gives. `polars_rows` is
    the caller's own table, if that is a polars frame.
    """

    def __init__(
        self,
        estimator: Estimator,
        options: ModelOptions | None = None,
        sample: pd.DataFrame | Array | None = None,
        polars_rows: Any = None,
    ) -> None:
        self.estimator, self.options = estimator, options or ModelOptions()
        with quiet():
            transformers, self.final = Chain.of(estimator, self.options)
        features, n_features = _columns_taken(transformers, self.final, sample)
        self._takes_names = features is not None
        self._takes_sparse = False
        # What engines have read from it that depends on no rows. `for_table` shares it.
        self.kept: dict[str, Any] = {}
        self.steps = Steps(transformers, n_features, self.final.n_features)
        self.final.is_least_squares &= not resamples(estimator)
        # The libraries' own steps treat pandas and polars alike, but for the gaps in `inputs`.
        self._frames: Frames | None = None
        if not isinstance(estimator, Predictor) and runs_own_code(estimator):
            like = None if isinstance(estimator, Function) else polars_rows
            self._frames = Frames(estimator, like)
        if sample is not None and self.final.needs_trial:
            rows = _by_name(sample, features)
            self.call(lambda inputs: self.final.try_out(self.steps.transform(inputs)), rows)
        self.info = describe(estimator, self.final, features, n_features, self.options)

    @cached_property
    def columns(self) -> Columns:
        found = Columns()
        chain = Chain(list(self.steps.transformers), self.final)
        chain.find_columns(table_origins(self.info.n_features), found)
        if (marker := self.options.missing_value) is not None:
            found.markers = dict.fromkeys(range(self.info.n_features), marker) | found.markers
        # Where a level is the marker, or a gap a level, the model's levels say what it takes.
        for column in found.typed | found.text | found.spelt | found.levels.keys():
            found.markers.pop(column, None)
        return found

    @property
    def responses(self) -> list[Response]:
        """The responses from which all the model's other responses follow."""
        if self.info.classes is None:
            return ["prediction"]
        scales: list[Response] = ["probability", "raw"]
        return [scale for scale in scales if scale in self.info.abilities] or ["label"]

    @property
    def versions(self) -> dict[str, str]:
        return self.final.versions

    @property
    def steps_before_splits(self) -> Steps:
        """The transformers, followed by those that a tree model keeps inside itself."""
        transformers = [*self.steps.transformers, *self.final.inner_steps]
        return replace(self.steps, transformers=transformers)

    def lacking(self, steps: Sequence[str]) -> Self:
        """Record that this copy lacks steps of its training, so that no refit would be true."""
        if steps:
            able = [one for one in self.info.abilities if one not in ("refit", "weighted_refit")]
            self.info = self.info.model_copy(update={"abilities": able, "dropped_steps": [*steps]})
        return self

    def for_table(
        self,
        table: pd.DataFrame | None,
        *,
        has_offset: bool = False,
        is_sparse: bool = False,
        spelling: Spelling = lambda position: None,
    ) -> Self:
        """Return a copy that knows this table's levels. With an offset, it predicts at 0."""
        twin = copy.copy(self)
        twin._takes_sparse = is_sparse and bool(np.isnan(self.final.absent))
        twin.final = self.final.for_offsets() if has_offset else self.final
        twin.columns = known = copy.copy(self.columns)
        if known.place_levels:
            placed = known.place_levels(table, spelling)
            known.place_levels = lambda *_: placed  # A second table may say less than the first.
            known.levels, known.typed = known.levels | placed, known.typed | placed.keys()
            known.categorical = known.categorical | placed.keys()
            known.markers = {c: marker for c, marker in known.markers.items() if c not in placed}
        return twin

    def inputs(self, frame: pd.DataFrame, kept: Mask | None = None) -> Any:
        """Return the table in the form that the model was fitted on. A refit gives `kept`."""
        known = self.columns
        if plain := known.numbers - known.typed:
            frame = _with_numbers(frame, plain)
        if known.markers:
            frame = _with_markers(frame, known.markers)
        if kept is not None:
            frame = frame.loc[:, kept]
        elif known.gaps_as_none:
            frame = with_none(frame, known.gaps_as_none)
        if self._takes_sparse:
            values = frame.to_numpy()
            present = ~np.isnan(values)
            return sparse.csr_matrix((values[present], present.nonzero()), values.shape)
        keeps_types = known.typed or known.spelt or known.place_levels
        return frame if self._takes_names or keeps_types else frame.to_numpy()

    def call(self, function: Callable[[Any], T], inputs: Any) -> T:
        """Call `function` with `inputs`, as a polars frame if the model's code needs one."""
        if self._frames is None:
            return function(inputs)
        with calling_model():
            return self._frames.call(function, inputs)

    def settle_frames(self, frame: pd.DataFrame) -> None:
        """Find the kind of frame by a prediction, so that no fit is tried with the wrong kind."""
        if self._frames and not self._frames.is_settled:
            self.respond(self.inputs(frame.head(_TRIAL_ROWS)), self.responses)

    def respond(
        self,
        inputs: Any,
        responses: Collection[Response],
        n_steps_done: int = 0,
        offset: Floats | None = None,
    ) -> Predictions:
        """Each response as (rows, outputs), from one pass through the transformers."""
        if n_steps_done:
            return self._respond(inputs, responses, n_steps_done, offset)
        return self.call(lambda rows: self._respond(rows, responses, 0, offset), inputs)

    def _respond(
        self, inputs: Any, responses: Collection[Response], n_steps_done: int, offset: Floats | None
    ) -> Predictions:
        n_rows, inputs = inputs.shape[0], self.steps.transform(inputs, n_steps_done)
        with calling_model():
            if offset is None:
                answers = self.final.respond(inputs, responses)
            else:
                raw = self.final.for_offsets().respond(inputs, ["raw"])["raw"]
                answers = self.with_offset(raw, offset, responses)
        for response, values in require_finite(answers).items():
            self._require_sound(response, values, n_rows)
        return answers

    def with_offset(
        self, raw: Floats, offset: Floats, responses: Collection[Response]
    ) -> Predictions:
        """Add the offset to raw scores that lack it, and return the responses that follow."""
        assert self.final.link
        if offset.shape[1] not in (1, raw.shape[-1]):
            raise InputError(
                "invalid_data",
                f"The offset has {offset.shape[1]} columns, and the model {raw.shape[-1]} raw "
                "scores. Give one column, or one for each.",
            )
        return self.final.link.respond(raw + offset, responses)

    def _require_sound(self, response: Response, values: Array, n_rows: int) -> None:
        n_classes = len(self.info.classes or ())
        widths = {"probability": n_classes, "raw": 1 if n_classes == 2 else n_classes, "label": 1}
        shape = (n_rows, widths.get(response) or self.info.n_outputs)
        if values.shape != shape:
            fault = f"gave {response} values of the shape {values.shape}, where {shape} was due"
        elif response == "label" and values.min() < 0:
            fault = (
                f"predicted a label that is none of its classes, {listing(self.info.classes or ())}"
            )
        elif response == "probability" and not are_probabilities(values):
            fault = (
                f"gave probabilities from {values.min():.4g} to {values.max():.4g}, which must lie "
                "between 0 and 1 and add up to 1. They may be scores, or the file may have been "
                "saved by another version of its library"
            )
        else:
            return
        raise InputError("prediction_failed", f"The {self.info.estimator} {fault}.")

    def placeholder(self, n_rows: int) -> pd.DataFrame:
        """Made-up rows that the transformers accept, for when there is no dataset."""
        known = self.columns
        columns: dict[str, Any] = {}
        for position, name in enumerate(self.info.names):
            levels = [level for level in known.levels.get(position, []) if not pd.isna(level)]
            value = levels[0] if levels else "text" if position in known.text else 1.0
            dtype = pd.CategoricalDtype(levels or [value]) if position in known.typed else None
            columns[name] = pd.Series([value] * n_rows, dtype=dtype)
        return pd.DataFrame(columns)


def _with_numbers(frame: pd.DataFrame, positions: Collection[int]) -> pd.DataFrame:
    """Convert to floats, as a booster refuses objects and reads a `category` as its codes."""
    dtypes = frame.dtypes.tolist()
    for position in (p for p in positions if dtypes[p].type in _NOT_NUMBERS):
        frame = frame.copy(deep=False)
        with suppress(TypeError, ValueError):  # the model then says what it cannot take
            frame.isetitem(position, frame.iloc[:, position].to_numpy(float, na_value=np.nan))
    return frame


def _with_markers(frame: pd.DataFrame, markers: dict[int, Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for position in markers.keys() & np.flatnonzero(frame.isna().any()).tolist():
        column, marker = frame.iloc[:, position], markers[position]
        if not isinstance(marker, Real):
            column = column.astype(object)
        elif column.dtype.kind not in "iuf" and column.dtype != object:
            continue  # a number is no marker among dates or text
        frame.isetitem(position, column.where(column.notna(), marker))  # type: ignore[arg-type]
    return frame


def _columns_taken(
    transformers: Sequence[Estimator], final: Any, sample: pd.DataFrame | Array | None
) -> tuple[list[str] | None, int]:
    features, n_features, first = final.features, final.n_features, final.name
    if transformers:
        features = [str(name) for name in getattr(transformers[0], "feature_names_in_", ())]
        n_features = getattr(transformers[0], "n_features_in_", None)
        first = type(transformers[0]).__name__
    if features or n_features:
        return features or None, len(features) if features else n_features
    if sample is None:
        raise InputError(
            "unsupported_model",
            f"The model's first step, {first}, does not say which columns it takes. "
            "Start the pipeline with a ColumnTransformer and fit it on a table.",
        )
    return list(sample.columns) if isinstance(sample, pd.DataFrame) else None, sample.shape[1]


def _by_name(sample: pd.DataFrame | Array, features: list[str] | None) -> Any:
    if features is None:
        return np.asarray(sample)
    if isinstance(sample, pd.DataFrame) and set(features) <= set(sample.columns):
        return sample[features]
    if sample.shape[1] != len(features) or isinstance(sample, pd.DataFrame):
        missing = [name for name in features if name not in getattr(sample, "columns", ())]
        raise InputError(
            "missing_column", f"The model needs {listing(missing)}, which the dataset lacks."
        )
    return pd.DataFrame(sample, columns=features)
