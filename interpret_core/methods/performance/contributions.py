"""Which features make the gap in mean prediction between two protected groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.engines.shapley import checked_engine
from interpret_core.engines.shapley.base import Game
from interpret_core.engines.shapley.means import MeanValues
from interpret_core.methods.performance.groups import Groups
from interpret_core.methods.performance.schemas import Fairness, Gap, PerformanceParams
from interpret_core.methods.shapley.prepared import choose_outputs, refusing_wrong_engine
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices

SAMPLED_ROWS = 500


def gap_fields(
    rates: Fairness, groups: Groups, study: Study, params: PerformanceParams
) -> dict[str, Any]:
    """Give a fairness entry's `gap` and `contributions`, or nothing if it can have none."""
    info, final = study.scope.info, study.model.final
    if rates.value is None or (info.classes and not {"probability", "raw"} & set(info.abilities)):
        return {}
    wanted = [rates.outcome] if info.classes and rates.outcome is not None else None
    output = choose_outputs(study.scope, "auto", wanted, None, study.model)
    scale = output.scale
    predicted = output.take(study.start_engine([scale]).baseline([scale])[scale])[:, 0]
    known = {name: rate for name, rate in rates.groups.items() if rate is not None}
    lowest, *_, highest = sorted(known, key=known.__getitem__)
    shares = study.data.shares
    members = [
        np.flatnonzero((groups.codes == groups.names.index(name)) & (shares > 0))
        for name in (highest, lowest)
    ]
    high, low = (np.average(predicted[own], weights=shares[own]) for own in members)
    is_fast = params.engine == "auto" and (final.has_trees or final.is_linear)
    most = params.contribution_rows or (len(shares) if is_fast else SAMPLED_ROWS)
    rows, reference = (_sample(study.data, own, predicted, most) for own in members)

    is_shared = output.is_binary and scale == "raw"  # Two classes share one score.
    players = [[column] for column in range(len(study.scope.names))]
    game = Game(players, scale, [0] if is_shared else output.positions)
    with refusing_wrong_engine(), study.naming_suspects():
        engine = checked_engine(params.engine, study.model, reference, rows)[0]
        means = MeanValues(engine, game, rows, reference, study.checkpoint)
        values, errors = means.combine([means.part(n).tolist() for n in range(means.n_parts)])
    if is_shared:
        values = output.take(values[:, None])[:, 0]
    if (is_sampled := max(map(len, members)) > most) and values.any():
        # A sample misses the gap by a little, which each feature takes up by its size.
        values = values + (high - low - values.sum()) * np.abs(values) / np.abs(values).sum()
    gap = Gap(
        highest=highest,
        lowest=lowest,
        scale=scale,
        output=output.labels[0],
        value=high - low,
        exact=errors is None and not is_sampled,
    )
    order = np.argsort(-np.abs(values), kind="stable").tolist()
    return {"gap": gap, "contributions": {study.scope.names[k]: values[k] + 0.0 for k in order}}


def _sample(data: Data, members: Indices, predicted: Floats, most: int) -> Data:
    """Draw a row from each equal slice of the predictions, so that their mean hardly moves."""
    if len(members) <= most:
        return data.take(members)
    random = np.random.default_rng([data.seed, 11])
    members = random.permutation(members)
    members = members[np.argsort(predicted[members], kind="stable")]
    ends = data.shares[members].cumsum()
    drawn = np.searchsorted(ends, ends[-1] * (np.arange(most) + random.random(most)) / most)
    places, counts = np.unique(members[drawn], return_counts=True)
    return replace(data.take(places), weights=counts.astype(float))
