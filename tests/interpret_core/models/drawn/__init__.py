"""Small fitted models drawn from a seed, each with its scales defined on the original object."""

import warnings

import numpy as np

from tests.interpret_core.models.drawn.boosters import draw_lightgbm, draw_xgboost
from tests.interpret_core.models.drawn.case import Case, pick
from tests.interpret_core.models.drawn.scikit_learn import draw_scikit_learn


def draw_case(seed) -> Case:
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pick(rng, draw_scikit_learn, draw_lightgbm, draw_xgboost)(rng)
