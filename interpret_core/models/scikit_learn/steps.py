"""The transformers between a table and the step that predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError, Unsupported
from interpret_core.models.columns import Columns, Origin, table_origins, untouched
from interpret_core.models.predictor import calling_model, quiet
from interpret_core.models.scikit_learn.lineage import conform, follow
from interpret_core.models.scikit_learn.structure import kind_of
from interpret_core.types import Estimator, Floats, Indices

_INVERSES: dict[Any, Any] = {np.log: np.exp, np.log1p: np.expm1, np.sqrt: np.square}
# What these learn about a column does not depend on which other columns there are.
_INDEPENDENT = {
    "Binarizer",
    "ColumnTransformer",
    "FunctionTransformer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "RobustScaler",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
}


@dataclass(frozen=True)
class Steps:
    transformers: Sequence[Estimator]
    n_inputs: int
    # How many inputs whatever follows takes, if it says.
    n_outputs: int | None = None

    def __len__(self) -> int:
        return len(self.transformers)

    def transform(self, inputs: Any, n_done: int = 0) -> Any:
        with calling_model():
            for step in self.transformers[n_done:]:
                inputs = step.transform(inputs)
        return inputs

    @cached_property
    def origins(self) -> list[Origin]:
        """The table's columns behind each output."""
        return conform(follow(self.transformers, table_origins(self.n_inputs)), self.n_outputs)

    def column_wise(self) -> "Steps":
        """The leading steps that mix no columns."""
        origins = table_origins(self.n_inputs)
        for n_done, step in enumerate(self.transformers):
            origins = follow([step], origins)
            if any(origin.opaque or len(origin.columns) > 1 for origin in origins):
                return Steps(self.transformers[:n_done], self.n_inputs)
        return self

    def owners(self) -> Indices:
        """The one column behind each output, or -1 for a constant."""
        if (n_done := len(self.column_wise())) < len(self):
            name = type(self.transformers[n_done]).__name__
            raise Unsupported(f"the step {name} may mix columns")
        if any(origin.opaque for origin in self.origins):
            raise Unsupported("the inputs of the last step cannot be traced to the table's columns")
        return np.array([-1 if origin.column is None else origin.column for origin in self.origins])

    def undo(self, output: int, thresholds: Floats) -> Floats:
        """Thresholds on one output, in the units of the table's own column."""
        origin = self.origins[output]
        if len(thresholds) and (origin.opaque or origin.column is None):
            raise _no_way_back()
        for step, position in reversed(origin.path):
            if len(thresholds):
                with quiet():
                    thresholds = _invert(step, position, thresholds)
        return thresholds[np.isfinite(thresholds)]

    def require_independent(self) -> None:
        """Refuse steps that would give a column other outputs if another were dropped."""

        def visit(step: Estimator, _: list[Origin]) -> None:
            if kind_of(step) not in _INDEPENDENT:
                raise Unsupported(
                    f"what the step {type(step).__name__} learns may depend on the other columns"
                )
            if getattr(step, "sparse_output", False):
                raise Unsupported("on sparse input, scikit-learn's own solution is approximate")

        self.owners()
        follow(self.transformers, table_origins(self.n_inputs), visit)


def find_columns(steps: Sequence[Estimator], origins: list[Origin], found: Columns) -> list[Origin]:
    """Add what the steps record about their inputs, and give the origins of their outputs."""

    def visit(step: Estimator, inputs: list[Origin]) -> None:
        kind = kind_of(step)
        if kind in ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"):
            for origin, levels in zip(inputs, step.categories_, strict=True):
                found.add_levels(origin, levels)
        elif kind.endswith("Vectorizer"):
            found.text.update(*(origin.columns for origin in inputs))
            found.gapless_text |= untouched(inputs) if kind != "DictVectorizer" else set()
        elif kind.endswith("Imputer"):
            if kind == "SimpleImputer" and step.statistics_.dtype == object:
                found.objects |= untouched(inputs)
            if step.missing_values is None or not pd.isna(step.missing_values):
                found.markers |= dict.fromkeys(untouched(inputs), step.missing_values)

    return follow(steps, origins, visit)


def _invert(step: Estimator, position: int, thresholds: Floats) -> Floats:
    kind = kind_of(step)
    if kind == "MissingIndicator":
        return thresholds[:0]
    if kind == "KBinsDiscretizer":
        return np.asarray(step.bin_edges_[position][1:-1])
    if kind == "Binarizer":
        return np.array([step.threshold], dtype=float)
    if kind == "FunctionTransformer" and step.func in _INVERSES:
        return np.asarray(_INVERSES[step.func](thresholds))
    if not kind.endswith(("Scaler", "PowerTransformer", "QuantileTransformer")):
        raise _no_way_back()
    scaled = np.zeros((len(thresholds), step.n_features_in_))
    scaled[:, position] = thresholds
    return np.asarray(step.inverse_transform(scaled))[:, position]


def _no_way_back() -> InputError:
    return InputError(
        "unsupported_method",
        "Its splits cannot be traced back through the pipeline. Give 'grid_values' or a dataset.",
    )
