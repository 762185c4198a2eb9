"""Explaining a few new rows at a time, from what was prepared once."""

from dataclasses import replace

import pandas as pd

from interpret_core.data.source import Source
from interpret_core.engines.base import Checkpoint
from interpret_core.methods.shapley.plan import Shapley
from interpret_core.methods.shapley.prepared import Prepared
from interpret_core.methods.shapley.result import ShapleyParams, ShapleyResult
from interpret_core.models.model import Model
from interpret_core.planning.scope import Scope, WorkLimits, about
from interpret_core.planning.study import Study


class RowExplainer:
    """Explains new rows quickly. A service keeps one for each model, reference and `params`.

    Making it reads the whole background. `explain` then gives what `shapley` gives for the rows
    with that reference, and keeps nothing of them. `n_bytes` is roughly the memory that it holds.
    """

    def __init__(
        self,
        model: Model,
        reference: Source,
        params: ShapleyParams,
        limits: WorkLimits,
        checkpoint: Checkpoint = lambda: None,
    ) -> None:
        with about("reference"):
            self._scope = scope = Scope(model.info, reference.header, limits, params)
            own = params.model_copy(update={"max_rows": None, "categorical": ()})
            reference = replace(reference, mends_levels=False)
            self._reference = study = Study(model, reference, scope, own, False, checkpoint, 1)
        no_rows = replace(reference.header, n_rows=0)
        self._params = Shapley.check(params, {"model": model.info}, {"dataset": no_rows}, limits)[0]
        with about("reference"), study.naming_suspects():
            self._prepared = Prepared(
                study.model, scope, self._params, study.data, None, checkpoint
            )
        study.checkpoint = lambda: None
        self.model, self.columns = study.model, scope.names
        self.n_bytes = self._prepared.explainer.n_bytes + int(study.data.frame.memory_usage().sum())

    def explain(
        self, rows: pd.DataFrame | Source, checkpoint: Checkpoint = lambda: None
    ) -> ShapleyResult:
        """For a model without names, columns go by the reference's names."""
        source = rows if isinstance(rows, Source) else Source.of_arrays(rows, None, None)
        source = replace(source, mends_levels=False)
        info = self._scope.info.model_copy(update={"features": list(self._scope.names)})
        params, scope = Shapley.check(
            self._params, {"model": info}, {"dataset": source.header}, self._scope.limits
        )
        study = Study(self._reference.model, source, scope, params, False, checkpoint, 1)
        study.others["reference"] = self._reference
        return Shapley(study, params, self._prepared).run()
