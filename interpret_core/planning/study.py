"""A model and its aligned rows, for the length of one request."""

import copy
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from interpret_core.data.align import align, holds_levels
from interpret_core.data.association import Associations, find_associations
from interpret_core.data.column_types import yes_and_no
from interpret_core.data.rows import Data, Feature
from interpret_core.data.source import Source
from interpret_core.engines import choose_engine
from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.errors import InputError, listing
from interpret_core.metrics import Truth
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.params import Params
from interpret_core.planning.scope import ABOUT, Scope
from interpret_core.types import Indices, Response


class Study:
    def __init__(
        self,
        model: Model,
        source: Source | None,
        scope: Scope,
        params: Params,
        needs_target: bool,
        checkpoint: Checkpoint,
        fewest_rows: int = 2,
    ) -> None:
        self.model = model
        self._source = source
        self.scope = scope
        self.params = params
        # By role, as in the scope.
        self.others: dict[str, Study] = {}
        self.checkpoint = checkpoint
        self.positive = scope.positive(params.positive_class)
        self.notices: list[Notice] = []
        self.engine_fallback: str | None = None
        self.wanted_engine = params.engine
        self._data: Data | None = None
        self._engine: Engine | None = None
        if source is not None:
            self.model, self._data, self.notices = align(
                model,
                source,
                scope.columns,
                scope.names,
                categorical=scope.positions(params.categorical),
                needs_target=needs_target,
                fewest_rows=fewest_rows,
                max_rows=params.max_rows,
                seed=params.seed,
            )
            # The model is the study's own copy, and the request may say what it predicts.
            self.model.info = scope.info
        self.notices += model.final.notices()

    @property
    def has_data(self) -> bool:
        return self._data is not None

    @property
    def source(self) -> Source:
        assert self._source is not None
        return self._source

    @property
    def data(self) -> Data:
        assert self._data is not None
        return self._data

    def column(self, name: str) -> Feature:
        """Return a feature or another column, as `Scope.any_columns` names it."""
        if name in self.scope.names:
            return self.data.feature(self.scope.position(name))
        values = self.source.frame[name]
        if (words := yes_and_no(values, self.source.original_text(name))) is not None:
            # Groups keep the file's words, which a reader has made booleans.
            values = words.groupby(values).transform("first")
        values = values.take(self.data.rows).reset_index(drop=True)
        return Feature(-1, values, holds_levels(values))

    @cached_property
    def associations(self) -> Associations:
        return find_associations(self.data)

    def start_engine(self, responses: Collection[Response]) -> Engine:
        """Return the study's one engine, once it has given these responses for the rows."""
        with self.naming_suspects():
            if self._engine is None:
                self._engine, self.engine_fallback = choose_engine(
                    self.wanted_engine, self.model, self.data, self.checkpoint
                )
            self._engine.baseline(responses)
        return self._engine

    @contextmanager
    def naming_suspects(self) -> Iterator[None]:
        """Have a model's refusal name the columns that may have caused it."""
        try:
            yield
        except InputError as error:
            if error.code == "invalid_params":  # The request is at fault, and not the rows.
                raise
            sentences, columns = [error.message], []
            tables = {"the dataset": self, "the reference": self.others.get("reference")}
            for name, study in tables.items():
                if study and study.has_data:
                    suspects = study._suspects()
                    found = [f"{listing(names)} {what}" for what, names in suspects.items()]
                    sentences += [f"In {name}, {'; '.join(found)}."] if found else []
                    unseen = [one for one in study.notices if one.code == "unseen_levels"]
                    sentences += [f"In {name}, {one.message}" for one in unseen[:3]]
                    columns += [*chain(*(one.features for one in unseen), *suspects.values())]
            sentences.append("Give it rows like those that it was trained on.")
            raise error.reworded(" ".join(sentences), columns=dict.fromkeys(columns)) from error

    def reference_notices(self) -> Iterator[Notice]:
        """Yield what only the reference gave rise to, under codes that do not blame the dataset."""
        other = self.others.get("reference")
        for notice in other.notices if other else ():
            if notice not in self.notices:
                yield notice.under("reference", ABOUT["reference"])

    def of_rows(self, places: Indices) -> "Study":
        """Return a copy that has only some of the rows, and asks the model itself about them."""
        twin = copy.copy(self)
        twin._data, twin._engine, twin.wanted_engine = self.data.take(places), None, "batched"
        vars(twin).pop("associations", None)
        return twin

    def judged_by_own_labels(self) -> "Study":
        """Return a copy whose target is what the classifier predicts."""
        labels = self.start_engine(["label"]).baseline(["label"])["label"][:, 0]
        twin = copy.copy(self)
        twin._data = replace(self.data, y=labels)
        return twin

    def truth(self, rows: Indices | slice = slice(None)) -> Truth:
        assert self.data.y is not None
        shares = self.data.shares[rows]
        if not shares.any():
            raise InputError(
                "invalid_weights", "All the rows of a fold weigh zero. Remove such rows."
            )
        n_classes = len(self.model.info.classes or ())
        return Truth(self.data.y[rows], shares / shares.sum(), n_classes, self.positive)

    def _suspects(self) -> dict[str, list[str]]:
        """Return the names of the columns that have each thing that a model may refuse."""
        features = [self.data.feature(position) for position in range(len(self.scope.names))]
        known = self.model.columns
        expected = known.categorical | known.text
        suspects = {
            "hold text": [
                f
                for f in features
                if f.categorical
                and f.position not in expected
                and f.values.dtype.kind not in "iufb"
            ],
            "have gaps": [
                f
                for f in features
                if f.gaps.any() and not any(map(pd.isna, known.levels.get(f.position, ())))
            ],
            "hold infinity": [
                f for f in features if not f.categorical and np.isinf(f.numbers).any()
            ],
        }
        return {what: [f.name for f in found] for what, found in suspects.items() if found}
