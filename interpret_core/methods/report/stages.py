"""A report's stages: the method that each runs, and how their units are named and told apart."""

import json
from dataclasses import dataclass
from typing import Any, Self

from interpret_core.methods.drift.plan import Drift
from interpret_core.methods.effects.ale import Ale
from interpret_core.methods.effects.conditional_dependence import ConditionalDependence
from interpret_core.methods.effects.interaction import InteractionStrength
from interpret_core.methods.effects.partial_dependence import PartialDependence
from interpret_core.methods.importance.drop_column import DropImportance
from interpret_core.methods.importance.permutation import PermutationImportance
from interpret_core.methods.performance.plan import Performance
from interpret_core.methods.selection.plan import FeatureSelection
from interpret_core.methods.shapley.plan import Shapley
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan

# Each is a field of the result.
PARTS: dict[str, type[Plan[Any, Any]]] = {
    "permutation_importance": PermutationImportance,
    "ungrouped_importance": PermutationImportance,
    "partial_dependence": PartialDependence,
    "conditional_dependence": ConditionalDependence,
    "ale": Ale,
    "interaction_strength": InteractionStrength,
    "pair_ale": Ale,
    "shapley": Shapley,
    "performance": Performance,
    "drift": Drift,
    "drop_importance": DropImportance,
    "feature_selection": FeatureSelection,
}
PLANS: dict[str, type[Plan[Any, Any]]] = {
    **PARTS,
    # Without a metric, coarse curves choose the leading features.
    "screening": PartialDependence,
    # A link function alone makes these two differ, so they are compared before it.
    "link_dependence": PartialDependence,
    "link_ale": Ale,
}


@dataclass(frozen=True)
class Stage:
    """One method's run within a report, and the positions of the features chosen for it."""

    name: str
    chosen: tuple[Any, ...] = ()
    # Parameters that were cut down, to keep to the budget or to what the page draws.
    cuts: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, name: str, chosen: tuple[Any, ...] = (), **cuts: Any) -> Self:
        return cls(name, chosen, tuple(cut for cut in cuts.items() if cut[1] is not None))

    def unit(self, own: str) -> str:
        # The name carries the choices, so a unit needs no other unit's outcome.
        return json.dumps([self.name, self.chosen, own, *self.cuts], separators=(",", ":"))

    @classmethod
    def of_unit(cls, unit: str) -> tuple[Self, str]:
        name, chosen, own, *cuts = _hashable(json.loads(unit))
        return cls(name, chosen, tuple(cuts)), own


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def by_stage(done: Done) -> dict[Stage, dict[str, Outcome]]:
    found: dict[Stage, dict[str, Outcome]] = {}
    for unit, outcome in done.items():
        stage, own = Stage.of_unit(unit)
        found.setdefault(stage, {})[own] = outcome
    return found


def params_for(name: str, params: Params, **own: Any) -> Any:
    """The report's parameters that the stage has too, and its own."""
    kind = PLANS[name].params_type
    return kind(**({key: value for key, value in params if key in kind.model_fields} | own))
