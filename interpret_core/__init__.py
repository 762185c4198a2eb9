"""Explains fitted tabular models. The names in `__all__` are the library's whole public surface."""

from interpret_core.display.chart import Chart
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.methods.effects.effect import Effect
from interpret_core.methods.registry import *  # noqa: F403
from interpret_core.models.function import from_function
from interpret_core.planning.results import Finding, Importance, Result
from interpret_core.planning.rule import DecisionRule

__all__ = [
    "Chart",
    "DecisionRule",
    "Effect",
    "Finding",
    "Importance",
    "InputError",
    "Result",
    "from_function",
]
__all__ += [*METHODS, *(plan.result_type.__name__ for plan in METHODS.values())]
