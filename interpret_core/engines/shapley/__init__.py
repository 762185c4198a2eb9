"""Interventional Shapley values on the table's own columns, by the quickest exact way there is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.engines import choose_engine
from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.batched import BatchedEngine
from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.shapley.base import Background, Explainer, Game
from interpret_core.engines.shapley.enumerated import MOST_PLAYERS, EnumeratedExplainer
from interpret_core.engines.shapley.linear import LinearExplainer
from interpret_core.engines.shapley.mixers import active_players, choose_mixer
from interpret_core.engines.shapley.sampled import SampledExplainer
from interpret_core.engines.shapley.trees import TreeExplainer
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.errors import Unsupported
from interpret_core.models.model import Model
from interpret_core.types import Indices

# By default: the background of a sampled model, and the predictions for one enumerated row.
SAMPLED_BACKGROUND = 100
ENUMERATED_PREDICTIONS = 2**15
_QUICK_PREDICTIONS, _UNKNOWN_PREDICTIONS, _TREE_STEPS = 2**20, 2**15, 2**28
_CHECKED_ROWS = 64
# A tolerance that the first draws all but always meet.
_ONE_ROUND = 1


@dataclass(frozen=True)
class Settings:
    engine: str = "auto"
    background_rows: int | None = None
    tolerance: float = 0.01


def prepare(
    model: Model,
    reference: Data,
    game: Game,
    settings: Settings,
    checkpoint: Checkpoint,
    rows: Data | None = None,
) -> tuple[Explainer, str | None]:
    """Gives the explainer, and why a faster one was passed over. It does not keep `checkpoint`.

    `rows` are some that it will be asked about, if they are known: it is then verified on both.
    """
    engine, reason = checked_engine(settings.engine, model, reference, rows)
    try:
        background = background_of(reference, settings.background_rows)
        sample = None if settings.background_rows else partial(background_of, reference)
        if explainer := of_sum(engine, game, background, checkpoint, sample):
            return explainer, reason
    except Unsupported as cause:
        reason = str(cause)
    try:
        return _mixing(engine, game, reference, settings), reason
    except Unsupported as cause:
        engine = BatchedEngine(model, engine.data, lambda: None)
        return _mixing(engine, game, reference, settings), str(cause)


def checked_engine(
    wanted: str, model: Model, reference: Data, rows: Data | None
) -> tuple[Engine, str | None]:
    """Gives an engine that holds a few rows of both tables, and was verified on their mixes."""
    tables = [reference] if rows is None or rows is reference else [reference, rows]
    frame = pd.concat([data.frame.take(_telling_rows(data)) for data in tables], ignore_index=True)
    checked = Data(frame, np.arange(len(frame)), reference.categorical, reference.seed)
    return choose_engine(wanted, model, checked, lambda: None)


def of_sum(
    engine: Engine,
    game: Game,
    background: Background,
    checkpoint: Checkpoint,
    sample: Callable[[int], Background] | None = None,
) -> Explainer | None:
    """Gives an explainer if the response is a sum of trees or of terms."""
    if isinstance(engine, TreeEngine) and engine.link.is_linear(game.response):
        return TreeExplainer(engine, game, background, checkpoint, sample)
    if isinstance(engine, LinearEngine) and engine.link.is_linear(game.response):
        return LinearExplainer(engine, game, background, checkpoint)
    return None


def _mixing(engine: Engine, game: Game, reference: Data, settings: Settings) -> Explainer:
    n_active, most = len(active_players(engine, game)), SAMPLED_BACKGROUND
    # One round of draws asks each background row 4 times for each player.
    is_rough = settings.tolerance >= _ONE_ROUND and 2**n_active > 4 * n_active
    is_enumerated = n_active <= MOST_PLAYERS and not is_rough
    if is_enumerated:
        most = max(most, ENUMERATED_PREDICTIONS >> n_active)
    frame, shares = background_of(reference, settings.background_rows or most)
    mixer = choose_mixer(engine, game, frame)
    explainer: Explainer
    if is_enumerated:
        explainer = EnumeratedExplainer(mixer, game, shares)
    else:
        explainer = SampledExplainer(mixer, game, shares, settings.tolerance, reference.seed)
    explainer.unit_rows = max(1, int(unit_predictions(engine) / max(explainer.row_cost, 1)))
    return explainer


def unit_predictions(engine: Engine) -> int:
    """Says how many predictions take a few seconds at most. An unknown model may be slow."""
    if isinstance(engine, TreeEngine):
        nodes = engine.forest.nodes
        return min(_QUICK_PREDICTIONS, _TREE_STEPS // max(len(nodes.roots) * nodes.depth, 1))
    return _QUICK_PREDICTIONS if isinstance(engine, AdditiveEngine) else _UNKNOWN_PREDICTIONS


def background_of(reference: Data, most: int | None = None) -> Background:
    """Takes the rows that have weight, or a random sample of them."""
    shares = reference.shares
    if shares.all() and (most is None or most >= len(shares)):
        return Background(reference.frame, shares)
    rows = np.sort(reference.shuffled[shares[reference.shuffled] > 0][:most])
    frame = reference.frame.take(rows).reset_index(drop=True)
    return Background(frame, shares[rows] / shares[rows].sum())


def _telling_rows(data: Data) -> Indices:
    """Picks a sample, and for some columns the first row with a gap."""
    gaps = data.frame.isna().to_numpy()
    first_gaps = np.unique(gaps.argmax(axis=0)[gaps.any(axis=0)])
    return np.union1d(data.sample(_CHECKED_ROWS), first_gaps[:_CHECKED_ROWS])
