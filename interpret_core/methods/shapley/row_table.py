"""The values of many rows as a table, for a file."""

import numpy as np
import pandas as pd

from interpret_core.engines.shapley.base import Values
from interpret_core.methods.shapley.prepared import Prepared
from interpret_core.types import Array, Indices


def row_table(prepared: Prepared, rows: Indices, found: Values) -> pd.DataFrame:
    """Each line has `row`, `output`, `base`, `prediction` and the features, for a row and output.

    Sampled values are followed by each feature's `NAME_error`. A feature always keeps its name, so
    any other column that would share it gets underscores at its end.
    """
    features, labels = list(prepared.players), prepared.outputs.labels
    taken = set(features)

    def unique(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    def by_feature(names: list[str], values: Array) -> pd.DataFrame:
        lines = values.transpose(0, 2, 1).reshape(-1, len(names))
        return pd.DataFrame(lines, columns=names, copy=False)

    outputs = pd.array([None if label is None else str(label) for label in labels], dtype="str")
    leading = {
        unique("row"): rows.repeat(len(labels)),
        unique("output"): outputs.take(np.tile(np.arange(len(labels)), len(rows))),
        unique("base"): np.tile(prepared.base, len(rows)),
        unique("prediction"): found.predictions.ravel(),
    }
    tables = [pd.DataFrame(leading), by_feature(features, found.values)]
    if found.errors is not None:
        tables.append(by_feature([unique(f"{name}_error") for name in features], found.errors))
    return pd.concat(tables, axis=1)
