"""An ONNX graph: which of its outputs are predictions, labels or probabilities."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError, listing
from interpret_core.models.columns import Columns, Origin, untouched
from interpret_core.models.info import ModelOptions
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.onnx import files
from interpret_core.models.onnx.graph import (
    classes_behind,
    comes_from_regressor,
    finds_clusters,
    whole_cells,
    without_zip_maps,
)
from interpret_core.models.onnx.session import Session, element_type
from interpret_core.models.portable.answers import label_positions, require_ranking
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
# Outputs of whole numbers or text that skl2onnx adds on request. They are no labels.
_EXTRAS = ("decision_leaf", "decision_path", "class_labels")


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
        takes_text = any(one.dtype.kind == "O" for one in session.inputs)
        self._spellings = whole_cells(model) if takes_text else None
        if (
            options.features
            and len(set(options.features)) == len(options.features) == self.n_features
        ):
            self.features = options.features
            session.arrange(self.features)
        elif not options.features and len(session.inputs) == self.n_features > 1:
            self.features = [one.name for one in session.inputs]

        floats = self._outputs("f")
        self._labels = next((o for o in self._outputs("Oiub") if o.name not in _EXTRAS), None)
        if not floats and not self._labels:
            kinds = listing(output.type for output in session.outputs)
            raise InputError(
                "unsupported_model",
                f"The ONNX model gives {kinds}. Export it with a tensor of predictions, labels or "
                "probabilities for one target.",
            )
        # The outputs which, side by side, are its predictions, probabilities or scores.
        self._numbers = [output.name for output in floats[:1]]
        trials = self._try_out([output.name for output in floats])
        width = trials[self._numbers[0]].shape[1] if trials else _declared_width(floats)
        listed = keys or (self._labels and classes_behind(model.graph, self._labels.name))
        names = [output.name for output in session.outputs]
        if model.producer_name == "skl2onnx" and names[:2] == ["label", "scores"] and width == 1:
            self.loss = Loss("anomaly")
        elif listed or options.classes or self._has_unlisted_labels(model):
            self._choose_numbers(floats, trials, listed or options.classes)
            is_tried = trials and trials.keys() >= set(self._numbers)
            trial = _side_by_side([trials[name] for name in self._numbers]) if is_tried else None
            width = max(width, len(self._numbers)) if trial is None else trial.shape[1]
            self.classes = listed or self._unlisted_classes(width, options)
            self._find_scale(trial)
        else:
            self._labels, self.n_outputs = None, width

    def _outputs(self, kinds: str) -> list[Any]:
        typed = ((output, element_type(output)) for output in self._session.outputs)
        return [output for output, dtype in typed if dtype is not None and dtype.kind in kinds]

    def _try_out(self, outputs: list[str]) -> dict[str, Array]:
        """The outputs for made-up rows, since a graph's declared shapes are often wrong."""
        rows = np.outer(_TRIAL_VALUES, np.ones(self._session.n_columns, dtype=int))
        for one in self._session.inputs:
            if one.dtype.kind != "f":
                rows[:, one.columns] = rows[:, one.columns] > 0
        trials = {}
        for name in outputs:
            # A sound model may refuse these rows. Every real answer is checked anyway.
            with suppress(Exception), quiet():
                (trials[name],) = self._session.run(rows, [name])
        return trials if outputs and outputs[0] in trials else {}

    def _has_unlisted_labels(self, model: Any) -> bool:
        """Whole numbers beside a regressor's prediction are something else, such as its leaves."""
        if not self._labels:
            return False
        if finds_clusters(model, self._labels.name):
            raise InputError(
                "unsupported_model",
                "The ONNX model finds clusters, and predicts no target that could be explained. "
                "If its labels are classes, give them in 'classes'.",
            )
        return not (self._numbers and comes_from_regressor(model.graph, self._numbers[0]))

    def _choose_numbers(
        self, floats: list[Any], trials: dict[str, Array], classes: list[Any] | None
    ) -> None:
        """Prefer an output for each class, and then the first output that is probabilities."""
        names = [output.name for output in floats]
        # skl2onnx puts "i" before a class that is a number, and "s" before text.
        for prefix in ("i", "s", ""):
            if classes and set(names).issuperset(own := [f"{prefix}{c}" for c in classes]):
                self._numbers = own
                return
        if len(names) < 2 or len(trials) < len(names):
            return
        is_one_each = all(trial.shape[1] == 1 for trial in trials.values())
        for chosen in [names] * is_one_each + [[name] for name in names]:
            trial = _side_by_side([trials[name] for name in chosen])
            if len(trial) and are_probabilities(both_classes(trial)):
                self._numbers = chosen
                return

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
            option="classes",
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
            return self._positions(self._session.run(inputs, [self._labels.name])[0])
        beside = [self._labels.name] if self.classes and self._labels else []
        answers = self._session.run(inputs, self._numbers + beside)
        numbers = np.hstack(answers[: len(self._numbers)])
        if beside and numbers.shape[1] == 1:  # It may be either class's, or a confidence.
            require_ranking(self._positions(answers[-1]), numbers, self.classes or ())
        if "probability" in self.scales:
            numbers = both_classes(numbers)
        if response != "label":
            return numbers
        return numbers > 0 if numbers.shape[1] == 1 else numbers.argmax(axis=1)

    def _positions(self, labels: Array) -> Array:
        return np.asarray(label_positions(labels, self.classes or ()))

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        """Answer as for any other rows, since a graph has no call of its own for a table."""
        response: Response = next(iter(self.scales), "label") if self.classes else "prediction"
        if isinstance(inputs, pd.DataFrame) and self.features:
            inputs = inputs[self.features]
        return OwnAnswer(response, self.respond(inputs, [response])[response])

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        found.spellings = self._spellings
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


def _declared_width(floats: list[Any]) -> int:
    shape = floats[0].shape if floats else []
    return shape[1] if len(shape) == 2 and isinstance(shape[1], int) else 1


def _side_by_side(trials: list[Array]) -> Array:
    numbers = np.hstack(trials)
    return np.asarray(numbers[np.isfinite(numbers).all(axis=1)])
