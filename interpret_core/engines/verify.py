"""Checking a fast engine against the model's own predictions before it is trusted."""

import pickle
from hashlib import blake2b

import numpy as np
import pandas as pd
from cachetools import LRUCache

from interpret_core.data.rows import Data
from interpret_core.engines.base import Change, Engine, Swap
from interpret_core.errors import Unsupported
from interpret_core.types import Floats, Indices

_N_ROWS = 64
_MOST_UNUSUAL_ROWS = 64
_KEPT_CHECKS = 64
# Of the predictions' range. Far from zero a model rounds by more, and only it knows how.
_TOLERANCE = {np.dtype(np.float64): 1e-8, np.dtype(np.float32): 1e-4}


def verify(engine: Engine) -> None:
    """Raises `Unsupported` if they differ, and the model's own error if it refuses the rows."""
    data, model = engine.data, engine.model
    rows = np.union1d(data.sample(_N_ROWS), engine.unusual_rows()[:_MOST_UNUSUAL_ROWS])
    if not engine.keeps_checks:
        is_single = _compare(engine, rows)
    else:
        passed = model.kept.setdefault("checks", LRUCache(_KEPT_CHECKS))
        inputs = pickle.dumps(model.inputs(data.frame.take(rows)))
        key = engine.name, model.final.has_offset, blake2b(inputs).digest()
        if key not in passed:
            passed[key] = _compare(engine, rows)
        is_single = passed[key]
    if is_single:
        engine.use_float32()


def _compare(engine: Engine, rows: Indices) -> bool:
    """Gives whether the model answers in float32."""
    data, model = engine.data, engine.model
    changes = _changes(rows, model.info.n_features, has_steps=bool(model.steps))
    expected = model.respond(model.inputs(_stack(data, rows, changes)), model.responses)
    answers = [{name: values[rows] for name, values in engine.baseline(model.responses).items()}]
    for change in changes:
        answers.append({name: v[0] for name, v in engine.predict(change, model.responses).items()})
    for name, theirs in expected.items():
        ours = np.concatenate([answer[name] for answer in answers])
        if not agree(ours, theirs):
            raise Unsupported(
                f"the {engine.name} engine did not reproduce the model's own predictions"
            )
    return any(values.dtype == np.float32 for values in expected.values())


def agree(ours: Floats, theirs: Floats) -> bool:
    """For (rows, outputs). Where both are constant there is no spread to go by, but only size."""
    if ours.shape != theirs.shape:
        return False
    spread = np.maximum(np.ptp(theirs, axis=0), np.ptp(ours, axis=0))
    scale = np.where(spread > 0, spread, np.abs(theirs[0]) / 10)
    return bool((np.abs(ours - theirs) <= _TOLERANCE.get(theirs.dtype, 0) * scale).all())


def _changes(rows: Indices, n_columns: int, has_steps: bool) -> list[Change]:
    """Sets of columns that tell any two apart, in case an output is traced to the wrong one."""
    n_sets = min(max(2, (n_columns - 1).bit_length()), 8) if has_steps else 2
    changes = []
    for bit in range(n_sets):
        columns = [c for c in range(n_columns) if (c >> bit) % 2 == bit % 2] or [0]
        # The last set gets one value for all rows, which takes another path through an engine.
        donors = np.roll(rows, bit + 1)[None, : 1 if bit == n_sets - 1 else None]
        changes.append(Change(tuple(Swap(column, donors) for column in columns), rows))
    return changes


def _stack(data: Data, rows: Indices, changes: list[Change]) -> pd.DataFrame:
    """The rows as they are, then after each change."""
    sources = np.tile(rows, (data.frame.shape[1], len(changes) + 1, 1))
    for place, change in enumerate(changes, 1):
        for swap in change.swaps:
            sources[swap.column, place] = swap.picks[0]
    if data.is_one_array:  # donors are among the rows, so the whole table need not be copied
        places = np.searchsorted(rows, sources.reshape(len(sources), -1))
        matrix = np.take_along_axis(data.frame.take(rows).to_numpy().T, places, 1)
        return pd.DataFrame(matrix.T, columns=data.frame.columns, copy=False)
    columns = {}
    for position, at in enumerate(sources):
        column = data.feature(position).values
        taken = (column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array).take(
            at.ravel()
        )
        # pandas would make `str` of plain objects, and NaN of their None.
        columns[position] = pd.Series(taken, dtype=object) if column.dtype == object else taken
    return pd.DataFrame(columns).set_axis(data.frame.columns, axis=1)
