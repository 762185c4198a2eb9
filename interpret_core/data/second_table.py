"""Two aligned tables of one model, whose rows are to be mixed: their columns must be alike."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from numbers import Number
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from interpret_core.data.rows import Data
from interpret_core.data.source import Source
from interpret_core.errors import InputError

Role = TypeVar("Role")


def held_together(sources: Mapping[Role, Source]) -> dict[Role, Source]:
    """Return a job's tables as the model is to get them. A lone one stays as it is.

    Mending would hide the very change between two tables that is looked for. A column that is
    empty in one file has the type that the other shows, and times are in the last file's zone.
    """
    if len(sources) < 2:
        return dict(sources)
    types = {
        name: dtype
        for source in sources.values()
        for name, dtype in source.frame.dtypes.items()
        if dtype.kind not in "iufb"
    }
    return {
        role: replace(source, frame=_with_types(source, types), mends_levels=False)
        for role, source in sources.items()
    }


def _with_types(source: Source, types: Mapping[Any, Any]) -> pd.DataFrame:
    frame = source.frame.copy(deep=False)
    for name in frame.columns.intersection(list(types)) if source.from_file else ():
        column, wanted = frame[name], types[name]
        if column.dtype.kind == "f" and column.isna().all():
            frame[name] = _gaps(column, wanted)
        elif getattr(column.dtype, "tz", None) and getattr(wanted, "tz", None):
            frame[name] = column.dt.tz_convert(wanted.tz)
    return frame


def like_reference(rows: Data, reference: Data) -> Data:
    """Give the rows the reference's types. A few rows cannot show what type a column has."""
    frame = rows.frame.copy(deep=False)
    for position, (own, wanted) in enumerate(
        zip(frame.dtypes, reference.frame.dtypes, strict=True)
    ):
        if (own != wanted or is_object_dtype(wanted)) and not _are_numbers(own, wanted):
            column = _converted(frame.iloc[:, position], reference.feature(position).values)
            frame.isetitem(position, column)  # type: ignore[arg-type]
    return replace(rows, frame=frame)


def for_rows(reference: Data, rows: Data) -> Data:
    """Give the reference the rows' names, and their type where it has only gaps."""
    frame = reference.frame.set_axis(rows.frame.columns, axis=1)
    for position, (own, wanted) in enumerate(zip(frame.dtypes, rows.frame.dtypes, strict=True)):
        if own != wanted and (column := frame.iloc[:, position]).isna().all():
            frame.isetitem(position, _gaps(column, wanted))  # type: ignore[arg-type]
    return replace(reference, frame=frame)


def _wrong_type(name: object, ours: Any, theirs: Any) -> InputError:
    return InputError(
        "invalid_data",
        f"The column {name!r} holds {_kind(ours)} in the dataset, such as "
        f"{repr(ours)[:80]}, but {_kind(theirs)} in the reference, such as {repr(theirs)[:80]}. "
        "Give it the type that the model was trained on in both.",
        columns=[name],
    )


def _converted(column: "pd.Series[Any]", other: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.isna().all():
        return _gaps(column, other.dtype)
    some = other.iloc[:: 1 + len(other) // 1000]  # from all over, as the table may be sorted
    ours, theirs = _examples(column), _examples(some) or _examples(other)
    if list(ours) == ["text"] and other.dtype.kind in "mM":  # JSON has no times
        with suppress(TypeError, ValueError):
            return _to_times(column, other)
    if len(theirs) == 1 and (strange := [ours[kind] for kind in ours if kind not in theirs]):
        raise _wrong_type(column.name, strange[0], *theirs.values())
    if isinstance(other.dtype, pd.CategoricalDtype):
        levels = other.dtype.categories
        unseen = [value for value in column.dropna().unique() if value not in levels]
        dtype = (
            pd.CategoricalDtype([*levels, *unseen], other.dtype.ordered) if unseen else other.dtype
        )
        return column.astype(object).astype(dtype)
    if other.dtype.kind in "iuf" and column.dtype == object:
        return column.where(column.notna(), np.nan).astype(float)
    return column


def _to_times(column: "pd.Series[Any]", other: "pd.Series[Any]") -> "pd.Series[Any]":
    """A time without a zone is taken to be in the reference's."""
    if other.dtype.kind == "m":
        return pd.to_timedelta(column)
    times, zone = pd.to_datetime(column, format="ISO8601"), other.dt.tz
    if times.dt.tz is None:
        return times.dt.tz_localize(zone)
    if zone is None:
        raise TypeError("the reference has no time zone")
    return times.dt.tz_convert(zone)


def _gaps(column: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    if column.dtype == dtype:  # None and NaN can differ to a model
        return column
    if isinstance(dtype, np.dtype) and dtype.kind in "iub":
        dtype = object if dtype.kind == "b" else float
    return pd.Series(np.nan, column.index, name=column.name).astype(object).astype(dtype)


def _are_numbers(*dtypes: Any) -> bool:
    return all(dtype.kind in "iuf" for dtype in dtypes)


def _examples(column: "pd.Series[Any]") -> dict[str, Any]:
    """Return one value of each kind that the column holds."""
    present = column.dropna()
    return {_kind(v): v for v in present.iloc[: None if column.dtype == object else 1].tolist()}


def _kind(value: Any) -> str:
    if isinstance(value, Number | np.bool_):
        return "numbers"
    return "times" if isinstance(value, date | timedelta) else "text"
