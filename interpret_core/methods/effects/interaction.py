"""Interaction strength: Friedman's H²."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import number
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out
from interpret_core.engines.base import Change, Swap
from interpret_core.planning.diagnostics import feature_notices, fit_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.outputs import OutputPlan, Outputs
from interpret_core.planning.params import ColumnParams
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.results import Result, Scale, Schema, scale_title
from interpret_core.planning.scope import Scope
from interpret_core.rounding import rounding
from interpret_core.types import Floats, Label

# Every row meets every other row's value, so the cost is quadratic in the rows.
_DEFAULT_ROWS = 500
_CANDIDATES_PER_PAIR = 3
_HEADINGS = {2: "Interaction of pairs", 1: "Interaction with all other features"}
_NOTE = (
    "Strength is the standard deviation of what separate effects leave unexplained. H² is "
    "the share of the variation that this makes up."
)
_ADVICE = (
    "H² rests on partial dependence, which asks about rows unlike any in the data, so it may show "
    "interactions that no real row meets. Check such a pair with ALE."
)


class InteractionParams(ColumnParams):
    max_rows: int | None = Field(default=_DEFAULT_ROWS, ge=2)
    """Use a random sample of at most this many rows. The cost grows with their square."""
    top: int = Field(default=5, ge=0)
    """How many pairs to report. They are sought among the features that interact most."""


class Interaction(Schema):
    features: list[str]
    """A pair, or a single feature whose interaction with all the others is measured."""
    output: Label | None
    h2: float
    """The share of the variation that interaction accounts for."""
    strength: float
    """The interaction's standard deviation, in the units of the output."""


class InteractionResult(Result):
    method: Literal["interaction_strength"] = "interaction_strength"
    params: InteractionParams
    scale: Scale
    interactions: list[Interaction]
    """The single features come in the order asked for, and then the pairs, strongest first."""

    def to_frame(self) -> pd.DataFrame:
        rows = [(*[*i.features, None][:2], i.output, i.h2, i.strength) for i in self.interactions]
        return pd.DataFrame(rows, columns=["feature", "feature_2", "output", "h2", "strength"])

    def sections(self) -> Iterator[Section]:
        has_several = len({one.output for one in self.interactions}) > 1
        axis = f"Strength, in {scale_title(self.scale, None).lower()}"
        for size, heading in _HEADINGS.items():
            own = [one for one in self.interactions if len(one.features) == size]
            bars, rows = [], []
            for one in sorted(own, key=lambda one: -one.strength)[:MOST_BARS]:
                name = " and ".join(one.features) + f" ({one.output})" * has_several
                bars.append(Bar(name, one.strength))
                rows.append([name, number(one.strength), number(one.h2)])
            if bars:
                note = _NOTE + left_out(len(bars), len(own), "strongest")
                table = Table(["Features", "Strength", "H²"], rows)
                yield Section(heading, note, [bar_chart(heading, axis, bars)], table)


