"""Checking that a loaded model reproduces the predictions that its owner supplies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from interpret_core.data.levels import Levels
from interpret_core.data.source import Source
from interpret_core.data.targets import finite_numbers, read_offset
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError
from interpret_core.models.model import Model
from interpret_core.planning.params import Params
from interpret_core.planning.results import PredictionCheck, Role
from interpret_core.planning.scope import Scope, WorkLimits
from interpret_core.planning.study import Study
from interpret_core.rounding import arithmetic_error, is_too_coarse, written_error
from interpret_core.types import Array, Floats, Indices, Response

_BATCH_CELLS = 1_000_000
# A few rows may differ by these shares of a probability of 1, or of the largest prediction.
_COARSEST_OF_FEW, _ARITHMETIC_OF_FEW = 0.005, 1e-5
_CAUSES = (
    "Likely causes: the model was saved by another version of its library; the predictions were "
    "made with an offset ('offset'), a marker for gaps ('missing_value') or only the rounds up to "
    "an early stop; a category had other levels or codes; the columns were in another order "
    "('features') or less rounded; or the predictions are of another class ('positive_class', "
    "'classes') or another model."
)


class PredictionSample(BaseModel):
    """What the owner's own model object gave for some of the dataset's rows."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    model: Literal["model", "against"] = "model"
    rows: list[NonNegativeInt] = Field(min_length=1, max_length=1_000)
    """The positions of the rows in the dataset, counted from 0."""
    response: Literal["prediction", "probability", "raw", "label"]
    """What `values` holds. `raw` is the score before the link, and `label` is the position of the
    predicted class."""
    values: list[list[float]]
    """For each of `rows`, one number for each class or target. With two classes, the second
    class's probability is enough."""
    with_offset: bool = False
    """Whether `values` include the job's offset."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len(self.values) != len(self.rows) or len(set(map(len, self.values))) != 1:
            raise ValueError("'values' must hold a list for each of 'rows', all of one length")
        return self


@dataclass(frozen=True)
class _Claim:
    role: Role
    rows: Indices
    response: Response
    # As (rows, outputs).
    values: Floats
    with_offset: bool
    # None for a sample.
    columns: list[str] | None = None
    # The class that a single probability belongs to.
    positive: int = 1
    are_few: bool = False


def check_predictions(
    models: Mapping[Role, Model],
    source: Source | None,
    samples: Sequence[PredictionSample],
    params: Params,
    limits: WorkLimits,
    checkpoint: Checkpoint = lambda: None,
    *,
    are_few: bool = False,
) -> list[PredictionCheck] | None:
    """Return what was checked, or raise `prediction_mismatch`. Call it after `Plan.check`.

    Rows that `are_few` show neither how the predictions spread nor how they were rounded.
    """
    if source is None:
        return None
    claims = [
        _Claim(one.model, np.array(one.rows), one.response, np.array(one.values), one.with_offset)
        for one in samples
    ]
    if source.predictions is not None:
        claim = _read_columns(models["model"], source, params, limits)
        claims.insert(0, replace(claim, are_few=are_few))
    return [
        _Trial(models[claim.role], source, claim, params, limits, checkpoint).judge()
        for claim in claims
    ] or None


def _read_columns(model: Model, source: Source, params: Params, limits: WorkLimits) -> _Claim:
    assert source.predictions is not None
    info, names = model.info, list(source.predictions.columns)
    response: Response = "prediction" if info.classes is None else "probability"
    if info.classes and "probability" not in info.abilities:
        response, labels = "label", source.predictions.iloc[:, 0]
        positions, _ = Levels(info.classes).match(labels, source.original_text(names[0]))
        values = np.where(labels.isna() & (positions < 0), np.nan, positions)[:, None]
    else:
        role = "Predictions" if info.classes is None else "Predicted probabilities"
        values = np.column_stack(
            [
                finite_numbers(column, "invalid_data", role)
                for _, column in source.predictions.items()
            ]
        )
    rows = np.flatnonzero(~np.isnan(values).any(axis=1))
    if not len(rows):
        raise InputError(
            "invalid_data",
            "Every row has a gap in 'predictions', so none can be checked. "
            "Fill in some rows, or leave 'predictions' out.",
        )
    if isinstance(params.max_rows, int) and params.max_rows < len(rows):
        rows = np.sort(np.random.default_rng(params.seed).choice(rows, params.max_rows, False))
    positive = Scope(info, None, limits).positive(params.positive_class)
    has_offset = source.offset is not None
    return _Claim("model", rows, response, values[rows], has_offset, names, positive or 0)


class _Trial:
    def __init__(
        self,
        model: Model,
        source: Source,
        claim: _Claim,
        params: Params,
        limits: WorkLimits,
        checkpoint: Checkpoint,
    ) -> None:
        self._source, self._claim, self._checkpoint = source, claim, checkpoint
        scope = Scope(model.info, source.header, limits, params)
        # All the rows, since the job's own may be a sample or lack those without a target.
        bare = replace(source, targets=None, weights=None)
        if not claim.with_offset:
            bare = replace(bare, offset=None, header=replace(source.header, has_offset=False))
        study = Study(model, bare, scope, Params(), False, checkpoint, fewest_rows=1)
        self._model, self._frame, self._offset = study.model, study.data.frame, read_offset(bare)

    def judge(self) -> PredictionCheck:
        claim = self._claim
        if claim.response not in ("label", *self._model.responses, *self._model.info.abilities):
            raise self._mismatch(f"As loaded, it gives no {claim.response}.")
        everything = self._predict(claim.response, self._offset)
        ours = self._claimed_outputs(everything)
        if ours.shape != claim.values.shape:
            raise self._mismatch(
                f"It gives {ours.shape[1]} number(s) for a row, not {claim.values.shape[1]}."
            )
        if ((excess := self._excess(ours)) > 1).any():
            raise self._mismatch(self._worst(ours, excess), *self._diagnoses(everything))
        return PredictionCheck(
            model=claim.role,
            source="sample" if claim.columns is None else "columns",
            columns=claim.columns,
            n_rows=len(claim.rows),
            largest_difference=float(np.abs(ours - claim.values).max()),
        )

    def _predict(self, response: Response, offset: Floats | None) -> Array:
        model, rows, answers = self._model, self._claim.rows, []
        step = max(_BATCH_CELLS // model.info.n_features, 1)
        for start in range(0, len(rows), step):
            self._checkpoint()
            batch = rows[start : start + step]
            inputs = model.inputs(self._frame.take(batch).reset_index(drop=True))
            added = None if offset is None else offset[batch]
            answers.append(model.respond(inputs, [response], offset=added)[response])
        return np.concatenate(answers)

    def _claimed_outputs(self, answers: Array) -> Array:
        return answers[:, [self._claim.positive]] if self._is_one_of_two(answers) else answers

    def _is_one_of_two(self, answers: Array) -> bool:
        widths = (answers.shape[1], self._claim.values.shape[1])
        return self._claim.response == "probability" and widths == (2, 1)

    def _excess(self, ours: Array) -> Floats:
        """Return each difference divided by the largest that is allowed."""
        claim = self._claim
        if claim.response == "label":
            return np.where(ours == claim.values, 0.0, np.inf)
        allowed = np.empty(ours.shape)
        for output, (own, given) in enumerate(zip(ours.T, claim.values.T, strict=True)):
            # A small probability may have been computed as 1 minus a large one.
            size = 1.0 if claim.response == "probability" else float(np.abs(own).max())
            allowed[:, output] = max(arithmetic_error(own, given, size), np.finfo(float).tiny)
            if claim.are_few:
                rounding = np.minimum(written_error(given), _COARSEST_OF_FEW * size)
                allowed[:, output] += rounding + _ARITHMETIC_OF_FEW * size
            elif claim.columns and not is_too_coarse(rounding := written_error(given), own):
                allowed[:, output] += rounding
        with np.errstate(over="ignore"):
            return np.asarray(np.abs(ours - claim.values) / allowed)

    def _worst(self, ours: Array, excess: Floats) -> str:
        claim = self._claim
        place, output = np.unravel_index(excess.argmax(), excess.shape)
        row, own, given = claim.rows[place], ours[place, output], claim.values[place, output]
        shown = [f"{own:.9g}", f"{given:.9g}"]
        if claim.response == "label":
            classes = dict(enumerate(self._model.info.classes or ()))
            shown = [repr(classes.get(own, own)), repr(classes.get(given, given))]
            if claim.columns:
                shown[1] = repr(self._source.frame[claim.columns[0]].iloc[[row]].tolist()[0])
        giver = f"the column {claim.columns[output]!r} has" if claim.columns else "yours gave"
        return (
            f"{(excess > 1).any(axis=1).sum():,} of {len(claim.rows):,} rows differ. The worst is "
            f"row {row} (from 0), where the model gives {shown[0]} and {giver} {shown[1]}."
        )

    def _diagnoses(self, everything: Array) -> Iterator[str]:
        """Name the common mistakes that would explain the difference in every row."""
        claim, ours = self._claim, self._claimed_outputs(everything)
        if claim.columns is None or claim.response == "label":
            return

        def fits(other: Array) -> bool:
            return other.shape == ours.shape and bool((self._excess(other) <= 1).all())

        if self._is_one_of_two(everything) and fits(1 - ours):
            other_class = (self._model.info.classes or [])[1 - claim.positive]
            yield f"The column is the probability of {other_class!r}: make that 'positive_class'."
        nearest = [np.abs(ours - given[:, None]).sum(axis=0).argmin() for given in claim.values.T]
        if len(set(nearest)) == len(nearest) and fits(ours[:, nearest]):
            order = [claim.columns[position] for position in np.argsort(nearest)]
            yield f"The columns are in another order than the model's: list them as {order}."
        if claim.with_offset and fits(self._claimed_outputs(self._predict(claim.response, None))):
            yield "The predictions were made without the offset: give ones that include it."
        if "raw" in self._model.info.abilities and fits(self._predict("raw", self._offset)):
            yield f"The predictions are on the link scale: give the {claim.response} itself."
        rounding = written_error(claim.values.ravel())
        if (np.abs(ours - claim.values).ravel() <= rounding).all():
            yield "They may be labels, or too coarsely rounded to prove anything: keep more digits."

    def _mismatch(self, evidence: str, *diagnoses: str) -> InputError:
        which = "model" if self._claim.role == "model" else "model in 'against'"
        judge = "your predictions" if self._claim.columns else "the object that you passed"
        advice = " ".join(diagnoses) or _CAUSES
        message = f"The {which}, as loaded, does not reproduce {judge}. {evidence} {advice}"
        return InputError("prediction_mismatch", message)
