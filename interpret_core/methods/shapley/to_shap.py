"""Shapley values in the form that the package shap plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.methods.shapley.attribution import Attribution, Cell
from interpret_core.methods.shapley.pictures import cell_text
from interpret_core.types import Floats


def as_explanation(
    attributions: Sequence[Attribution], features: list[str], data: Sequence[list[Cell]]
) -> Any:
    try:
        import shap
    except ImportError:
        raise ImportError("to_shap needs the package shap: pip install shap") from None
    shape = (len(data), len(features))
    outputs = 0 if len(attributions) == 1 else slice(None)

    def stacked(field: str) -> Floats:
        tables = [np.asarray(getattr(one, field)).reshape(shape) for one in attributions]
        return np.stack(tables, axis=-1)[..., outputs]

    # shap computes with `data`, which must be numbers, and prints `display_data`.
    numbers, shown = np.empty(shape), np.empty(shape, object)
    has_text = False
    for column, cells in enumerate(zip(*data, strict=True)):
        if any(isinstance(cell, str | dict) for cell in cells):
            has_text = True
            shown[:, column] = [cell_text(cell, digits=15) for cell in cells]
            numbers[:, column] = pd.factorize(shown[:, column], sort=True)[0]
        else:
            shown[:, column] = numbers[:, column] = np.array(cells, float)
    bases = np.tile([one.base for one in attributions], (shape[0], 1))
    names = [str(one.output) for one in attributions]
    return shap.Explanation(
        stacked("values"),
        base_values=bases[:, outputs],
        data=numbers,
        display_data=shown if has_text else None,
        feature_names=features,
        output_names=names if len(names) > 1 else None,
        error_std=None if attributions[0].errors is None else stacked("errors"),
    )
