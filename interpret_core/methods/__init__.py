"""The registry. The service's request and result schemas follow from it."""

from typing import Any

from interpret_core.methods.compare.plan import Compare
from interpret_core.methods.effects.ale import Ale
from interpret_core.methods.effects.conditional_dependence import ConditionalDependence
from interpret_core.methods.effects.interaction import InteractionStrength
from interpret_core.methods.effects.partial_dependence import PartialDependence
from interpret_core.methods.importance.drop_column import DropImportance
from interpret_core.methods.importance.permutation import PermutationImportance
from interpret_core.methods.importance.tree_importance import TreeImportance
from interpret_core.methods.report.plan import Report
from interpret_core.methods.selection.plan import FeatureSelection
from interpret_core.planning.plan import Plan

_PLANS: list[type[Plan[Any, Any]]] = [
    PermutationImportance,
    DropImportance,
    TreeImportance,
    PartialDependence,
    ConditionalDependence,
    Ale,
    InteractionStrength,
    FeatureSelection,
    Report,
    Compare,
]

METHODS = {plan.method: plan for plan in _PLANS}
