"""How much a refitted model relies on each player, which decides the order of elimination."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.engines.shapley import background_of, checked_engine, of_sum
from interpret_core.engines.shapley.base import Game
from interpret_core.errors import InputError, Unsupported
from interpret_core.methods.refitting import CrossValidation
from interpret_core.metrics.words import is_loss
from interpret_core.models.refit import Refit
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices, Response

# A ranking need only tell the weakest quarter from the rest, for which a sample is enough.
_EXPLAINED_ROWS, _BACKGROUND_ROWS = 400, 64
# The held-out rows are shuffled again until each player has about this many predictions.
_SHUFFLED_ROWS, _MOST_SHUFFLES = 1_000, 5


def by_shapley(
    study: Study, refit: Refit, rows: Indices, players: Sequence[Sequence[int]], metric: str
) -> list[float] | None:
    """Give the mean absolute values on the rows of the fit, or None if no exact engine applies."""
    columns = sorted(column for player in players for column in player)
    sample = _sample(study.data, rows, columns)
    with suppress(Unsupported, InputError):
        if (model := refit.as_model(sample.frame)) is None:
            return None
        engine, _ = checked_engine("auto", model, sample, None)
        response: Response = "raw" if "raw" in model.info.abilities else model.responses[0]
        width = engine.baseline([response])[response].shape[1]
        outputs = [width - 1] if model.info.task == "binary" else range(width)
        places = {column: place for place, column in enumerate(columns)}
        game = Game([[places[column] for column in own] for own in players], response, outputs)
        background = background_of(sample, _BACKGROUND_ROWS)
        if explainer := of_sum(engine, game, background, study.checkpoint):
            sizes = np.abs(explainer.explain(sample.frame, study.checkpoint).values)
            if study.model.info.n_targets > 1 and not is_loss(metric):
                # R² counts each target alike, whatever its units.
                sizes = sizes / _spreads(study.data, sample)
            return list(map(float, sample.shares @ sizes.sum(axis=2)))
    return None


def by_permutation(
    study: Study, validation: CrossValidation, fold: int, players: Sequence[Sequence[int]]
) -> list[float]:
    """Give the fall in the first metric on a fold's held-out rows, when a player is shuffled."""
    refitter, data = validation.refitter, study.data
    train, test = refitter.splits[fold]
    refit = refitter.fit(train, sorted(column for player in players for column in player))
    n_copies = min(-(-_SHUFFLED_ROWS // len(test)), _MOST_SHUFFLES)
    random = np.random.default_rng([data.seed, len(players)])
    rows = np.tile(test, n_copies)
    donors = np.concatenate([random.permutation(test) for _ in range(n_copies)])
    frame = data.frame.take(rows)

    def score(columns: Sequence[int]) -> float:
        study.checkpoint()
        changed = frame.copy(deep=False)
        for column in columns:
            shuffled = data.frame.iloc[donors, column].set_axis(frame.index)
            changed.isetitem(column, shuffled)  # type: ignore[arg-type]
        answers = refitter.answer(refit, rows, changed)
        copies = {name: one.reshape(n_copies, len(test), -1) for name, one in answers.items()}
        return float(validation.judge(fold, copies)[:, 0].mean())

    unchanged = score([])
    return [unchanged - score(player) for player in players]


def _spreads(data: Data, sample: Data) -> Floats:
    """Give each target's standard deviation in the sample, or infinity if it has one value."""
    assert data.y is not None
    y, shares = data.y[sample.rows], sample.shares
    return np.where(np.ptp(y, axis=0) > 0, np.sqrt(shares @ (y - shares @ y) ** 2), np.inf)


def _sample(data: Data, rows: Indices, columns: list[int]) -> Data:
    """Draw some of these rows that have weight, with these columns alone."""
    drawn = data.shuffled[np.isin(data.shuffled, rows[data.shares[rows] > 0])][:_EXPLAINED_ROWS]
    return Data(
        data.frame.iloc[drawn, columns].reset_index(drop=True),
        drawn,
        frozenset(place for place, column in enumerate(columns) if column in data.categorical),
        data.seed,
        weights=None if data.weights is None else data.weights[drawn],
    )
