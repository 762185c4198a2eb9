"""The work that depends on the model, the reference and the parameters, but not on the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from interpret_core.data.association import find_associations
from interpret_core.data.names import Names
from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.engines.counterfactuals import Finder
from interpret_core.engines.counterfactuals.base import Found, Picks, Rows, Space, Task
from interpret_core.engines.shapley import checked_engine
from interpret_core.methods.counterfactuals.freedom import Orders, players_of
from interpret_core.methods.counterfactuals.goals import Decision, Range, goals_of
from interpret_core.methods.counterfactuals.plausibility import Plausibility
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams
from interpret_core.models.model import Model
from interpret_core.planning.params import FeatureRef
from interpret_core.planning.rule import Freedom
from interpret_core.planning.rule_checks import protected_features
from interpret_core.planning.scope import Scope
from interpret_core.types import Floats, Indices


class Answer(NamedTuple):
    prediction: float
    goal: Decision | Range
    # It is None for a row that has the outcome.
    found: Found | None


class Adviser:
    """The parameters may name features that this model lacks, if it is the one in `against`."""

    def __init__(
        self,
        model: Model,
        scope: Scope,
        params: CounterfactualsParams,
        reference: Data,
        orders: Orders,
        checkpoint: Checkpoint,
    ) -> None:
        self._names = Names(scope.names)
        categorical = reference.categorical | set(self._positions(params.categorical))
        reference = replace(reference, categorical=categorical)
        self.goals = goals_of(params, scope)
        groups, mutable = self._groups(params, scope, reference), self._mutable(params, scope)
        players, self.notices = players_of(model, reference, orders, groups, mutable)
        self.space = Space(model, reference, players, params.max_changes)
        engine, fallback = checked_engine(params.engine, model, reference, None)
        self.finder = Finder(engine, self.space, params.max_steps, checkpoint)
        self.engine, self.fallback = engine.name, self.finder.fallback or fallback

    @cached_property
    def plausibility(self) -> Plausibility:
        return Plausibility(self.space.reference)

    def advise(self, rows: Rows, n_options: Indices, checkpoint: Checkpoint) -> list[Answer]:
        answers = rows.ask(self.space.model, self.goals[0].responses)
        predictions = self.goals[0].prediction(answers).astype(float)
        advice = [Answer(one, self.goals[0], None) for one in predictions.tolist()]
        for goal in self.goals:
            if len(lacking := np.flatnonzero(~goal.is_met(answers))):
                task = Task(rows, goal, predictions, n_options, checkpoint).take(lacking)
                for row, found in zip(lacking, self.finder.find(task), strict=True):
                    advice[row] = Answer(advice[row].prediction, goal, found)
        return advice

    def moves(self, rows: Rows, options: Sequence[Picks]) -> tuple[dict[int, Indices], Floats]:
        """Spell out one option for each of the rows, column by column.

        It gives the reference's rows that hold the new values, or -1 where a value stays, and the
        rows' places. A group may keep some of its values.
        """
        places, donors = self.space.places(rows), self.space.donors(self.space.as_table(options))
        for column in (column for player in self.space.players for column in player.columns):
            own = donors[position := column.values.feature.position]
            own[column.values.codes[own] == places[:, position]] = -1
        return {position: own for position, own in sorted(donors.items()) if own.max() >= 0}, places

    def _positions(self, features: Sequence[FeatureRef]) -> list[int]:
        found = (self._names.find(str(feature)) for feature in features)
        return [position for position in found if position is not None]

    def _mutable(self, params: CounterfactualsParams, scope: Scope) -> dict[int, Freedom]:
        if params.mutable is not None:
            return {p: own for name, own in params.mutable.items() for p in self._positions([name])}
        fixed = set(protected_features(params.protected, scope))
        return {position: "any" for position, name in enumerate(scope.names) if name not in fixed}

    def _groups(
        self, params: CounterfactualsParams, scope: Scope, reference: Data
    ) -> dict[str, list[int]]:
        """List the columns that are in no group, and then the groups."""
        groups: Mapping[str, list[int]]
        if params.groups == "auto":
            found = find_associations(reference).groups if len(reference) > 1 else []
            groups = {" + ".join(scope.names[column] for column in g): list(g) for g in found}
        else:
            groups = {name: self._positions(own) for name, own in (params.groups or {}).items()}
        grouped = {column for group in groups.values() for column in group}
        alone = {name: [column] for column, name in enumerate(scope.names) if column not in grouped}
        return alone | dict(groups)
