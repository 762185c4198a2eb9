"""Whatever the model and however it and its rows arrive, the values are their definition.

SHAPLEY_SEEDS says how many models are drawn, and SHAPLEY_FIRST_SEED where to start.
"""

import json
import os
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods.shapley.few_rows import RowExplainer
from interpret_core.methods.shapley.plan import Shapley
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.files import load_model
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from interpret_core.tables import read_table
from tests.interpret_core.methods.shapley.definition import by_definition, stacked
from tests.interpret_core.models.drawn import draw_case
from tests.interpret_core.models.drawn.case import pick

FIRST_SEED = int(os.environ.get("SHAPLEY_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SHAPLEY_SEEDS", "40")))

# One process, so that the count of engines reuses the outcomes.
pytestmark = pytest.mark.xdist_group("shapley_any_model")


@pytest.mark.parametrize("seed", SEEDS)
def test_values_are_their_definition(seed):
    try_every_way(seed)


def test_every_exact_engine_is_met_and_few_requests_are_refused():
    counts = Counter(outcome for seed in SEEDS for outcome in try_every_way(seed))
    answered = [counts.pop(engine, 0) for engine in ("trees", "linear", "enumerated")]
    assert all(answered)
    assert counts.total() < 0.1 * sum(answered), "\n".join(counts)


@cache
def try_every_way(seed):
    """For each request, its engine or its refusal."""
    case, rng = draw_case(seed), np.random.default_rng([seed, 1])
    rows, background = case.rows[: pick(rng, 1, 5)], case.rows[5:25]
    weights = pick(rng, None, rng.integers(4, size=len(background)) / 2)
    groups = pick(rng, None, None, {"pair": ["a", "count"]})
    players = [[name] for name in rows if not groups or name not in groups["pair"]]
    outcomes = []
    for scale, predict in case.scales.items():
        if scale == "prediction" and "probability" in case.scales:
            continue
        expected = by_definition(
            predict, rows, background, weights, players + list((groups or {}).values())
        )
        params = ShapleyParams(response=scale, groups=groups)
        with TemporaryDirectory() as folder:
            for way, ask in ways(case, rng, Path(folder), rows, background, weights).items():
                request = f"seed {seed} {sorted(case.traits)}: {way}, {scale}"
                try:
                    result = ask(params)
                except core.InputError as error:
                    outcomes.append(f"{request}: {error.code}: {error}")
                    continue
                single = "xgboost" in result.versions or "catboost" in result.versions
                assert_equal(result, *expected, 2e-5 if single else 1e-9, request)
                outcomes.append(result.engine)
    return outcomes


def ways(case, rng, folder, rows, background, weights):
    def live(params):
        sources = {
            "dataset": Source.of_arrays(rows, None, None),
            "reference": Source.of_arrays(background, None, weights),
        }
        params = params.model_copy(update={"engine": pick(rng, "auto", "auto", "batched")})
        model = Model(case.model, sample=background)
        return Shapley.start({"model": model}, sources, params, WorkLimits()).run()

    def stored(frame, weights=None):
        path = folder / pick(rng, "rows.csv", "rows.parquet")
        frame = frame if weights is None else frame.assign(weight=weights)
        (frame.to_csv if path.suffix == ".csv" else frame.to_parquet)(path, index=False)
        return Source.of_table(read_table(path), None, None if weights is None else "weight")

    def loaded():
        if not case.savers:
            return Model(case.model, sample=background)
        name = pick(rng, *case.savers)
        case.savers[name](folder / name)
        return Model(load_model(folder / name))

    def from_files(params):
        sources = {"dataset": stored(rows), "reference": stored(background, weights)}
        return Shapley.start({"model": loaded()}, sources, params, WorkLimits()).run()

    def from_json(params):
        explainer = RowExplainer(loaded(), stored(background, weights), params, WorkLimits())
        return explainer.explain(pd.DataFrame(json.loads(rows.to_json(orient="records"))))

    return {"live": live, "files": from_files, "JSON": from_json}


def assert_equal(result, base, values, tolerance, request):
    if result.scale == "probability" and len(base) == 2:
        base, values = base[1:], values[..., 1:]
    close = {"rtol": tolerance, "atol": tolerance, "err_msg": request, "strict": True}
    assert result.exact
    np.testing.assert_allclose(stacked(result), values, **close)
    np.testing.assert_allclose(stacked(result, "base"), base, **close)
    np.testing.assert_allclose(stacked(result, "predictions"), base + values.sum(axis=1), **close)
