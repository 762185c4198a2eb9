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
from interpret_core.types import Array, Response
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
        info, table = Model(model).info, as_frame(table)
        width = len(info.classes or ()) or info.n_outputs
        n_rows = min(len(table), _MOST_ROWS, max(_MOST_VALUES // width, _LEAST_ROWS))
        rows = np.sort(np.random.default_rng(0).choice(len(table), n_rows, replace=False))
        inputs, offset = _inputs(table.take(rows), info, request)
        own = _OwnPredictions(model, info, inputs, offset)
        response, values = own.answer()
        if np.allclose(values, own.answer()[1], rtol=1e-7, atol=0):
            return PredictionSample(
                model=role,
                rows=rows.tolist(),
                response=response,
                values=values.tolist(),
                with_offset=bool(own.told),
            )
    return None


def _inputs(rows: pd.DataFrame, info: ModelInfo, request: dict[str, Any]) -> tuple[Any, Any]:
    """The model's columns as the caller has them, and any offset."""
    rows = rows.rename(columns=str).reset_index(drop=True)
    roles = (request[role] for role in ("target", "weight", "offset", "predictions"))
    header = Header.of_table(list(rows.columns), len(rows), *roles)
    fold_columns = header.columns_for(request["params"].get("cv_group"), "cv_group")
    inputs = rows[header.model_columns(info, *fold_columns)]
    offsets = header.columns_for(request["offset"], "offset")
    offset = rows[offsets[0]].to_numpy(float) if offsets else None
    if info.features:
        return inputs.set_axis(info.features, axis=1), offset
    if any(isinstance(dtype, pd.CategoricalDtype) for dtype in inputs.dtypes):
        return inputs.set_axis(range(inputs.shape[1]), axis=1), offset
    return inputs.to_numpy(), offset


class _OwnPredictions:
    """Calls the object as its owner would, with nothing of ours in between."""

    def __init__(self, model: Any, info: ModelInfo, inputs: Any, offset: Array | None) -> None:
        self._model, self._info, self._inputs = model, info, inputs
        self._is_bare = type(model).__name__ == "Booster"
        last = model[-1] if hasattr(model, "steps") else model  # a pipeline passes keywords on
        self._library = type(last).__module__.partition(".")[0]
        # Only XGBoost's `predict` takes an offset. LightGBM's leaves `init_score` to its caller.
        self.told = {}
        if offset is not None and self._library == "xgboost" and len(info.classes or ()) <= 2:
            self.told = {"base_margin": offset}

    def answer(self) -> tuple[Response, Array]:
        classes, abilities = self._info.classes, self._info.abilities
        if classes is None:
            return "prediction", self._call("predict")
        margins = self._margins() if "raw" in abilities else None
        if "probability" in abilities:
            shares = self._call("predict" if self._is_bare else "predict_proba")
            # Some objectives give margins or labels under that name.
            is_margin = margins is not None and np.array_equal(shares[:, -1], margins[:, -1])
            if _are_probabilities(shares, len(classes)) and not is_margin:
                return "probability", shares
        if margins is not None:
            return "raw", margins
        labels = self._call("predict")[:, 0]
        return "label", pd.Index(getattr(self._model, "classes_", classes)).get_indexer(labels)[
            :, None
        ]

    def _margins(self) -> Array | None:
        keyword = {"xgboost": "output_margin", "lightgbm": "raw_score"}.get(self._library)
        return None if keyword is None else self._call("predict", **{keyword: True})

    def _call(self, method: str, **keywords: Any) -> Array:
        inputs = self._inputs.copy()  # a transformer may work in place
        if self._is_bare and self._library == "xgboost":
            from xgboost import DMatrix

            inputs = DMatrix(inputs, enable_categorical=True, **self.told)
        else:
            keywords |= self.told
        values = np.asarray(getattr(self._model, method)(inputs, **keywords))
        return values.reshape(len(self._inputs), -1)


def _are_probabilities(values: Array, n_classes: int) -> bool:
    if values.shape[1] == 1 and n_classes == 2:
        values = np.hstack([1 - values, values])
    is_whole = np.allclose(values.sum(axis=1), 1, rtol=0, atol=1e-6)
    return values.shape[1] == n_classes and is_whole and bool((values >= 0).all())
