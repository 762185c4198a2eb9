"""A child's copy of a model in a safe format, used only if it predicts as the child does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError
from interpret_core.models.model import Model
from interpret_core.types import Array, Response

_ROWS = 1000
_GAP_SHARE = 0.2
_WORDS = ("the", "good", "not", "new", "price", "and", "1", "2")


def reproduces(copy: Model, original: Model) -> bool:
    """Compare the two on made-up rows, since no dataset is at hand when a model is inspected."""
    facts = {"features", "n_features", "classes", "n_outputs"}
    if copy.info.model_dump(include=facts) != original.info.model_dump(include=facts):
        return False
    responses = [one for one in original.responses if one in (*copy.responses, "label")]
    if original.responses[0] not in responses:
        return False
    is_proved = False
    copy = copy.for_table(None)
    for rows in _trials(copy):
        theirs, ours = (_answers(model, rows, responses) for model in (original, copy))
        if theirs is None:  # it may well refuse negative numbers or gaps
            continue
        if ours is None or not all(map(_agree, ours, theirs)):
            return False
        is_proved |= bool(np.ptp(theirs[0], axis=0).any())
    return is_proved


def _answers(model: Model, rows: pd.DataFrame, responses: list[Response]) -> list[Array] | None:
    try:
        return list(model.respond(model.inputs(rows.copy()), responses).values())
    except InputError:
        return None


def _agree(ours: Array, theirs: Array) -> bool:
    share = 1e-5 if np.float32 in (ours.dtype, theirs.dtype) else 1e-9
    typical = np.median(np.abs(theirs))
    return bool(np.allclose(ours, theirs, rtol=share, atol=share * typical))


def _trials(model: Model) -> Iterator[pd.DataFrame]:
    """The rows hold small numbers, then numbers of every size, then signs, and then gaps."""
    rng, shape = np.random.default_rng(0), (_ROWS, model.info.n_features)
    sizes = 10 ** rng.uniform(-3, 7, shape)
    signed = sizes * rng.choice([-1, 1, 0], shape, p=[0.3, 0.6, 0.1])
    yield _rows(model, rng.uniform(0.01, 1, shape), rng)
    yield _rows(model, sizes, rng)
    yield _rows(model, signed, rng)
    yield _rows(model, signed, rng).mask(rng.random(shape) < _GAP_SHARE)


def _rows(model: Model, numbers: Array, rng: np.random.Generator) -> pd.DataFrame:
    known, columns = model.columns, dict[str, Any]()
    for position, name in enumerate(model.info.names):
        levels = [level for level in known.levels.get(position, ()) if not pd.isna(level)]
        if not levels and position in known.text | known.spelt:
            levels = list(_WORDS)
        elif not levels and position in known.categorical:
            levels = list(range(len(_WORDS)))
        if not levels:
            columns[name] = numbers[:, position]
            continue
        drawn = pd.Categorical.from_codes(rng.integers(len(levels), size=_ROWS), pd.Index(levels))
        columns[name] = drawn if position in known.typed else np.asarray(drawn)
    return pd.DataFrame(columns)
