"""An ONNX graph: which of its outputs are predictions, labels or probabilities."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError, listing
from interpret_core.models.columns import Columns, Origin, untouched
from interpret_core.models.info import ModelOptions
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.onnx import files
from interpret_core.models.onnx.graph import classes_behind, without_zip_maps
from interpret_core.models.onnx.session import Session, element_type
from interpret_core.models.predictor import (
    ANOMALY_SCORE,
    Loss,
    OwnAnswer,
    Predictor,
    are_probabilities,
    both_classes,
    quiet,
)
from interpret_core.notices import Notice
from interpret_core.types import Array, Estimator, Floats, Response

# Far enough apart that scores which are no probabilities leave the range from 0 to 1.
_TRIAL_VALUES = (0, 1, -1, 30, -30, 1000, -1000)


class OnnxPredictor(Predictor):
    library = "onnx"
    files = files

    @classmethod
    def takes(cls, estimator: Estimator) -> bool:
        kind = type(estimator)
        is_model = kind.__name__ in ("ModelProto", "InferenceSession")
        return is_model and kind.__module__.startswith("onnx")

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        self.name = "OnnxModel"
        model = require_extra("onnx").load_model_from_string(files.save(estimator))
        files.check(model)
        model, keys = without_zip_maps(model)
        self._session = session = Session(model, len(options.features or ()) or None)
        self.n_features = session.n_columns
        if len(set(options.features or ())) == len(options.features or ()) == self.n_features:
            self.features = options.features  # exporters respell names, so the owner's count
        elif not options.features and len(session.inputs) == self.n_features > 1:
            self.features = [one.name for one in session.inputs]

        self._numbers, self._labels = self._first_output("f"), self._first_output("Oiub")
        if not self._numbers and not self._labels:
            kinds = listing(output.type for output in session.outputs)
            raise InputError(
                "unsupported_model",
                f"The ONNX model gives {kinds}. Export it with a tensor of predictions, labels or "
                "probabilities for one target.",
            )
        trial = self._try_out()
        width = self._declared_width() if trial is None else trial.shape[1]
        names = [output.name for output in session.outputs]
        listed = keys or (self._labels and classes_behind(model.graph, self._labels.name))
        if model.producer_name == "skl2onnx" and names[:2] == ["label", "scores"] and width == 1:
            self.loss = Loss("anomaly")
        elif self._labels or listed or options.classes:
            self.classes = listed or self._unlisted_classes(width, options)
            self._find_scale(trial)
        else:
            self.n_outputs = width

    def _first_output(self, kinds: str) -> Any:
        for output in self._session.outputs:
            if (dtype := element_type(output)) is not None and dtype.kind in kinds:
                return output
        return None

    def _try_out(self) -> Array | None:
        """The numbers for made-up rows, since a graph's declared shapes are often wrong."""
        if not self._numbers:
            return None
        rows = np.outer(_TRIAL_VALUES, np.ones(self._session.n_columns, dtype=int))
        for one in self._session.inputs:
            if one.dtype.kind != "f":
                rows[:, one.columns] = rows[:, one.columns] > 0
        try:
            with quiet():
                numbers = self._session.run(rows, self._numbers.name)
        except Exception:  # A sound model may refuse them. Every real answer is checked anyway.
            return None
        return np.asarray(numbers[np.isfinite(numbers).all(axis=1)])

    def _declared_width(self) -> int:
        shape = self._numbers.shape if self._numbers else []
        return shape[1] if len(shape) == 2 and isinstance(shape[1], int) else 1

    def _unlisted_classes(self, width: int, options: ModelOptions) -> list[Any]:
        gives_text = self._labels and self._labels.type == "tensor(string)"
        given = options.classes
        if given and (gives_text or all(type(label) is int for label in given)):
            return list(given)
        if not gives_text and (self._numbers or given):
            return list(range(max(width, 2) if self._numbers else len(given or ())))
        raise InputError(
            "unsupported_model",
            "The ONNX model predicts labels and does not list them. Give them in 'classes', in "
            "the order of its probabilities or of its codes 0, 1 and so on.",
        )

    def _find_scale(self, trial: Array | None) -> None:
        if not self._numbers:
            return
        if trial is None or not len(trial) or are_probabilities(both_classes(trial)):
            self.scales = ["probability"]
        elif not self._labels:
            self.scales = ["raw"]
        # Beside labels, exporters put scores of many kinds, such as votes between pairs of classes.

    def predict(self, inputs: Any, response: Response) -> Any:
        if response == "label" and self._labels:
            labels = self._session.run(inputs, self._labels.name).ravel()
            return pd.Index(self.classes or ()).get_indexer(pd.Index(labels.tolist()))
        numbers = self._session.run(inputs, self._numbers.name)
        if "probability" in self.scales:
            numbers = both_classes(numbers)
        if response != "label":
            return numbers
        return numbers > 0 if numbers.shape[1] == 1 else numbers.argmax(axis=1)

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        """A graph has no call that takes a table."""
        response: Response = next(iter(self.scales), "label") if self.classes else "prediction"
        if isinstance(inputs, pd.DataFrame) and self.features:
            inputs = inputs[self.features]
        return OwnAnswer(response, self.respond(inputs, [response])[response])

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        for one in self._session.inputs:
            columns = untouched([origins[position] for position in one.columns])
            if one.dtype.kind == "O":
                found.categorical |= columns
                found.spelt |= columns
            else:
                found.numbers |= columns

    def notices(self) -> Iterator[Notice]:
        if self.loss.name == "anomaly":
            yield ANOMALY_SCORE

    @property
    def versions(self) -> dict[str, str]:
        return {"onnxruntime": sys.modules["onnxruntime"].__version__}
