"""Explains fitted tabular models. The names here are the library's whole public surface."""

from interpret_core.display.chart import Chart
from interpret_core.errors import InputError
from interpret_core.functions import as_comparison, as_function
from interpret_core.methods.compare.plan import Compare
from interpret_core.methods.compare.result import CompareParams, CompareResult
from interpret_core.methods.effects.ale import Ale, AleParams, AleResult
from interpret_core.methods.effects.conditional_dependence import (
    ConditionalDependence,
    ConditionalDependenceParams,
    ConditionalDependenceResult,
)
from interpret_core.methods.effects.interaction import (
    InteractionParams,
    InteractionResult,
    InteractionStrength,
)
from interpret_core.methods.effects.partial_dependence import (
    PartialDependence,
    PartialDependenceParams,
    PartialDependenceResult,
)
from interpret_core.methods.importance.drop_column import DropImportance, DropParams, DropResult
from interpret_core.methods.importance.permutation import (
    PermutationImportance,
    PermutationParams,
    PermutationResult,
)
from interpret_core.methods.importance.tree_importance import (
    TreeImportance,
    TreeImportanceParams,
    TreeImportanceResult,
)
from interpret_core.methods.report.plan import Report
from interpret_core.methods.report.result import ReportParams, ReportResult
from interpret_core.methods.selection.plan import FeatureSelection, SelectionParams, SelectionResult
from interpret_core.models.function import from_function
from interpret_core.planning.results import Effect, Finding, Importance, Result

permutation_importance = as_function(PermutationImportance, PermutationParams)
drop_importance = as_function(DropImportance, DropParams)
tree_importance = as_function(TreeImportance, TreeImportanceParams)
partial_dependence = as_function(PartialDependence, PartialDependenceParams)
conditional_dependence = as_function(ConditionalDependence, ConditionalDependenceParams)
ale = as_function(Ale, AleParams)
interaction_strength = as_function(InteractionStrength, InteractionParams)
feature_selection = as_function(FeatureSelection, SelectionParams)
report = as_function(Report, ReportParams)
compare = as_comparison(Compare, CompareParams)

__all__ = [
    "AleResult",
    "Chart",
    "CompareResult",
    "ConditionalDependenceResult",
    "DropResult",
    "Effect",
    "Finding",
    "Importance",
    "InputError",
    "InteractionResult",
    "PartialDependenceResult",
    "PermutationResult",
    "ReportResult",
    "Result",
    "SelectionResult",
    "TreeImportanceResult",
    "ale",
    "compare",
    "conditional_dependence",
    "drop_importance",
    "feature_selection",
    "from_function",
    "interaction_strength",
    "partial_dependence",
    "permutation_importance",
    "report",
    "tree_importance",
]
