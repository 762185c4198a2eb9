"""A live model's own predictions for some rows, which the service's copy must reproduce."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.names import Header
from interpret_core.models.info import ModelInfo
from interpret_core.models.model import Model
from interpret_core.models.predictor import quiet
from interpret_core.planning.prediction_check import PredictionSample
from interpret_core.planning.results import Role
from paribus.client.files import as_frame

_MOST_ROWS, _LEAST_ROWS = 200, 10
# The sample is kept with the job, and read with every poll.
_MOST_VALUES = 2_000


def sample_predictions(
    role: Role, model: Any, table: Any, request: dict[str, Any]
) -> PredictionSample | None:
    """None unless both are live, and the model gives the same answers twice."""
    is_table = isinstance(table, pd.DataFrame) or hasattr(table, "to_pandas")
    if not (is_table and hasattr(model, "predict")):
        return None
    # The service matches a table more leniently than `predict` does, and names any real fault.
    with suppress(Exception), quiet():
        described, table = Model(model), as_frame(table)
        info, final = described.info, described.final
        width = len(info.classes or ()) or info.n_outputs
        n_rows = min(len(table), _MOST_ROWS, max(_MOST_VALUES // width, _LEAST_ROWS))
        rows = np.sort(np.random.default_rng(0).choice(len(table), n_rows, replace=False))
        inputs, offset = _inputs(table.take(rows), info, request)
        # A copy each time, since a transformer may work in place.
        own, again = (final.ask_as_owner(model, inputs.copy(), offset) for _ in range(2))
        if np.allclose(own.values, again.values, rtol=1e-7, atol=0):
            return PredictionSample(
                model=role,
                rows=rows.tolist(),
                response=own.response,
                values=own.values.tolist(),
                with_offset=own.has_offset,
            )
    return None


def _inputs(rows: pd.DataFrame, info: ModelInfo, request: dict[str, Any]) -> tuple[Any, Any]:
    """The model's columns as the caller has them, and any offset."""
    rows = rows.rename(columns=str).reset_index(drop=True)
    roles = (request[role] for role in ("target", "weight", "offset", "predictions"))
    header = Header.of_table(list(rows.columns), len(rows), *roles)
    inputs = rows[header.model_columns(info, request["params"])]
    offsets = header.columns_for(request["offset"], "offset")
    offset = rows[offsets[0]].to_numpy(float) if offsets else None
    if info.features:
        return inputs.set_axis(info.features, axis=1), offset
    if any(isinstance(dtype, pd.CategoricalDtype) for dtype in inputs.dtypes):
        return inputs.set_axis(range(inputs.shape[1]), axis=1), offset
    return inputs.to_numpy(), offset
