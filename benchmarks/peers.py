"""The same work in other libraries.

Each function takes a workload and our result for it, and gives the peer's numbers with ours.
"""

import numpy as np
import pandas as pd
from sklearn import inspection
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import KFold


def _grid(work, effect):
    return np.array(effect.grid[0], dtype=work.X[effect.features[0]].to_numpy().dtype)


def _curves(result):
    return np.concatenate([effect.values for effect in result.effects])


def brute_force(work, result):
    curves = [
        inspection.partial_dependence(
            work.model,
            work.X,
            effect.features,
            custom_values={effect.features[0]: _grid(work, effect)},
            method="brute",
        )["average"][0]
        for effect in result.effects
    ]
    return np.concatenate(curves), _curves(result)


def woodelf(work, result):
    from woodelf.core.trees.parse_models import load_decision_tree_ensemble_model
    from woodelf.pdp import woodelf_fast_pdp

    points = pd.DataFrame({effect.features[0]: effect.grid[0] for effect in result.effects})
    trees = load_decision_tree_ensemble_model(work.model, list(work.X))
    mean = work.model.predict(work.X).mean()
    curves = woodelf_fast_pdp(trees, points, work.X, model_was_loaded=True, verbose=False)
    return np.concatenate(
        [mean + curves.get(name, np.zeros(len(points))) for name in points]
    ), _curves(result)


def permutation(work, result):
    found = inspection.permutation_importance(
        work.model, work.X, work.y, scoring=result.params.metrics[0], n_repeats=10, random_state=0
    )
    return found.importances, np.array([one.values for one in result.importances])


def pyale(work, result):
    from PyALE import ale

    curves = [
        ale(
            work.X,
            work.model,
            effect.features,
            "continuous",
            grid_size=40,
            include_CI=False,
            plot=False,
        )["eff"]
        for effect in result.effects
    ]
    ours = [
        np.interp(curve.index, e.grid[0], e.values)
        for curve, e in zip(curves, result.effects, strict=True)
    ]
    return np.concatenate(curves), np.concatenate(ours)


def effector(work, result):
    """Its intervals have equal widths, so its curves agree with ours only roughly."""
    from effector import ALE
    from effector.axis_partitioning import Fixed

    names, dtypes = list(work.X), work.X.dtypes
    numeric = [effect.features[0] for effect in result.effects]
    table = work.X[numeric].assign(row=np.arange(len(work.X), dtype=float))
    others = work.X.drop(columns=numeric)

    def predict(values):
        frame = pd.DataFrame(values[:, :-1], columns=numeric)
        if len(others.columns):  # it takes numbers only, so the other columns are looked up
            frame = frame.join(others.iloc[values[:, -1].astype(int)].reset_index(drop=True))
        return work.model.predict(frame[names].astype(dtypes))

    explainer = ALE(table.to_numpy(), predict, nof_instances="all")
    explainer.fit(list(range(len(numeric))), binning_method=Fixed(40), centering=False)
    theirs = [
        explainer.eval(i, np.array(e.grid[0]), centering=False)
        for i, e in enumerate(result.effects)
    ]
    ours = [np.array(effect.values) for effect in result.effects]
    return tuple(
        np.concatenate([curve - curve.mean() for curve in curves]) for curves in (theirs, ours)
    )


def backward_selection(work, result):
    folds = KFold(5, shuffle=True, random_state=0)
    selector = SequentialFeatureSelector(
        work.model, n_features_to_select=10, direction="backward", cv=folds
    )
    return selector.fit(work.X, work.y).support_ * 1.0, work.X.columns.isin(result.selected) * 1.0
