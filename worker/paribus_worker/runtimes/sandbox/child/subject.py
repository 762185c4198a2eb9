"""Any object with `predict`: what it takes, what it gives, and its answers as numbers."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

import numpy as np
import pandas as pd

from interpret_core.models.portable.answers import (
    Answers,
    UnrankedLabels,
    label_positions,
    require_ranking,
    split_answers,
)
from interpret_core.models.portable.frames import Frames, is_polars

from . import versions
from .messages import Fault
from .unread_labels import unread_labels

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
        self._frames = Frames(model)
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
            labels, answers = self.ask(self._answers, self.trial_rows())
            answers = labels if answers is None else answers
            values = np.asarray(answers).reshape(len(answers), -1)
        except Fault:
            raise
        except Exception:  # a sound model may refuse made-up rows
            is_told = self.classes and not hasattr(self.final, "classes_")
            self.scales = ["probability"] if is_told else []
            return
        if self.classes and labels is not None:
            # One number cannot rank three classes, so the labels then stand alone.
            is_whole = values.shape[1] == len(self.classes) or len(self.classes) == 2
            self.scales = ["probability"] if answers is not labels and is_whole else []
        elif self.classes:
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
        """Turn rows into what `final` takes."""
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
        """Return the model's numbers, with any classes in their order, or else its labels."""
        labels, numbers = self._answers(inputs)
        return labels if numbers is None else numbers

    def _answers(self, inputs: Any) -> Answers:
        given = self.predict(inputs)
        answers = split_answers(given, self.classes)
        if answers.labels is None and (column := unread_labels(given, self.classes)) is not None:
            kind = "other_labels" if self.classes else "labels"
            raise Fault(kind, name=self.name, label=repr(plain(column[:1])[0]))
        return answers

    def numbers(self, frame: pd.DataFrame, responses: list[str]) -> dict[str, Any]:
        """Return each response as floats. A label is a position among the classes."""
        found, given = {}, self.ask(lambda inputs: self.respond(inputs, responses), frame)
        for response in responses:
            if response not in given:
                raise Fault("failed", cause="it gave labels where probabilities were due")
            values = np.atleast_1d(np.asarray(given[response]))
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
        if "label" not in responses and "probability" not in responses:
            return answers
        if not hasattr(self.final, "predict_proba"):
            return {**answers, **self._from_predict(inputs)}
        is_by_probability = self.labels_follow_probabilities()
        if "probability" in responses or is_by_probability:
            answers["probability"] = self._probabilities(inputs)
        if "label" in responses and is_by_probability:
            answers["label"] = answers["probability"].argmax(axis=1)
        elif "label" in responses:
            answers["label"] = self._from_predict(inputs)["label"]
        return answers

    def labels_follow_probabilities(self) -> bool:
        """The labels of a model with `predict_proba` can be read only if its classes are known."""
        return not (hasattr(self.final, "classes_") or self.told.get("classes"))

    def _from_predict(self, inputs: Any) -> dict[str, Any]:
        """Labels beside a score are the model's decisions, whatever the score is."""
        classes, (labels, numbers) = self.classes or [], self._answers(inputs)
        if hasattr(self.final, "predict_proba"):
            is_score = labels is None and _are_scores(np.asarray(numbers), classes)
        else:
            is_score = "probability" in self.scales and numbers is not None
        if not is_score:
            return {"label": label_positions(numbers if labels is None else labels, classes)}
        probabilities = _of_each_class(numbers)
        if labels is None:
            return {"probability": probabilities, "label": probabilities.argmax(axis=1)}
        positions = label_positions(labels, classes)
        try:
            require_ranking(positions, probabilities, classes)
        except UnrankedLabels as error:
            raise Fault("unranked", cause=str(error)) from None
        return {"probability": probabilities, "label": positions}

    def _probabilities(self, inputs: Any) -> Any:
        return _of_each_class(self.final.predict_proba(inputs))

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


def _are_scores(values: Any, classes: list[Any]) -> bool:
    is_wide = values.size > len(values)
    return bool(is_wide or (values.dtype.kind == "f" and not set(values.ravel()) <= set(classes)))


def _of_each_class(probabilities: Any) -> Any:
    values = np.atleast_1d(np.asarray(probabilities))
    values = values.reshape(len(values), -1)
    is_second = values.shape[1] == 1 and values.dtype.kind in "iuf"
    return np.hstack([1 - values, values]) if is_second else values


def made_up(columns: list[Any], levels: dict[Any, list[Any]]) -> pd.DataFrame:
    return pd.DataFrame({name: [levels.get(name, [1.0])[0]] * 3 for name in columns})
