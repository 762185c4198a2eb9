"""Any object with `predict`: what it takes, what it gives, and its answers as numbers."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

import numpy as np
import pandas as pd

from interpret_core.models.portable.frames import Frames, is_polars

from . import versions
from .messages import Fault

_TRIAL_ROWS = 20


def plain(values: Any) -> list[Any]:
    return [value.item() if isinstance(value, np.generic) else value for value in values]


class Subject:
    """It goes by scikit-learn's names where the model has them, and tries out the rest."""

    def __init__(self, model: Any, told: dict[str, Any]) -> None:
        self.model = self.final = model
        self.told, self.name = told, type(model).__name__
        self.features: list[Any] | None = None
        self.n_features: int | None = None
        self.classes: list[Any] | None = None
        # What a classifier gives besides labels.
        self.scales: list[str] = []
        self.n_outputs = 1
        self.loss: tuple[str, list[float]] = ("", [])
        # The name of its link, if it tells it.
        self.link: str | None = None
        self._frames = Frames()
        # These know a column by its name, or else by its position.
        self.levels: dict[Any, list[Any]] = {}
        self.text: list[Any] = []
        # The positions of categories that come as the table spells them, and as training's codes.
        self.spelt: list[int] = []
        self.coded: list[int] = []
        self.example: pd.DataFrame | None = None
        self.find_columns()
        if not self.columns:
            self.features = self.told_features()
        if not self.columns:
            raise Fault("columns", name=self.name)
        self.find_answers()

    @property
    def columns(self) -> list[Any]:
        return self.features or list(range(self.n_features or 0))

    def told_features(self) -> list[str] | None:
        return self.told.get("features") or [one["name"] for one in self.told["signature"]] or None

    def find_columns(self) -> None:
        self.features = plain(getattr(self.model, "feature_names_in_", ())) or None
        self.n_features = getattr(self.model, "n_features_in_", None)

    def find_answers(self) -> None:
        own = getattr(self.final, "classes_", None)
        if own is not None and np.ndim(own[0]):
            raise Fault("several_labels", name=self.name)
        self.classes = self.told.get("classes") if own is None else plain(own)
        if not hasattr(self.final, "predict_proba"):
            self._try_out()
            return
        self.scales = ["probability"]
        if not self.classes:
            self.classes = [0, 1]
            with suppress(Exception):  # a sound model may refuse made-up rows
                width = self.ask(self._probabilities, self.trial_rows()).shape[1]
                self.classes = list(range(width))

    def _try_out(self) -> None:
        """Learn from a few rows whether it gives labels, probabilities or other numbers."""
        try:
            answers = self.ask(self.output, self.trial_rows())
            values = np.asarray(answers).reshape(len(answers), -1)
        except Exception:  # a sound model may refuse made-up rows
            is_told = self.classes and not hasattr(self.final, "classes_")
            self.scales = ["probability"] if is_told else []
            return
        if self.classes:
            # Floats of 0 and 1 may as well be probabilities, and rank the rows alike.
            are_labels = set(values.ravel()) <= set(self.classes) != {0, 1}
            is_score = values.dtype.kind == "f" and not are_labels
            self.scales = ["probability"] if is_score or values.shape[1] > 1 else []
        elif values.dtype.kind not in "biuf":
            raise Fault("labels", name=self.name, label=repr(plain(values[0])[0]))
        elif values.shape[1] > 1 and values.min() >= 0 and np.allclose(values.sum(axis=1), 1):
            self.classes = plain(getattr(answers, "columns", range(values.shape[1])))
            self.scales = ["probability"]
        else:
            self.n_outputs = values.shape[1]

    def trial_rows(self) -> pd.DataFrame:
        if self.example is not None:
            return self.example.head(_TRIAL_ROWS)
        text = [one["name"] for one in self.told["signature"] if one["type"] == "string"]
        return made_up(
            self.columns, {**{name: ["text"] for name in text + self.text}, **self.levels}
        )

    def ask(self, method: Callable[[Any], Any], frame: pd.DataFrame) -> Any:
        """Call `method` with the inputs for these rows, from polars if the model needs that."""
        if self.features is None:
            return method(self.inputs(frame))
        return self._frames.call(lambda rows: method(self.inputs(rows)), self._named(frame))

    def inputs(self, frame: pd.DataFrame) -> Any:
        """What `final` takes."""
        if self.features is None:
            return frame.to_numpy()
        return frame if is_polars(frame) else self._named(frame)

    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        frame.columns = pd.Index(self.columns)
        return frame

    def predict(self, inputs: Any) -> Any:
        return self.final.predict(inputs)

    def output(self, inputs: Any) -> Any:
        """An array, or a table with any classes in their order."""
        answers = self.predict(inputs)
        if isinstance(answers, dict) and len(answers) == 1:
            (answers,) = answers.values()
        is_records = isinstance(answers, list) and answers and isinstance(answers[0], dict)
        if is_records or isinstance(answers, dict):
            answers = pd.DataFrame(answers)
        if not isinstance(answers, pd.DataFrame):
            return np.asarray(answers)
        named = {str(column): column for column in answers.columns}
        if self.classes and all(str(label) in named for label in self.classes):
            return answers[[named[str(label)] for label in self.classes]]
        numbers = answers.select_dtypes("number")  # without a label beside its probability
        return numbers if numbers.shape[1] else answers

    def numbers(self, frame: pd.DataFrame, responses: list[str]) -> dict[str, Any]:
        """Each response as floats. A label is a position among the classes."""
        found, given = {}, self.ask(lambda inputs: self.respond(inputs, responses), frame)
        for response, answers in given.items():
            values = np.atleast_1d(np.asarray(answers))
            try:
                found[response] = values if values.dtype == np.float32 else values.astype(float)
            except (TypeError, ValueError):
                value = repr(plain(values.ravel())[0])
                raise Fault("not_numbers", name=self.name, value=value) from None
        return found

    def respond(self, inputs: Any, responses: list[str]) -> dict[str, Any]:
        if not self.classes:
            return dict.fromkeys(responses, self.output(inputs))
        answers = {}
        if "raw" in responses:
            answers["raw"] = self.final.decision_function(inputs)
        is_by_probability = "probability" in self.scales and self.labels_follow_probabilities()
        if "probability" in responses or ("label" in responses and is_by_probability):
            answers["probability"] = self._probabilities(inputs)
        if "label" in responses and is_by_probability:
            answers["label"] = answers["probability"].argmax(axis=1)
        elif "label" in responses:
            answers["label"] = self._positions(np.ravel(self.output(inputs)))
        return answers

    def labels_follow_probabilities(self) -> bool:
        return not (hasattr(self.final, "classes_") and hasattr(self.final, "predict_proba"))

    def _probabilities(self, inputs: Any) -> Any:
        answers = getattr(self.final, "predict_proba", self.output)(inputs)
        values = np.atleast_1d(np.asarray(answers))
        values = values.reshape(len(values), -1)
        is_second = values.shape[1] == 1 and values.dtype.kind in "iuf"
        return np.hstack([1 - values, values]) if is_second else values

    def _positions(self, labels: Any) -> Any:
        classes = pd.Index(self.classes or [])
        if labels.dtype.kind in "biu" and isinstance(classes[0], str):  # they are the codes
            return np.where(labels < len(classes), labels, -1)
        if "b" in (labels.dtype.kind, classes.dtype.kind):  # pandas tells True from 1
            labels, classes = labels.astype(int), classes.astype(int)
        return classes.get_indexer(pd.Index(labels))

    def describe(self) -> dict[str, Any]:
        places = {name: position for position, name in enumerate(self.columns)}
        return {
            "name": self.name,
            "features": self.features and [str(name) for name in self.features],
            "n_features": len(places),
            "classes": self.classes,
            "scales": self.scales,
            "n_outputs": self.n_outputs,
            "loss": self.loss,
            "link": self.link,
            "levels": {
                places[name]: levels
                for name, levels in self.levels.items()
                if all(level is None or isinstance(level, (str, int, float)) for level in levels)
            },
            "text": [places[name] for name in self.text],
            "spelt": self.spelt,
            "coded": self.coded,
            "versions": versions.in_use(),
        }

    def save(self, file: Path) -> list[str]:
        """Write the model in a safe format, and name the steps of training that it then lacks."""
        raise Fault("unsaved", cause=f"{self.name} is code of its own")


def made_up(columns: list[Any], levels: dict[Any, list[Any]]) -> pd.DataFrame:
    return pd.DataFrame({name: [levels.get(name, [1.0])[0]] * 3 for name in columns})
