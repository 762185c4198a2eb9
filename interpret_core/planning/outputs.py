"""Which of a model's outputs an effect describes, and on what scale."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from interpret_core.engines.base import Change, Engine
from interpret_core.errors import InputError
from interpret_core.planning.plan import P, Plan, R
from interpret_core.planning.results import Scale
from interpret_core.planning.scope import Scope
from interpret_core.types import Array, Floats, Label


@dataclass(frozen=True)
class Outputs:
    scale: Scale
    # None for the one output of plain regression.
    labels: list[Label | None]
    positions: list[int]
    is_binary: bool

    @classmethod
    def choose(
        cls, scope: Scope, raw: bool, wanted: Sequence[Label] | None, positive_class: Label | None
    ) -> Self:
        info = scope.info
        scale = _scale(scope, raw)
        if info.classes is None:
            positions = _targets(wanted, info.n_outputs)
            return cls(scale, list(positions) if info.n_outputs > 1 else [None], positions, False)
        positive = scope.positive(positive_class)
        if wanted:
            positions = list(dict.fromkeys(map(scope.class_position, wanted)))
        else:
            positions = list(range(len(info.classes))) if positive is None else [positive]
        return cls(scale, [info.classes[i] for i in positions], positions, info.task == "binary")

    def take(self, values: Array) -> Floats:
        """The chosen outputs, along the last axis."""
        if self.is_binary and self.scale == "raw":  # one score, which favours the second class
            return np.asarray(values[..., -1:] * (2.0 * np.array(self.positions) - 1))
        is_all = self.positions == list(range(values.shape[-1]))
        return (values if is_all else values[..., self.positions]).astype(float, copy=False)


class OutputPlan(Plan[P, R]):
    """A method that explains some of the outputs, on one scale."""

    @property
    @abstractmethod
    def outputs(self) -> Outputs: ...

    @cached_property
    def engine(self) -> Engine:
        return self.study.start_engine([self.outputs.scale])

    def predict(self, change: Change) -> Floats:
        """The chosen outputs, as (copies, rows, outputs)."""
        scale = self.outputs.scale
        return self.outputs.take(self.engine.predict(change, [scale])[scale])

    def unchanged(self) -> Floats:
        """The chosen outputs of the rows as they are."""
        scale = self.outputs.scale
        return self.outputs.take(self.engine.baseline([scale])[scale])


def _scale(scope: Scope, raw: bool) -> Scale:
    info = scope.info
    if not raw and (info.classes is None or "probability" in info.abilities):
        return "prediction" if info.classes is None else "probability"
    if info.classes is None:
        message = (
            f"This {info.estimator} does not tell its link, so it has no raw scale. "
            "Leave 'response' out."
        )
    elif "probability" in info.abilities:
        message = f"A {info.estimator} has no link scale, only probabilities. Leave 'response' out."
    else:
        message = (
            f"This {info.estimator} gives neither probabilities nor scores, so it has no effect to "
            "draw. Use permutation_importance, or a model with predict_proba."
        )
    scope.require_ability("raw", message)
    return "raw"


def _targets(wanted: Sequence[Label] | None, n_targets: int) -> list[int]:
    known = list(range(n_targets))
    if unknown := [output for output in wanted or () if output not in known]:
        raise InputError(
            "invalid_params",
            f"The regressor has no output {unknown[0]!r}. Choose from 0 to {n_targets - 1}.",
        )
    return list(dict.fromkeys(map(int, wanted or known)))
