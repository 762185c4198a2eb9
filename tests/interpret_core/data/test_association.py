import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from interpret_core import permutation_importance
from support.samples import formula, normal


def explained(X, **params):
    model = formula(lambda X: np.zeros(len(X)), X)
    return permutation_importance(model, X, np.arange(len(X)), n_repeats=1, **params)


def groups_of(X):
    return [i.columns for i in explained(X, groups="auto").importances if len(i.columns) > 1]


def graded(values, n_levels=4):
    return pd.qcut(values, n_levels, labels=False).astype(str)


@pytest.mark.parametrize("share", [0.025, 0.05, 0.08])
def test_a_shared_rare_level_is_no_association(share):
    X = normal(1000, "abc")
    rare = np.arange(len(X)) < share * len(X)
    table = pd.DataFrame({name: graded(X[name]).mask(rare, "none") for name in "ab"})
    assert groups_of(table) == []
    assert groups_of(table.assign(flag=rare)) == []
    assert groups_of(table.assign(amount=rare * np.exp(X.c))) == []


def test_a_shared_rare_level_hides_no_association():
    X = normal(1000, "ab")
    rare = np.arange(len(X)) < 30
    table = pd.DataFrame({"a": graded(X.a), "b": graded(X.a + 0.4 * X.b)})
    table[rare] = "none"
    assert groups_of(table) == [["a", "b"]]
    assert groups_of(pd.DataFrame({"a": rare, "b": np.where(rare, "yes", "no")})) == [["a", "b"]]


def test_a_level_that_determines_a_coarser_one():
    city = np.random.default_rng(0).integers(0, 20, 1000)
    table = pd.DataFrame({"city": city, "country": city % 3}).astype(str)
    assert groups_of(table) == [["city", "country"]]


@pytest.mark.parametrize("step", [0.8, 0.9, 0.97])
def test_all_members_of_a_group_go_together(step):
    correlation = step ** abs(np.subtract.outer(range(15), range(15)))
    values = np.random.default_rng(1).multivariate_normal(np.zeros(15), correlation, 1000)
    X = pd.DataFrame(values).add_prefix("x")
    groups = groups_of(X)
    assert groups
    assert all(np.min(spearmanr(X[group]).statistic) >= 0.7 for group in groups)
    # A column that fits in no group is still known to have a neighbour.
    notices = [one for one in explained(X).warnings if one.code == "associated_features"]
    assert {name for one in notices for name in one.features} == set(X)