class InteractionStrength(OutputPlan[InteractionParams, InteractionResult]):
    """How much of the model is not a sum of separate effects, by feature and by pair."""

    example: ClassVar = {"top": 3}

    @classmethod
    def resolve(cls, params: InteractionParams, scope: Scope) -> dict[str, Any]:
        _outputs(params, scope)
        scope.limits.require("max_repeats", params.top, "Pairs", "Lower 'top'.")
        return super().resolve(params, scope)

    def units(self, done: Done) -> list[str]:
        singles = [str(column) for column in self._columns]
        if any(unit not in done for unit in singles):
            return singles
        ranked = sorted(singles, key=lambda unit: self._rank([int(unit)], done[unit]["strength"]))
        strongest = sorted(ranked[: self._n_paired], key=int)
        return singles + [f"{a},{b}" for a, b in combinations(strongest, 2)]

    def total(self, done: Done) -> int:
        return len(self._columns) + comb(self._n_paired, 2)

    def compute(self, unit: str) -> Outcome:
        columns = [int(column) for column in unit.split(",")]
        data, scale = self.study.data, self.outputs.scale
        # Rows with the same values have the same partial dependence, so one of them is enough.
        codes = np.column_stack([data.feature(column).codes for column in columns])
        _, donors, alike = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        change = Change(tuple(Swap(column, donors[:, None]) for column in columns))
        if len(columns) == 2:
            joint = self.outputs.take(self.engine.part_sums([change], scale)[0].sum(axis=1))
            return {"dependence": self._centre(joint[alike]).tolist()}
        own, others, start = [], np.zeros_like(self._prediction), 0
        donor_shares = np.bincount(alike, data.shares)
        for block in map(self.outputs.take, self.engine.blocks(change, scale)):
            own.append(data.shares @ block)
            others += np.tensordot(donor_shares[start : start + len(block)], block, 1)
            start += len(block)
        dependence = self._centre(np.concatenate(own)[alike])
        h2, strength = self._measure(self._prediction, dependence + self._centre(others))
        return {"dependence": dependence.tolist(), "h2": h2, "strength": strength}

    def combine(self, done: Done) -> InteractionResult:
        singles = [([c], done[str(c)]["h2"], done[str(c)]["strength"]) for c in self._columns]
        pairs = []
        for unit in self.units(done)[len(singles) :]:
            joint, *own = (np.array(done[key]["dependence"]) for key in (unit, *unit.split(",")))
            columns = [int(column) for column in unit.split(",")]
            pairs.append((columns, *self._measure(joint, own[0] + own[1])))
        pairs.sort(key=lambda pair: self._rank(pair[0], pair[2]))
        interactions = [
            Interaction(
                features=self.scope.named(columns), output=label, h2=h2[i], strength=strength[i]
            )
            for columns, h2, strength in singles + pairs[: self.params.top]
            for i, label in enumerate(self.outputs.labels)
        ]
        notices = [
            *feature_notices(self.study, self._columns, _ADVICE, leaves_data=True),
            *fit_notices(self.study, self.engine),
        ]
        return self.result(
            self.engine.name, notices, scale=self.outputs.scale, interactions=interactions
        )

    def _rank(self, columns: list[int], strength: list[float]) -> tuple[float, list[str]]:
        return -float(np.linalg.norm(strength)), sorted(self.scope.named(columns))

    def _centre(self, values: Floats) -> Floats:
        return np.asarray(values - self.study.data.shares @ values)

    def _measure(self, whole: Floats, additive: Floats) -> tuple[list[float], list[float]]:
        shares = self.study.data.shares
        excess, total = shares @ (whole - additive) ** 2, shares @ whole**2
        # Without this, a pair that does nothing would get one rounding error over another.
        excess[np.sqrt(excess) <= self._rounding] = 0
        return (excess / np.maximum(total, self._rounding**2)).tolist(), np.sqrt(excess).tolist()

    @cached_property
    def _rounding(self) -> Floats:
        """Each output has its own value, since targets need not share their units."""
        scale = self.outputs.scale
        values = self.engine.baseline([scale])[scale]
        by_output = np.array([rounding(column) for column in values.T])
        return np.asarray(np.abs(self.outputs.take(by_output)).clip(1e-150))

    @cached_property
    def _prediction(self) -> Floats:
        return self._centre(self.unchanged())

    @cached_property
    def _columns(self) -> list[int]:
        return self.scope.positions(self.params.features)

    @cached_property
    def _n_paired(self) -> int:
        wanted, most = _CANDIDATES_PER_PAIR * self.params.top, len(self._columns)
        return next((n for n in range(most) if comb(n, 2) >= wanted), most)

    @cached_property
    def outputs(self) -> Outputs:
        return _outputs(self.params, self.scope)


def _outputs(params: InteractionParams, scope: Scope) -> Outputs:
    # A link function makes even an additive model look as if its features interacted.
    return Outputs.choose(scope, "raw" in scope.info.abilities, None, params.positive_class)


interaction_strength = as_function(InteractionStrength, InteractionParams)

__all__ = ["InteractionResult", "interaction_strength"]
