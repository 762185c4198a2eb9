"""Counterfactuals by their definition: every allowed row is put to the model's own `predict`."""

from itertools import combinations, product

import numpy as np
import pandas as pd


def is_same(old, new):
    return (pd.isna(old) and pd.isna(new)) or (not pd.isna(old) and not pd.isna(new) and old == new)


def is_allowed(freedom, old, new):
    if freedom is None or pd.isna(new):
        return False
    if isinstance(freedom, list):
        return new in freedom
    if isinstance(freedom, dict):
        return freedom.get("low", -np.inf) <= new <= freedom.get("high", np.inf)
    return {"any": lambda: True, "increase": lambda: new > old, "decrease": lambda: new < old}[
        freedom
    ]()


def rank(column, weights, value):
    filled = column.notna().to_numpy()
    values, weights = column.to_numpy()[filled], weights[filled]
    return (weights[values < value].sum() + weights[values <= value].sum()) / 2 / weights.sum()


def moves(row, reference, weights, columns, mutable):
    """Every way in which one player may change, with its cost."""
    found = []
    for new in reference.loc[weights > 0, columns].drop_duplicates().to_dict("records"):
        changes = {name: value for name, value in new.items() if not is_same(row[name], value)}
        if changes and all(is_allowed(mutable.get(n), row[n], v) for n, v in changes.items()):
            name, shift = columns[0], 0.5
            if len(columns) == 1 and reference[name].dtype.kind in "if" and not pd.isna(row[name]):
                old, new = (rank(reference[name], weights, v) for v in (row[name], changes[name]))
                shift = abs(new - old)
            found.append((changes, 0.1 + shift))
    return found


def every_option(row, reference, weights, players, mutable, max_changes, has_outcome):
    """The least cost of each set of players that can give the outcome."""
    own = {p: moves(row, reference, weights, columns, mutable) for p, columns in players.items()}
    sets = [s for size in range(max_changes) for s in combinations(players, size + 1)]
    tried = [(names, parts) for names in sets for parts in product(*(own[n] for n in names))]
    if not tried:
        return {}
    rows = [row | {k: v for part, _ in parts for k, v in part.items()} for _, parts in tried]
    least = {}
    for (names, parts), works in zip(tried, has_outcome(as_frame(rows, reference)), strict=True):
        if works:
            key = frozenset(names)
            least[key] = min(least.get(key, np.inf), sum(cost for _, cost in parts))
    return least


def as_frame(rows, like):
    return pd.DataFrame(rows, columns=like.columns).astype(like.dtypes.to_dict())


def changed(row, option):
    return row | {change.feature: change.new for change in option.changes}


def assert_sound(result, X, reference, mutable, has_outcome):
    """Every option works by the model's own answer, and keeps to what is allowed."""
    rows, advised = X.to_dict("records"), []
    for one in result.counterfactuals:
        for option in one.options:
            advised.append(changed(rows[one.row], option))
            for change in option.changes:
                old = rows[one.row][change.feature]
                assert is_same(old, change.old)
                assert not is_same(old, change.new)
                assert is_allowed(mutable.get(change.feature), old, change.new)
                assert change.new in set(reference[change.feature])
        assert [o.cost for o in one.options] == sorted(o.cost for o in one.options)
        assert (one.status == "found") == bool(one.options)
    statuses = [one.status == "already" for one in result.counterfactuals]
    assert statuses == list(has_outcome(X))
    assert not advised or has_outcome(as_frame(advised, reference)).all()
