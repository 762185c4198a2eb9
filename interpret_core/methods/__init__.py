"""The plans of the methods in `registry`, by name."""

from typing import Any

from interpret_core.methods import registry
from interpret_core.planning.plan import Plan

METHODS: dict[str, type[Plan[Any, Any]]] = {
    name: function.plan for name, function in vars(registry).items() if hasattr(function, "plan")
}
