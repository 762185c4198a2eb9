"""The values of many rows as a table, for a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.shapley.base import Values
from interpret_core.methods.shapley.prepared import Decided, Prepared
from interpret_core.types import Array, Indices


def row_table(
    prepared: Prepared, rows: Indices, found: Values, letter: Mapping[str, Any]
) -> pd.DataFrame:
    """Each line has `row`, `output`, `base`, `prediction` and the features, for a row and output.

    Sampled values are followed by each feature's `NAME_error`, and then come the columns of
    `letter`. A feature always keeps its name, so any other column that would share it gets
    underscores at its end.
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
    if letter:
        tables.append(pd.DataFrame({unique(name): cells for name, cells in letter.items()}))
    return pd.concat(tables, axis=1)


def letter_columns(prepared: Prepared, found: Values, decided: Decided | None) -> dict[str, Any]:
    """Gives each line's decision, probability and reasons. A missing reason is a gap."""
    reasoner, n_outputs = prepared.reasoner, len(prepared.base)
    columns: dict[str, Any] = {}
    if decided and prepared.decider:
        outcomes = [str(label) for label in prepared.decider.outcomes]
        columns["decision"] = _texts(outcomes, decided.decisions.repeat(n_outputs))
        if decided.probabilities is not None:
            columns["probability"] = decided.probabilities.ravel()
    decisions = decided and decided.decisions
    ranked = [reasoner.rank(found.values, decisions, k)[0] for k in range(n_outputs)]
    leading = np.stack(ranked, axis=1).reshape(-1, ranked[0].shape[1])
    parts = ("feature", "code", "text") if reasoner.has_codes else ("feature",)
    for place, players in enumerate(leading.T, 1):
        for part in parts:
            name = f"reason_{place}" + f"_{part}" * (part != "feature")
            columns[name] = _texts([one[part] for one in reasoner.names], players)
    is_protected = np.array([*(one["protected"] for one in reasoner.names), False])
    return columns | {"protected_reason": is_protected[leading].any(axis=1)}


def _texts(texts: Sequence[str | None], positions: Indices) -> Any:
    return pd.array(texts, dtype="str").take(positions, allow_fill=True)
