"""The registry. The service's request and result schemas follow from it."""

from typing import Any

from interpret_core.methods.ale import Ale
from interpret_core.methods.compare import Compare
from interpret_core.methods.conditional_dependence import ConditionalDependence
from interpret_core.methods.drop_column import DropImportance
from interpret_core.methods.interaction import InteractionStrength
from interpret_core.methods.partial_dependence import PartialDependence
from interpret_core.methods.permutation import PermutationImportance
from interpret_core.methods.report import Report
from interpret_core.methods.selection import FeatureSelection
from interpret_core.methods.tree_importance import TreeImportance
from interpret_core.plan import Plan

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
