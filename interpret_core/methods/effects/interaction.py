"""Interaction strength: Friedman's H²."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, combinations, islice
from math import comb
from typing import Any, ClassVar

import numpy as np

from interpret_core.engines.base import Change, Swap
from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.methods.effects.exact_interactions import (
    is_exact,
    measure_trees,
    suits_all_rows,
)
from interpret_core.methods.effects.interaction_measures import Measures, Pair
from interpret_core.methods.effects.interaction_result import (
    Interaction,
    InteractionParams,
    InteractionResult,
    VarianceShares,
)
from interpret_core.planning.diagnostics import feature_notices, fit_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.outputs import OutputPlan, Outputs
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.rounding import rounding
from interpret_core.types import Floats

# Without an exact engine every row meets every other row's value, so the cost is quadratic.
_SAMPLED_ROWS = 500
_CANDIDATES_PER_PAIR, _FEWEST_CANDIDATES = 3, 15
_EXACT = "exact"
_ADVICE = (
    "H² rests on partial dependence, which asks about rows unlike any in the data, so it may show "
    "interactions that no real row meets. Check such a pair with ALE."
)


class InteractionStrength(OutputPlan[InteractionParams, InteractionResult]):
    """How much of the model is not a sum of separate effects, by feature and by pair."""

    example: ClassVar = {"top": 3}

    def __init__(self, study: Study, params: InteractionParams) -> None:
        if params.max_rows == "auto":
            takes_all = suits_all_rows(study, interaction_outputs(params, study.scope).scale)
            params = params.model_copy(update={"max_rows": None if takes_all else _SAMPLED_ROWS})
            if not takes_all and len(study.data) > _SAMPLED_ROWS:
                whole = study
                study = Study(
                    whole.model, whole.source, whole.scope, params, False, whole.checkpoint
                )
                study.notices = whole.notices
        super().__init__(study, params)

    @classmethod
    def study_params(cls, params: InteractionParams, role: str) -> Params:
        return params.model_copy(update={"max_rows": None} if params.max_rows == "auto" else {})

    @classmethod
    def resolve(cls, params: InteractionParams, scope: Scope) -> dict[str, Any]:
        interaction_outputs(params, scope)
        scope.limits.require("max_repeats", params.top, "Pairs", "Lower 'top'.")
        return super().resolve(params, scope)

    def units(self, done: Done) -> list[str]:
        if self._is_exact:
            return [_EXACT]
        singles = [str(column) for column in self._searched]
        if any(unit not in done for unit in singles) or self._is_additive(done):
            return singles
        ranked = sorted(self._searched, key=lambda c: self._rank([c], done[str(c)]["strength"]))
        if self._has_partners:
            ranked.sort(key=lambda column: column not in self._columns)
        return singles + [f"{a},{b}" for a, b in self._pairs_among(ranked[: self._n_paired])]

    def total(self, done: Done) -> int:
        if self._is_exact or len(done) >= len(self._searched):
            return len(self.units(done))
        return len(self._searched) + self._count_pairs(self._n_paired)

    def compute(self, unit: str) -> Outcome:
        if unit == _EXACT:
            return self._exact()
        columns = [int(column) for column in unit.split(",")]
        data, scale, measures = self.study.data, self.outputs.scale, self._measures()
        # Rows with the same values have the same partial dependence, so one of them is enough.
        codes = np.column_stack([data.feature(column).codes for column in columns])
        _, donors, alike = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        change = Change(tuple(Swap(column, donors[:, None]) for column in columns))
        if len(columns) == 2:
            joint = self.outputs.take(self.engine.part_sums([change], scale)[0].sum(axis=1))
            return {"dependence": measures.centre(joint[alike]).tolist()}
        own, others, start = [], np.zeros_like(self._prediction), 0
        donor_shares = np.bincount(alike, data.shares)
        for block in map(self.outputs.take, self.engine.blocks(change, scale)):
            own.append(data.shares @ block)
            others += np.tensordot(donor_shares[start : start + len(block)], block, 1)
            start += len(block)
        dependence = measures.centre(np.concatenate(own)[alike])
        excess = measures.variance(self._prediction - dependence - others)
        return {"dependence": dependence.tolist(), "strength": np.sqrt(excess).tolist()}

    def combine(self, done: Done) -> InteractionResult:
        found, labels = (
            done[_EXACT] if self._is_exact else self._gathered(done),
            self.outputs.labels,
        )
        interactions = [
            Interaction(
                features=self.scope.named(columns), output=label, h2=h2[i], strength=strength[i]
            )
            for columns, h2, strength in found["interactions"]
            for i, label in enumerate(labels)
        ]
        shares = zip(labels, found["shares"], strict=True)
        notices = [
            *feature_notices(self.study, self._columns, _ADVICE, leaves_data=True),
            *fit_notices(self.study, self.engine),
        ]
        return self.result(
            self.engine.name,
            notices,
            scale=self.outputs.scale,
            interactions=interactions,
            variance_shares=[VarianceShares(output=label, **own) for label, own in shares],
            n_searched=len(self._searched),
            n_pairs=found["n_pairs"],
        )

    def _exact(self) -> Outcome:
        measures, engine = self._measures(), self.engine
        if isinstance(engine, TreeEngine):
            measure_trees(engine, self.outputs, self._searched, measures)
        else:
            assert isinstance(engine, LinearEngine)
            terms = engine.terms(engine.encoding.table)
            for column in self._searched:
                measures.add_single(column, self.outputs.take(terms[column].T), 0)
        return self._summary(measures, comb(len(self._searched), 2))

    def _gathered(self, done: Done) -> Outcome:
        measures, pairs = self._measures(), self.units(done)[len(self._searched) :]
        for column in self._searched:
            own = done[str(column)]
            measures.add_single(column, np.array(own["dependence"]), np.square(own["strength"]))
        for unit in pairs:
            joint, *own = (np.array(done[key]["dependence"]) for key in (unit, *unit.split(",")))
            first, second = map(int, unit.split(","))
            measures.add_pair((first, second), joint - own[0] - own[1], own[0] + own[1])
        is_settled = not any(strength.any() for _, strength in measures.singles.values())
        return self._summary(measures, comb(len(self._searched), 2) if is_settled else len(pairs))

    def _summary(self, measures: Measures, n_pairs: int) -> Outcome:
        """Keeps the singles that were asked for, and the strongest pairs."""
        found = [([column], *measures.singles[column]) for column in self._columns]
        if any(strength.any() for _, _, strength in found):
            top, zero = self.params.top, np.zeros(len(self.outputs.labels))
            by_name = sorted(self._searched, key=self.scope.names.__getitem__)
            pairs = {pair: own for pair, own in measures.pairs.items() if self._is_wanted(pair)}
            if self._is_exact:  # The other pairs share no leaf.
                others = (pair for pair in self._pairs_among(by_name) if pair not in pairs)
                pairs |= dict.fromkeys(islice(others, top), (zero, zero))
            ranked = sorted(pairs, key=lambda pair: self._rank(pair, pairs[pair][1]))
            # Among partners, the feature that was named comes first.
            found += [
                (sorted(pair, key=lambda c: c not in self._columns), *pairs[pair])
                for pair in ranked[:top]
            ]
        return {
            "interactions": [(columns, h2.tolist(), sd.tolist()) for columns, h2, sd in found],
            "shares": measures.shares(len(self._columns)),
            "n_pairs": n_pairs,
        }

    def _measures(self) -> Measures:
        return Measures(self._prediction, self.study.data.shares, self._rounding)

    def _is_additive(self, done: Done) -> bool:
        return not any(chain(*(done[str(column)]["strength"] for column in self._columns)))

    def _is_wanted(self, pair: Pair) -> bool:
        return not self._has_partners or self._columns[0] in pair

    def _pairs_among(self, columns: list[int]) -> Iterator[Pair]:
        pairs = ((min(pair), max(pair)) for pair in combinations(columns, 2))
        return filter(self._is_wanted, pairs)

    def _count_pairs(self, n_columns: int) -> int:
        return max(n_columns - 1, 0) if self._has_partners else comb(n_columns, 2)

    def _rank(self, columns: Iterable[int], strength: Any) -> tuple[float, list[str]]:
        return -float(np.linalg.norm(strength)), sorted(self.scope.named(columns))

    @cached_property
    def _rounding(self) -> Floats:
        """Each output has its own value, since targets need not share their units."""
        scale = self.outputs.scale
        values = self.engine.baseline([scale])[scale]
        by_output = np.array([rounding(column) for column in values.T])
        return np.asarray(np.abs(self.outputs.take(by_output)).clip(1e-150))

    @cached_property
    def _prediction(self) -> Floats:
        values = self.unchanged()
        return np.asarray(values - self.study.data.shares @ values)

    @cached_property
    def _is_exact(self) -> bool:
        return is_exact(self.study, self.outputs.scale)

    @cached_property
    def _columns(self) -> list[int]:
        return self.scope.positions(self.params.features)

    @property
    def _has_partners(self) -> bool:
        return len(self._columns) == 1

    @cached_property
    def _searched(self) -> list[int]:
        others = range(len(self.scope.names)) if self._has_partners else ()
        return list(dict.fromkeys([*self._columns, *others]))

    @cached_property
    def _n_paired(self) -> int:
        top, most = self.params.top, len(self._searched)
        wanted = top and max(_CANDIDATES_PER_PAIR * top, _FEWEST_CANDIDATES)
        return next((n for n in range(most) if self._count_pairs(n) >= wanted), most)

    @cached_property
    def outputs(self) -> Outputs:
        return interaction_outputs(self.params, self.scope)


def interaction_outputs(params: Params, scope: Scope) -> Outputs:
    # A link function makes even an additive model look as if its features interacted.
    return Outputs.choose(scope, "raw" in scope.info.abilities, None, params.positive_class)


interaction_strength = as_function(InteractionStrength, InteractionParams)

__all__ = ["InteractionResult", "interaction_strength"]
