"""Which rows a refit is fitted on, and which it is scored on."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn import model_selection

from interpret_core.data.rows import Feature
from interpret_core.data.times import holds_times
from interpret_core.engines.refits import Split
from interpret_core.errors import InputError, listing
from interpret_core.notices import Notice
from interpret_core.planning.params import FoldParams
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.types import Array, Indices

# Neighbouring targets are alike from this correlation on, if it is this many standard errors.
_ALIKE, _CLEAR = 0.3, 4


def check_folds(params: FoldParams, scope: Scope) -> None:
    assert scope.header
    if params.cv_group is not None and params.cv_order is not None:
        raise InputError(
            "invalid_params",
            "Folds cannot both keep groups together and go forward in time. "
            "Give either 'cv_group' or 'cv_order'.",
        )
    for role in ("cv_group", "cv_order"):
        if (name := getattr(params, role)) is not None:
            scope.any_columns([name], role)
    n_rows = scope.header.n_rows
    _require_folds(params.cv, min(n_rows, params.max_rows or n_rows), "rows")


class Folds:
    """Splits a study's rows into folds, with scikit-learn's splitters."""

    def __init__(self, study: Study, params: FoldParams) -> None:
        assert study.data.y is not None
        self._study, self._params, self._y = study, params, study.data.y
        self._classes = study.model.info.classes

    def split(self, rows: Indices, n_folds: int | None = None) -> list[Split]:
        n_folds, shuffle, y = n_folds or self._params.cv, self._params.shuffle, self._y[rows]
        _require_folds(n_folds, len(rows), "rows")
        if self._params.cv_order is not None:
            size = len(rows) // (n_folds + 1)
            starts = [len(rows) - n_later * size for n_later in range(n_folds, 0, -1)]
            return self._forward(rows, starts, "Lower 'cv'")
        if self._classes:
            for label, count in zip(self._classes, np.bincount(y), strict=False):
                _require_folds(n_folds, count or n_folds, f"rows of class {label!r}")
        groups = None if self._groups is None else self._groups[rows]
        if groups is None:
            kind = model_selection.StratifiedKFold if self._classes else model_selection.KFold
        else:
            _require_folds(n_folds, len(np.unique(groups)), "groups in 'cv_group'")
            kind = model_selection.StratifiedGroupKFold
            kind = kind if self._classes else model_selection.GroupKFold
        folds = kind(n_folds, shuffle=shuffle, random_state=self._params.seed if shuffle else None)
        splits = [Split(rows[train], rows[test]) for train, test in folds.split(rows, y, groups)]
        if not all(len(split.test) for split in splits):
            message = "The groups in 'cv_group' leave a fold empty. Lower 'cv'."
            raise InputError("too_few_rows", message)
        return splits

    def split_again(self, rows: Indices, most: int) -> list[Split]:
        """Split a fold's training rows into as many folds as they allow, up to `most`."""
        for n_folds in range(most, 2, -1):
            with suppress(InputError):
                return self.split(rows, n_folds)
        try:
            return self.split(rows, 2)
        except InputError as error:
            raise error.reworded(
                f"The {len(rows):,} rows that a fold is fitted on are too few to be split again, "
                "as the search inside each fold needs. Give more rows, or set search='greedy' "
                "and nested=false."
            ) from error

    def hold_out(self, share: float) -> Split:
        """Hold out a share of the rows: the latest with `cv_order`, and else random ones."""
        rows = np.arange(len(self._y))
        if self._params.cv_order is not None:
            return self._forward(rows, [len(rows) - ceil(share * len(rows))], "Change 'holdout'")[0]
        kind = model_selection.StratifiedShuffleSplit
        kind = kind if self._classes else model_selection.ShuffleSplit
        kind = kind if self._groups is None else model_selection.GroupShuffleSplit
        splits = kind(1, test_size=share, random_state=self._params.seed)
        try:
            train, test = next(splits.split(rows, self._y, self._groups))
        except ValueError as error:
            raise InputError(
                "too_few_rows", f"No rows can be held out: {error} Leave 'holdout' out."
            ) from error
        return Split(np.sort(train), np.sort(test))

    def notices(self) -> Iterator[Notice]:
        params = self._params
        if not params.shuffle or params.cv_order is not None or params.cv_group is not None:
            return
        if dates := self._sorted_dates():
            sign = f"they are sorted by {dates[0]!r}"
        elif (alike := _neighbour_correlation(self._y)) >= max(
            _ALIKE, _CLEAR / len(self._y) ** 0.5
        ):
            sign = f"each row's target is like the next one's (correlation {alike:.2f})"
        else:
            return
        message = (
            f"The rows look ordered in time: {sign}. Shuffled folds let a fit see the future, "
            "which flatters its score. Name the column of time in 'cv_order'."
        )
        yield Notice(code="ordered_rows", message=message, features=[])

    def _forward(self, rows: Indices, starts: list[int], remedy: str) -> list[Split]:
        """Start a fold at each of `starts`. Rows of one moment all go to the later fold."""
        rows = rows[np.argsort(self._times[rows], kind="stable")]
        times = self._times[rows]
        bounds = [*np.searchsorted(times, times.take(starts, mode="clip")).tolist(), len(rows)]
        if len({0, *bounds}) <= len(bounds):
            raise InputError(
                "too_few_rows",
                "Too many rows share a value of 'cv_order' to fill every fold and leave earlier "
                f"rows to fit on. {remedy}, or name a finer column.",
            )
        if self._classes and len(late := np.setdiff1d(self._y[rows], self._y[rows[: bounds[0]]])):
            raise InputError(
                "too_few_rows",
                f"The first {bounds[0]:,} rows in 'cv_order' have no row of class "
                f"{listing(self._classes[i] for i in late)} to fit on. {remedy}, or give rows "
                "from a time that has every class.",
            )
        return [Split(rows[:start], rows[start:stop]) for start, stop in pairwise(bounds)]

    @cached_property
    def _groups(self) -> Indices | None:
        name = self._params.cv_group
        return None if name is None else self._column("cv_group", "a group").codes

    @cached_property
    def _times(self) -> Indices:
        """Each row's place among the distinct moments."""
        column = self._column("cv_order", "a time")
        values = column.values
        if getattr(values.dtype, "ordered", False) or not column.categorical:
            return column.codes
        values = values.astype(object).infer_objects()
        if values.dtype.kind not in "iuf" and not holds_times(values):
            try:
                values = pd.to_datetime(values, format="ISO8601", utc=True)
            except (TypeError, ValueError):
                raise InputError(
                    "invalid_data",
                    f"'cv_order' column {column.name!r} holds text that has no order in time. "
                    "Name a column of numbers, or of dates such as 2021-03-01.",
                ) from None
        return pd.factorize(values, sort=True)[0]

    def _column(self, role: str, what: str) -> Feature:
        (name,) = self._study.scope.any_columns([getattr(self._params, role)], role)
        column = self._study.column(name)
        if n_gaps := int(column.gaps.sum()):
            message = f"{role!r} column {name!r} has {n_gaps:,} gaps. Give every row {what}."
            raise InputError("invalid_data", message)
        return column

    def _sorted_dates(self) -> list[str]:
        frame = self._study.source.frame
        return [
            str(name)
            for name, dtype in frame.dtypes.items()
            if dtype.kind in "MO"
            and holds_times(frame[name])
            and (frame[name].is_monotonic_increasing or frame[name].is_monotonic_decreasing)
            and frame[name].nunique() > self._params.cv
        ]


def _neighbour_correlation(y: Array) -> float:
    """Measure how alike neighbouring targets are. It is 0 for a table sorted by its target."""
    values = y if y.ndim == 1 else y[:, 0]
    steps = np.diff(values)
    in_blocks = y.ndim == 1 and np.count_nonzero(steps) < len(np.unique(values))
    if in_blocks or (steps >= 0).all() or (steps <= 0).all():
        return 0
    if y.ndim == 1:  # how much more often than by chance two neighbours have one class
        chance = ((np.bincount(values) / len(values)) ** 2).sum()
        return float((np.mean(steps == 0) - chance) / (1 - chance))
    ranks = rankdata(values) - (len(values) + 1) / 2
    return float(ranks[1:] @ ranks[:-1] / (ranks @ ranks))


def _require_folds(n_folds: int, available: int, what: str) -> None:
    if available < n_folds:
        raise InputError(
            "too_few_rows",
            f"{n_folds} folds need at least {n_folds} {what}, and there are {available}. "
            "Lower 'cv' or give more rows.",
        )
