"""The grid for the curve of a single row, which has no range of its own."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from interpret_core.errors import InputError
from interpret_core.methods.effects.dependence_grid import Axis, custom_axis
from interpret_core.methods.effects.training_background import TrainingBackground
from interpret_core.planning.study import Study
from interpret_core.types import Label, as_points


def one_row_axis(study: Study, column: int, given: Sequence[Label] | None, size: int) -> Axis:
    """Without given points, take the levels that the model knows, or else span its splits."""
    model, feature = study.model, study.data.feature(column)
    known = [level for level in model.columns.levels.get(column, ()) if not pd.isna(level)]
    notices = []
    if given is None and known:
        given = as_points(pd.Series(known))
    elif given is None and "trees" in model.info.abilities and not feature.timeline:
        own = TrainingBackground(model, study.scope.names).axis(column, None, size)
        given, notices = as_points(own.points), own.notices
    elif given is None:
        message = "One row gives it no range. Name its points in 'grid_values', or give more rows."
        raise InputError("invalid_params", message)
    if feature.categorical and not known:  # Only the model can tell whether it takes these.
        return Axis(column, pd.Series(given), True, feature)
    # Every point but one lies outside the row's range, which is no cause for a warning.
    return replace(custom_axis(feature, given, known), notices=notices)
