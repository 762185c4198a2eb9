"""Reading targets, weights and offsets, and refusing those that would give a wrong score."""

from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.known_levels import refuse_garbled
from interpret_core.data.levels import Levels
from interpret_core.data.source import Source
from interpret_core.errors import InputError, counted, listing
from interpret_core.models.info import ModelInfo
from interpret_core.notices import Notice
from interpret_core.types import Array, Floats


def read_targets(source: Source, info: ModelInfo, notices: list[Notice]) -> Array | None:
    if source.targets is None:
        return None
    if info.classes is None:
        y = np.column_stack([_numeric_target(y, info) for _, y in source.targets.items()])
        # Several quantiles are all of one target.
        return np.repeat(y, info.n_outputs, axis=1) if y.shape[1] == info.n_targets == 1 else y
    labels = source.targets.iloc[:, 0]
    text = source.original_text(str(labels.name))
    positions, respelt = Levels(info.classes).match(labels, text)
    unknown = labels[(positions < 0) & labels.notna().to_numpy()]
    if len(unknown):
        refuse_garbled(source, str(labels.name), unknown)
        remedy = "Relabel the target, or choose another column."
        is_coded = info.classes == list(range(len(info.classes))) and not (positions >= 0).any()
        if is_coded and source.from_file:
            remedy += " Or upload the model with 'classes', the labels that its codes stand for."
        raise InputError(
            "unknown_labels",
            f"{counted(len(unknown), 'row', 'have')} labels that the model does not know: "
            f"{listing(unknown.drop_duplicates().tolist())}. Its classes are "
            f"{listing(info.classes)}. {remedy}",
            columns=[labels.name],
            count=len(unknown),
            option="target",
        )
    if respelt:
        message = f"The labels {listing(respelt)} matched the model's classes by spelling alone."
        notices.append(Notice(code="level_matched", message=message, features=[]))
    return positions


def read_weights(source: Source) -> Floats | None:
    if source.weights is None:
        return None
    weights = finite_numbers(source.weights, "invalid_weights", "The weights")
    if n_bad := np.count_nonzero(~(weights >= 0)):
        raise InputError(
            "invalid_weights",
            f"{counted(n_bad, 'row', 'have')} a negative or missing weight. "
            "Mend or remove those rows.",
            columns=[source.weights.name],
            count=n_bad,
            option="weight",
        )
    return weights


def read_offset(source: Source) -> Floats | None:
    """Return the offset in the shape (rows, columns)."""
    if source.offset is None:
        return None
    offset = np.column_stack(
        [
            finite_numbers(column, "invalid_data", "The offset")
            for _, column in source.offset.items()
        ]
    )
    if n_gaps := np.count_nonzero(np.isnan(offset).any(axis=1)):
        raise InputError(
            "invalid_data",
            f"{counted(n_gaps, 'row', 'have')} no offset. Give every row one; 0 adds nothing.",
            columns=source.offset.columns,
            count=n_gaps,
            option="offset",
        )
    return offset


def _numeric_target(column: "pd.Series[Any]", info: ModelInfo) -> Floats:
    try:
        return finite_numbers(column, "invalid_target", "A regressor's target")
    except InputError as error:
        # A model that cannot be refitted may be a function, which says nothing of its classes.
        if column.nunique() != 2 or {"refit", "trees"} & set(info.abilities):
            raise
        advice = (
            " If the model gives the probability of one of two classes, give it 'classes', with "
            "that one second."
        )
        raise error.reworded(error.message + advice) from None


def finite_numbers(column: "pd.Series[Any]", code: str, role: str) -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    bad = column.notna().to_numpy() & (~np.isfinite(numbers) | (column.dtype.kind in "mM"))
    if bad.any():
        raise InputError(
            code,
            f"{role} must be finite numbers, but {counted(bad.sum(), 'row', 'hold')} "
            f"{listing(column[bad].drop_duplicates().tolist(), 5)}. "
            "Mend those rows, or choose another column.",
            columns=[column.name],
            count=bad.sum(),
        )
    return numbers
