"""One line for each method, whose module exports its function and its result.

The library's public names and the service's schemas and examples follow from these, in this order.
"""

# ruff: noqa: F403, I001
from interpret_core.methods.importance.permutation import *
from interpret_core.methods.importance.drop_column import *
from interpret_core.methods.importance.tree_importance import *
from interpret_core.methods.effects.partial_dependence import *
from interpret_core.methods.effects.conditional_dependence import *
from interpret_core.methods.effects.ale import *
from interpret_core.methods.effects.interaction import *
from interpret_core.methods.selection.plan import *
from interpret_core.methods.shapley.plan import *
from interpret_core.methods.counterfactuals.plan import *
from interpret_core.methods.performance.plan import *
from interpret_core.methods.drift.plan import *
from interpret_core.methods.report.plan import *
from interpret_core.methods.compare.plan import *
