"""The importance that a tree model records while it is trained."""

from typing import Any, Literal

import numpy as np

from interpret_core.errors import InputError, listing
from interpret_core.methods.importance.result import ImportanceResult
from interpret_core.notices import Notice
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import importance
from interpret_core.planning.params import ColumnParams
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope


class TreeImportanceParams(ColumnParams):
    pass


class TreeImportanceResult(ImportanceResult):
    _heading = "Tree importance"
    _note = "Each feature's share of the gain of all splits. It favours columns with many values."

    method: Literal["tree_importance"] = "tree_importance"
    params: TreeImportanceParams


class TreeImportance(Plan[TreeImportanceParams, TreeImportanceResult]):
    """Give each feature's share of the gain of a tree model's splits. It needs no dataset."""

    needs_dataset = False

    @classmethod
    def resolve(cls, params: TreeImportanceParams, scope: Scope) -> dict[str, Any]:
        scope.require_ability(
            "trees",
            f"tree_importance reads the splits of a tree, forest or boosting model, and the model "
            f"is a {scope.info.estimator}. Use permutation_importance.",
        )
        return super().resolve(params, scope)

    def compute(self, unit: str) -> Outcome:
        model = self.study.model
        shares, shared = np.zeros(len(self.scope.names)), set[int]()
        gains = model.final.split_gains()
        for origin, gain in zip(model.steps_before_splits.origins, gains, strict=True):
            if gain and origin.opaque and origin.column is None:
                mixed = listing(self.scope.named(sorted(origin.columns)))
                raise InputError(
                    "unsupported_method",
                    f"A step of the pipeline mixes {mixed}, so splits cannot be credited to any "
                    "one of them. Use permutation_importance.",
                )
            if gain and origin.columns:
                shares[list(origin.columns)] += gain / len(origin.columns)
                shared |= origin.columns if origin.column is None else set()
        return {"shares": (shares / (shares.sum() or 1)).tolist(), "shared": sorted(shared)}

    def combine(self, done: Done) -> TreeImportanceResult:
        shares, shared = done["all"]["shares"], self.scope.named(done["all"]["shared"])
        importances = [
            importance(name, [name], "impurity", [shares[self.scope.position(name)]], None)
            for name in self.scope.named(self.params.features)
        ]
        message = f"Splits on products of {listing(shared)} are credited to their factors equally."
        notices = [Notice(code="shared_splits", message=message, features=shared)] if shared else []
        return self.result("trees", notices, importances=importances)


tree_importance = as_function(TreeImportance, TreeImportanceParams)

__all__ = ["TreeImportanceResult", "tree_importance"]
