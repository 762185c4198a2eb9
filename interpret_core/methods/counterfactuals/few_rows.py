"""Advising a few new rows at a time, from what was prepared once."""

from dataclasses import replace

from interpret_core.data.source import Source
from interpret_core.display.text import named
from interpret_core.engines.base import Checkpoint
from interpret_core.methods.counterfactuals.adviser import Adviser
from interpret_core.methods.counterfactuals.freedom import orders_of
from interpret_core.methods.counterfactuals.plan import Counterfactuals, has_columns
from interpret_core.methods.counterfactuals.result import CounterfactualsResult
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.rule import columns_of
from interpret_core.planning.scope import DatasetRole, Scope, WorkLimits, about
from interpret_core.planning.study import Study


class RowAdviser:
    """Gives what `counterfactuals` gives for new rows with one reference, and keeps none of them.

    A service keeps one for each model, reference and `params`. It holds about `n_bytes`.
    """

    def __init__(
        self,
        model: Model,
        reference: Source,
        params: CounterfactualsParams,
        limits: WorkLimits,
        checkpoint: Checkpoint = lambda: None,
    ) -> None:
        with about("reference"):
            scope = Scope(model.info, reference.header, limits, params)
            own = Counterfactuals.study_params(params, "reference")
            reference = replace(reference, mends_levels=False)
            self._reference = study = Study(model, reference, scope, own, False, checkpoint, 1)
        self.model, self.columns = study.model, scope.names
        self._info = scope.info.model_copy(update={"features": list(scope.names)})
        # A decision rule may protect columns that only the tables of a validation have.
        entries = [columns_of(entry) for entry in params.protected]
        self._absent = [str(c) for own in entries for c in own if not has_columns(c, scope)]
        present = [kept for own in entries if (kept := [c for c in own if c not in self._absent])]
        self._params = params.model_copy(update={"protected": present})
        self._params = self._check(replace(reference, header=replace(reference.header, n_rows=0)))[
            0
        ]
        table, orders = study.data, orders_of(study)
        with study.naming_suspects():
            self._adviser = Adviser(study.model, scope, self._params, table, orders, checkpoint)
        study.checkpoint = lambda: None
        # The players hold a few numbers for each cell of the reference.
        self.n_bytes = self._adviser.finder.n_bytes + 48 * study.data.frame.size

    def explain(self, rows: Source, checkpoint: Checkpoint = lambda: None) -> CounterfactualsResult:
        """For a model without names, columns go by the reference's names."""
        params, scope = self._check(rows)
        source = replace(rows, mends_levels=False)
        study = Study(self.model, source, scope, params, False, checkpoint, 1)
        study.others["reference"] = self._reference
        if absent := self._absent:
            message = (
                f"The reference lacks {named(absent)}, which 'protected' names, so that part was "
                "left out. If it is meant to be a feature, check the spelling."
            )
            study.notices.append(
                Notice(
                    code="protected_absent", message=message, features=absent, option="protected"
                )
            )
        return Counterfactuals(study, params, self._adviser).run()

    def _check(self, rows: Source) -> tuple[CounterfactualsParams, Scope]:
        tables: dict[DatasetRole, Source] = {"dataset": rows, "reference": self._reference.source}
        headers = {role: table.header for role, table in tables.items()}
        limits = self._reference.scope.limits
        return Counterfactuals.check(self._params, {"model": self._info}, headers, limits)
