"""Interventional Shapley values, written as they are defined."""

import warnings
from itertools import product
from math import factorial

import numpy as np
import pandas as pd


def by_definition(predict, rows, background, weights=None, players=None):
    """The base as (outputs,), and the values as (rows, players, outputs)."""
    players = players or [[name] for name in rows]
    n, n_others = len(players), len(background)
    sets = list(product([False, True], repeat=n))
    both = pd.concat([background, rows], ignore_index=True)
    row, chosen, other = np.indices((len(rows), len(sets), n_others)).reshape(3, -1)
    mixed = {
        name: both[name].take(np.where(member, n_others + row, other)).reset_index(drop=True)
        for names, member in zip(players, np.array(sets)[chosen].T, strict=True)
        for name in names
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        answers = np.asarray(predict(pd.DataFrame(mixed)[list(rows)]), dtype=float)
    means = np.average(answers.reshape(len(rows), len(sets), n_others, -1), 2, weights)
    worth = dict(zip(sets, means.swapaxes(0, 1), strict=True))
    values = np.zeros((len(rows), n, means.shape[-1]))
    for members, player in product(sets, range(n)):
        if not members[player]:
            joined = (*members[:player], True, *members[player + 1 :])
            share = factorial(sum(members)) * factorial(n - sum(members) - 1) / factorial(n)
            values[:, player] += share * (worth[joined] - worth[members])
    return means[0, 0], values


def stacked(result, field="values"):
    """A field of the attributions, with the outputs as its last axis."""
    return np.stack([getattr(one, field) for one in result.attributions], axis=-1)


def assert_adds_up(result, predictions, atol=1e-9):
    sums = stacked(result, "base") + stacked(result).sum(axis=1)
    np.testing.assert_allclose(sums, np.reshape(predictions, sums.shape), rtol=0, atol=atol)
    np.testing.assert_allclose(sums, stacked(result, "predictions"), rtol=0, atol=atol)
