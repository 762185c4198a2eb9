"""From a server's outputs to numbers, probabilities or labels. It does not say which they are."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pandas.api.types import infer_dtype

from interpret_core.errors import listing
from interpret_core.models.portable.answers import UnrankedLabels, require_ranking
from interpret_core.types import Array, Floats, Label
from paribus_worker.runtimes.endpoints.faults import BadAnswer
from paribus_worker.runtimes.endpoints.protocols import Outputs
from paribus_worker.runtimes.sandbox.child.unread_labels import NAME_OF_LABELS

_NUMBERS = ("integer", "floating", "mixed-integer-float")
# How far from 1 probabilities may add up: in float32, and when rounded to two decimals.
_ARITHMETIC, _ROUNDING = 1e-5, 0.025


class Given(NamedTuple):
    # The output to explain, as (rows, values).
    values: Array
    # The other outputs that have one value for each row. Any labels are among them.
    others: Outputs


def chosen(outputs: Outputs, n_rows: int, name: str | None, classes: Sequence[Label]) -> Given:
    spelt = list(map(str, classes))
    wide = [one for one, values in outputs.items() if values.shape[1:] == (len(classes),)]
    kinds = {one: infer_dtype(values.ravel()) for one, values in outputs.items()}
    scores = [one for one, kind in kinds.items() if kind in _NUMBERS and kind != "integer"]
    scores = scores or [one for one, kind in kinds.items() if kind == "integer"]
    if name in outputs:
        names = [name]
    elif name is not None:
        raise BadAnswer(
            f"has no output {name!r}, only {listing(outputs) or 'none'}. Mend the endpoint's "
            "'output', or leave it out"
        )
    elif classes and set(spelt) <= outputs.keys():
        names = spelt
    elif len(outputs) == 1:
        names = list(outputs)
    elif classes and len(wide) == 1:
        names = wide
    elif classes and len(scores) == 1:
        names = scores
    elif outputs and list(outputs) == list(map(str, range(len(outputs)))):
        names = list(outputs)  # They are the columns of a DataFrame without names.
    else:
        raise BadAnswer(
            f"has the outputs {listing(outputs) or 'none'}. Name one of them as the endpoint's "
            "'output', or list them as 'classes' if they are the classes' probabilities"
        )
    for values in map(outputs.__getitem__, names):
        if len(values) != n_rows or not values.size:
            raise BadAnswer(f"gave values of the shape {values.shape} for {n_rows:,} rows")
    others = {one: values.ravel() for one, values in outputs.items() if values.size == n_rows}
    values = np.hstack([outputs[one].reshape(n_rows, -1) for one in names])
    return Given(values, {one: others[one] for one in others if one not in names})


def _labels_among(outputs: Outputs, classes: Sequence[Label]) -> str | None:
    """A constant 1 may be a version, so numbers must vary or have a name that says labels."""
    found = []
    for name, values in outputs.items():
        kind, is_named = infer_dtype(values), bool(NAME_OF_LABELS.fullmatch(name))
        try:
            varies = np.ptp(_positions(values.tolist(), classes)) > 0
        except BadAnswer:
            if is_named and kind == "string":
                raise
            continue
        if kind == "string" or is_named or (varies and kind in ("integer", "boolean")):
            found.append((kind == "string", is_named, name))
    return max(found)[2] if found else None


class Form(NamedTuple):
    """What a server's answers are. It is found from a job's first rows, and holds for the rest."""

    kind: Literal["numbers", "probabilities", "labels"]
    width: int
    # The output that holds the server's own decisions, beside its probabilities.
    labels: str | None = None

    @classmethod
    def of(cls, given: Given, classes: Sequence[Label]) -> Self:
        values, width = given.values, given.values.shape[1]
        if not classes:
            return cls("numbers", width)
        if width == len(classes):
            return cls("probabilities", width, _labels_among(given.others, classes))
        if width > 1:
            raise BadAnswer(
                f"gave {width:,} values for each row, and 'classes' lists {len(classes):,}. "
                "Register it with the classes of its probabilities, in their order"
            )
        found = values.ravel().tolist()
        are_floats = any(isinstance(value, float) for value in found)
        # Floats of 0 and 1 may as well be probabilities, and rank the rows alike.
        are_classes = all(value in classes for value in found) and list(classes) != [0, 1]
        is_chance = len(classes) == 2 and are_floats and not are_classes
        if is_chance:
            return cls("probabilities", 1, _labels_among(given.others, classes))
        return cls("labels", 1)

    def read(self, given: Given, classes: Sequence[Label]) -> Floats:
        """A label becomes its position among the classes. Labels follow any probabilities."""
        numbers = self._read(given.values, classes)
        if self.labels is None:
            return numbers
        if self.labels not in given.others:
            raise BadAnswer(f"gave no label for each row in {self.labels!r}, as it did earlier")
        positions = _positions(given.others[self.labels].tolist(), classes)
        try:
            require_ranking(positions, numbers, classes)
        except UnrankedLabels as error:
            raise BadAnswer(f"contradicts itself. {str(error).rstrip('.')}") from None
        return np.hstack([numbers, positions])

    def _read(self, values: Array, classes: Sequence[Label]) -> Floats:
        if values.shape[1] != self.width:
            raise BadAnswer(
                f"gave {values.shape[1]:,} values for each row, and {self.width:,} earlier in the "
                "job. Submit the job again if the server was being changed"
            )
        found = values.ravel()
        if self.kind == "labels":
            return _positions(found.tolist(), classes)
        if infer_dtype(found, skipna=False) not in _NUMBERS:
            odd = next(value for value in found if type(value) not in (int, float))
            is_label = not classes and isinstance(odd, str | bool)
            advice = ". If it is a classifier, register it with its 'classes'" if is_label else ""
            raise BadAnswer(f"gave {listing([odd])} where a number was due{advice}")
        try:
            numbers = values.astype(float)
        except OverflowError:
            raise BadAnswer("gave a number that is too large") from None
        if not np.isfinite(numbers).all():
            raise BadAnswer("gave NaN or infinity. Check that it takes rows like the dataset's")
        return _as_probabilities(numbers) if self.kind == "probabilities" else numbers


def _as_probabilities(numbers: Floats) -> Floats:
    """Probabilities that a server has rounded are made to add up to 1 again."""
    sums = numbers.sum(axis=1, keepdims=True) if numbers.shape[1] > 1 else np.ones((1, 1))
    excess = np.abs(sums - 1)
    if max(-numbers.min(), numbers.max() - 1) > _ARITHMETIC or excess.max() > _ROUNDING:
        raise BadAnswer(
            f"gave numbers from {numbers.min():.4g} to {numbers.max():.4g} that are no "
            "probabilities, which lie between 0 and 1 and add up to 1. If they are scores, "
            "register it without 'classes'"
        )
    return np.where(excess > _ARITHMETIC, numbers / sums, numbers)


def _positions(labels: list[Any], classes: Sequence[Label]) -> Floats:
    places: dict[Any, int] = {str(label): place for place, label in enumerate(classes)}
    for place, label in enumerate(classes):
        places[int(label) if isinstance(label, str) and label.isdecimal() else label] = place
    if all(isinstance(label, str) for label in places):  # A number can then only be a code.
        places |= {place: place for place in range(len(classes))}
    found = [None if isinstance(one, list | dict) else places.get(one) for one in labels]
    if None in found:
        raise BadAnswer(
            f"gave {listing([labels[found.index(None)]])}, which is none of the classes "
            f"{listing(classes)}. Register it with the labels that it gives, or without 'classes' "
            "if it gives a score"
        )
    return np.array(found, dtype=float)[:, None]
