"""Whatever the model and however it arrives, its partial dependence is right or is refused.

ANY_MODEL_SEEDS says how many models are drawn, and ANY_MODEL_FIRST_SEED where to start.
"""

import os
import warnings
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods.effects.partial_dependence import (
    PartialDependence,
    PartialDependenceParams,
)
from interpret_core.models.files import load_model
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from interpret_core.tables import read_table
from tests.interpret_core.models.drawn import draw_case

FIRST_SEED = int(os.environ.get("ANY_MODEL_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ANY_MODEL_SEEDS", "40")))
MOST_REFUSED = 0.1

# One process, so that the count of refusals reuses the outcomes.
pytestmark = pytest.mark.xdist_group("any_model")


@pytest.mark.parametrize("seed", SEEDS)
def test_partial_dependence_is_its_definition_or_is_refused(seed):
    try_every_way(seed)


def test_few_requests_are_refused():
    outcomes = [outcome for seed in SEEDS for outcome in try_every_way(seed)]
    refusals = [outcome for outcome in outcomes if outcome != "equal"]
    assert len(refusals) < MOST_REFUSED * len(outcomes), "\n".join(refusals)


@cache
def try_every_way(seed):
    """For each request that has an answer, "equal" or the refusal."""
    case = draw_case(seed)
    grids = {"a": [-1.0, 0.25, 1.5], "count": [1, 3]}
    if "zone" in case.rows:
        grids["zone"] = [
            zone for zone in case.rows.zone.dropna().unique().tolist() if zone != "centre"
        ]
    expected = {scale: by_definition(f, case.rows, grids) for scale, f in case.scales.items()}
    outcomes = []
    with TemporaryDirectory() as folder:
        # The forms of the model take those of the table in turns, from a start that varies.
        forms = tables(case.rows, Path(folder), as_csv=seed % 2).items()
        sources = islice(cycle(forms), seed // 2 % 2, None)
        for form, load in models(case, Path(folder)).items():
            table, source = next(sources)
            for response in ("auto", "raw"):
                request = f"seed {seed} {sorted(case.traits)}: {form}, {table}, {response}"
                params = PartialDependenceParams(
                    features=list(grids), grid_values=grids, response=response
                )
                try:
                    plan = PartialDependence.start(
                        {"model": Model(load())},
                        {"dataset": source} if source else {},
                        params,
                        WorkLimits(),
                    )
                    result = plan.run()
                except core.InputError as error:
                    if "raw" in expected or (expected and response != "raw"):
                        outcomes.append(f"{request}: {error.code}: {error}")
                    continue
                assert response != "raw" or result.scale == "raw", request
                assert_equal(result, expected, request)
                outcomes.append("equal")
    return outcomes


def models(case, folder):
    loaders = {"live model": lambda: case.model}
    for name, save in case.savers.items():
        save(folder / name)
        loaders[name] = cache(lambda name=name: load_model(folder / name))
    return loaders


def tables(rows, folder, as_csv):
    path = folder / ("rows.csv" if as_csv else "rows.parquet")
    (rows.to_csv if as_csv else rows.to_parquet)(path, index=False)
    return {
        "live table": Source.of_arrays(rows, None, None),
        path.name: Source.of_table(read_table(path), None, None),
    }


def by_definition(predict, rows, grids):
    """By feature, the mean prediction with that column set to each value, as (values, outputs)."""

    def mean_at(feature, value):
        column = pd.Series(value, index=rows.index, dtype=rows[feature].dtype)
        predictions = np.asarray(predict(rows.assign(**{feature: column})), dtype=float)
        return predictions.reshape(len(rows), -1).mean(axis=0)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {name: np.array([mean_at(name, v) for v in grid]) for name, grid in grids.items()}


def assert_equal(result, expected, request):
    assert result.scale in expected, f"{request}: the model has no scale {result.scale!r}"
    for feature, means in expected[result.scale].items():
        if not np.isfinite(means).all():  # the model itself has no prediction there
            skipped = [w.features for w in result.warnings if w.code == "feature_skipped"]
            assert result.scale == "raw" or [feature] in skipped, request
            continue
        got = np.transpose([e.values for e in result.effects if e.features == [feature]])
        if result.scale == "probability":
            assert means.min() >= 0, request
            np.testing.assert_allclose(means.sum(axis=1), 1, atol=1e-5, err_msg=request)
            means = means[:, 1:] if means.shape[1] == 2 else means
        np.testing.assert_allclose(
            got, means, rtol=1e-5, atol=1e-5, strict=True, err_msg=f"{request}, {feature}"
        )
