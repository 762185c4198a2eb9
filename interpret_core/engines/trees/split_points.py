"""Where a tree model splits a column of the table, in the column's own units."""

import numpy as np

from interpret_core.models.forest import Forest
from interpret_core.models.model import Steps
from interpret_core.types import Floats


def split_points(forest: Forest, steps: Steps, column: int) -> Floats:
    """Ascending. Refuses splits that cannot be traced back through the steps."""
    nodes, found = forest.nodes, [np.empty(0)]
    for feature, origin in enumerate(steps.origins):
        if column in origin.columns:
            thresholds = np.unique(nodes.threshold[nodes.feature == feature])
            # A split of gaps from values has a threshold beyond every value.
            found.append(steps.undo(feature, thresholds[np.abs(thresholds) < 1e38]))
    return np.unique(np.concatenate(found))
