"""Which rows have a target. A lender, for example, never learns how a declined loan would end."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from interpret_core.data.align import has_target
from interpret_core.display.numbers import digits_for, number, percent
from interpret_core.notices import Notice
from interpret_core.planning.params import Params
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices, Mask, Response

# A split of the rows by their predictions counts if its G statistic exceeds these. Chance passes
# the first in under 1% of tables. Once it is passed, the second decides how fine the splits get.
_CLEAR_SPLIT, _USEFUL_SPLIT = 16, 5
_FEWEST_ROWS, _MOST_BANDS = 5, 32


def every_row(study: Study, params: Params) -> Study:
    """The study with the rows that have no target too. A model's decisions need no target."""
    if all(notice.code != "rows_without_target" for notice in study.notices):
        return study
    return Study(study.model, study.source, study.scope, params, False, study.checkpoint)


class Labelling:
    """How the chance that a row has a target depends on its prediction."""

    def __init__(self, study: Study) -> None:
        assert study.data.y is not None
        self._study = study
        self.labelled: Mask = has_target(study.data.y)

    @cached_property
    def _response(self) -> Response:
        return self._study.model.responses[0]

    @cached_property
    def predictions(self) -> Floats:
        """As (rows, outputs). Of two classes' probabilities it keeps only the positive one's."""
        study, response = self._study, self._response
        values = study.start_engine([response]).scored(None, [response])[response][0].astype(float)
        is_pair = response == "probability" and study.model.info.task == "binary"
        return np.asarray(values[:, [study.positive or 0]] if is_pair else values)

    @cached_property
    def is_selective(self) -> bool:
        """Whether the chance clearly depends on the prediction."""
        is_mixed = self.labelled.any() and not self.labelled.all()
        return bool(is_mixed and self._bands(_CLEAR_SPLIT).get_n_leaves() > 1)

    def chances(self, predictions: Floats) -> Floats:
        """For any rows, how likely this table is to have a target for rows with such predictions.

        The greatest chance is given as 1, since targets that are missing at random bias nothing.
        """
        if not self.is_selective:
            return np.ones(len(predictions))
        tree, shares = self._bands(_USEFUL_SPLIT), self._study.data.shares
        own, size = tree.apply(self._ranks(self.predictions)), tree.tree_.node_count
        weights = np.bincount(own, shares, size).clip(np.finfo(float).tiny)
        chances = np.bincount(own, shares * self.labelled, size) / weights
        return np.asarray(chances[tree.apply(self._ranks(predictions))] / (chances.max() or 1))

    def description(self, table: str) -> str:
        """A sentence that says which of the table's rows have a target."""
        info, shares = self._study.model.info, self._study.data.shares
        known, unknown = (
            shares[rows] @ self.predictions[rows] / (shares[rows].sum() or 1)
            for rows in (self.labelled, ~self.labelled)
        )
        k = int(np.abs(known - unknown).argmax())
        said = (
            f"Only {self.labelled.sum():,} of the {table}'s {len(shares):,} rows have a target, "
            "and which rows have one depends on the prediction"
        )
        if self._response == "label":
            return f"{said}."
        what, means = "score" if info.classes else "prediction", [known[k], unknown[k]]
        texts = [number(mean, digits=digits_for(means)) for mean in means]
        if info.classes and self._response == "probability":
            label = info.classes[(self._study.positive or 0) if len(known) == 1 else k]
            what, texts = f"probability of {label!r}", [percent(min(mean, 1)) for mean in means]
        return (
            f"{said}: the mean {what} is {texts[0]} for the rows with a target and {texts[1]} "
            "for the others."
        )

    def _bands(self, least_gain: float) -> DecisionTreeClassifier:
        """A tree whose leaves are bands of predictions, each with its own share of targets."""
        tree = DecisionTreeClassifier(
            criterion="entropy",
            min_samples_leaf=_FEWEST_ROWS,
            max_leaf_nodes=_MOST_BANDS,
            min_impurity_decrease=least_gain / (2 * np.log(2) * len(self.labelled)),
            random_state=0,
        )
        return tree.fit(self._ranks(self.predictions), self.labelled)

    def _ranks(self, predictions: Floats) -> Indices:
        """The tree works in single precision, which tells ranks apart but not all predictions."""
        pairs = zip(np.sort(self.predictions, axis=0).T, predictions.T, strict=True)
        return np.column_stack([np.searchsorted(own, values) for own, values in pairs])


def labelling_notices(study: Study) -> Iterator[Notice]:
    """Warn if the scored rows are unlike the others. The study must hold both."""
    if study.data.y is not None and (labelling := Labelling(study)).is_selective:
        message = f"{labelling.description('dataset')} Scores say nothing about those others."
        yield Notice(code="selective_targets", message=message, features=[])
