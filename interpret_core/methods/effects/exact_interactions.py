"""Which models give every interaction without a prediction, and measuring those of trees."""

import numpy as np

from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.trees.bins import read_trees
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.engines.trees.interactions import Dependences, TreeTable, count_terms, is_deep
from interpret_core.errors import Unsupported
from interpret_core.methods.effects.interaction_measures import Measures
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.results import Scale
from interpret_core.planning.study import Study

# Up to so many rows, all of them are no slower than a sample even for deep trees.
_ROWS_OF_DEEP_TREES = 1_000


def is_exact(study: Study, scale: Scale) -> bool:
    """Says whether all pairs can be measured, at a cost that is linear in the rows."""
    engine = study.start_engine([scale])
    if isinstance(engine, TreeEngine):
        return engine.link.is_linear(scale) and _count_terms(study) is not None
    return isinstance(engine, LinearEngine) and engine.link.is_linear(scale)


def suits_all_rows(study: Study, scale: Scale) -> bool:
    """It starts no engine on all the rows of a model that is going to be sampled."""
    final = study.model.final
    if study.wanted_engine == "batched" or not (final.has_trees or final.is_linear):
        return False
    if final.has_trees:
        if (n_terms := _count_terms(study)) is None:
            return False
        splits = read_trees(study.model)[1].splits
        if is_deep(splits, n_terms) and len(study.data) > _ROWS_OF_DEEP_TREES:
            return False
    return is_exact(study, scale)


def _count_terms(study: Study) -> int | None:
    try:
        owners = study.model.steps_before_splits.owners()
        return count_terms(read_trees(study.model)[1].splits, owners)
    except Unsupported:
        return None


def measure_trees(
    engine: TreeEngine, outputs: Outputs, columns: list[int], measures: Measures
) -> None:
    data, encoding, forest = engine.data, engine.encoding, engine.forest
    table = TreeTable(
        engine.bins.splits, encoding.owners, encoding.table, data.weights, engine.checkpoint
    )
    # Each output is one raw score, or for the first of two classes its negative.
    for i, signed in enumerate(outputs.take(np.arange(len(forest.offset)) + 1).tolist()):
        divisor, at = forest.divisor * int(np.sign(signed)), slice(i, i + 1)
        own = Dependences(table, int(abs(signed)) - 1, divisor)
        excess = own.unexplained(data.shares)
        for column in columns:
            measures.add_single(column, own.single(column)[:, None], excess.get(column, 0), at)
        for a, b, pure in own.pairs(set(columns)):
            measures.add_pair((a, b), pure[:, None], (own.single(a) + own.single(b))[:, None], at)
