"""From `mutable` and `groups` to the players that may change."""

from collections.abc import Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from interpret_core.data.levels import Levels
from interpret_core.data.rows import Data
from interpret_core.display.text import named
from interpret_core.engines.counterfactuals.players import Column, Player, Values
from interpret_core.errors import InputError, listing
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.rule import Bounds, Freedom
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Label, Mask

_DIRECTIONS = {"any": 0, "increase": 1, "decrease": -1}

Orders: TypeAlias = Mapping[int, "pd.Index[Any]"]


def orders_of(reference: Study) -> Orders:
    """Give the levels of each ordered category. A model's own levels have lost that order."""
    types = reference.source.frame.dtypes
    return {
        position: dtype.categories
        for position, column in enumerate(reference.scope.columns)
        if isinstance(dtype := types[column], pd.CategoricalDtype) and dtype.ordered
    }


def players_of(
    model: Model,
    reference: Data,
    orders: Orders,
    groups: Mapping[str, list[int]],
    mutable: Mapping[int, Freedom],
) -> tuple[list[Player], list[Notice]]:
    """Give those players that can change, and warn of the features that `mutable` leaves no value.

    `groups` holds the columns of every player. A column that may not change keeps its value in a
    group, too.
    """
    players, stuck = [], []
    for name, positions in groups.items():
        if mutable.keys().isdisjoint(positions):
            continue
        columns = [
            _column(
                Values(reference.feature(p), reference.shares, orders.get(p)), mutable.get(p), model
            )
            for p in positions
        ]
        limited = [
            one for one in columns if mutable.get(one.values.feature.position, "any") != "any"
        ]
        stuck += [one.values.feature.name for one in limited if not one.allowed.any()]
        if any(column.allowed.any() for column in columns):
            players.append(Player(name, columns, reference.shares))
    if not stuck:
        return players, []
    message = (
        f"The reference has none of the values that 'mutable' allows for {named(stuck)}, so no "
        "option makes such a change. New values are always taken from the reference."
    )
    return players, [
        Notice(code="no_allowed_values", message=message, features=stuck, option="mutable")
    ]


def _column(values: Values, freedom: Freedom | None, model: Model) -> Column:
    allowed = np.full(len(values), freedom is not None)
    if values.numbers is not None:
        allowed &= np.isfinite(values.numbers)
    if freedom is None or freedom == "any" or not len(values):
        return Column(values, allowed)
    if isinstance(freedom, list):
        known = model.columns.levels.get(values.feature.position, [])
        return Column(values, allowed & _listed(values, freedom, known))
    if values.numbers is None:
        _refuse(
            values,
            f"has levels without an order, such as {listing(values.levels[:3])}, so it cannot "
            + ("have a range" if isinstance(freedom, Bounds) else freedom)
            + ". List the levels that it may get",
        )
    if not isinstance(freedom, Bounds):
        return Column(values, allowed, _DIRECTIONS[freedom])
    low = -np.inf if freedom.low is None else _numbers(values, [freedom.low])[0]
    high = np.inf if freedom.high is None else _numbers(values, [freedom.high])[0]
    if low > high:
        _refuse(
            values, f"has an empty range, from {freedom.low!r} to {freedom.high!r}. Swap its ends"
        )
    return Column(values, allowed & (values.numbers >= low) & (values.numbers <= high))


def _listed(values: Values, listed: list[Label], known: list[Any]) -> Mask:
    if not values.feature.categorical:
        assert values.numbers is not None
        return np.isin(values.numbers, _numbers(values, listed))
    positions, of_model = list(map(Levels(values.levels).find, listed)), Levels(known)
    pairs = zip(listed, positions, strict=True)
    if unknown := [level for level, at in pairs if at < 0 and of_model.find(level) < 0]:
        _refuse(values, f"has no level {listing(unknown)}. Choose from {listing(values.levels)}")
    return np.isin(np.arange(len(values)), positions)


def _numbers(values: Values, points: list[Label]) -> Floats:
    """Put what a request names on the scale of the column's `numbers`."""
    feature, dtype = values.feature, values.feature.values.dtype
    if feature.timeline:
        try:
            return feature.numbers_of(feature.timeline.parse(points))
        except InputError as error:
            _refuse(values, f"holds times. {error.message.rstrip('.')}")
    if values.order is not None:
        levels = Levels(values.order.tolist())
        if unknown := [point for point in points if levels.find(point) < 0]:
            _refuse(
                values, f"has no level {listing(unknown)}. Choose from {listing(levels.values)}"
            )
        return np.array(list(map(levels.find, points)), float)
    if texts := [point for point in points if isinstance(point, str)]:
        _refuse(values, f"holds numbers, and {listing(texts)} is text. Give numbers")
    # In single precision, 0.1 is not the number that a request means by it.
    return np.array(points, np.float32 if dtype == np.float32 else float)


def _refuse(values: Values, fault: str) -> NoReturn:
    name = values.feature.name
    raise InputError(
        "invalid_params", f"In 'mutable': {name!r} {fault}.", columns=[name], option="mutable"
    )
