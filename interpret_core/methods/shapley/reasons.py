"""Each row's reasons: the features that push it most towards one outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter

from interpret_core.methods.shapley.attribution import Cell, Reason
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.planning.arrays import LazyList
from interpret_core.planning.decider import Decider
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.rule_checks import protected_features
from interpret_core.planning.scope import Scope
from interpret_core.types import Floats, Indices

_ROWS = TypeAdapter(list[list[Reason]])
# Under a decision rule, a reason must be worth this share of all that pushes its way.
_LEAST_SHARE = 1 / 20


@dataclass(frozen=True)
class Reasoner:
    """Chooses reasons from Shapley values, in the same way for a result, its counts and a file."""

    explains: Literal["predicted_class", "output", "unfavourable"]
    # For each player, the fields of a `Reason` that are the same in every row.
    names: list[dict[str, Any]]
    # For each player, its protected columns.
    protected: list[list[str]]
    most: int
    least_share: float
    # For each outcome, the position of the output that has its values, or -1 if none has.
    output_of: Indices
    favourable: int | None
    has_codes: bool

    @classmethod
    def of(
        cls,
        params: ShapleyParams,
        scope: Scope,
        players: Mapping[str, Sequence[int]],
        outputs: Outputs,
        decider: Decider | None,
    ) -> Self:
        codes = {scope.position(f): one for one in params.reason_codes for f in one.features}
        guarded = scope.positions(protected_features(params.protected, scope))
        protected = [scope.named(c for c in own if c in guarded) for own in players.values()]
        names = []
        for (name, columns), own in zip(players.items(), protected, strict=True):
            entry = codes.get(columns[0])
            words = {"code": entry and entry.code, "text": entry and entry.text}
            names.append({"feature": name, **words, "protected": bool(own)})
        output_of = np.full(len(decider.outcomes) if decider else 0, -1)
        if decider:
            # A regressor's one output is that of `high`.
            outcomes = outputs.positions if decider.is_classifier else [1]
            output_of[outcomes] = np.arange(len(outcomes))
        favourable = decider.favourable if decider else None
        otherwise: Literal["predicted_class", "output"]
        otherwise = "predicted_class" if decider and not params.names_class else "output"
        return cls(
            "unfavourable" if favourable is not None else otherwise,
            names,
            protected,
            params.reasons,
            _LEAST_SHARE if params.has_rule else 0,
            output_of,
            favourable,
            bool(codes),
        )

    def rank(
        self, values: Floats, decisions: Indices | None, output: int
    ) -> tuple[Indices, Floats]:
        """Gives each row's leading players and their pushes. A player of -1 is no reason.

        `values` has the shape (rows, players, outputs).
        """
        pushes = self._pushes(values, decisions, output)
        leading = np.argsort(-pushes, axis=1, kind="stable")[:, : self.most]
        amounts = np.take_along_axis(pushes, leading, axis=1)
        least = self.least_share * pushes.clip(0).sum(axis=1, keepdims=True)
        return np.where((amounts > 0) & (amounts >= least), leading, -1), amounts

    def _pushes(self, values: Floats, decisions: Indices | None, output: int) -> Floats:
        if self.favourable is not None and (wanted := self.output_of[self.favourable]) >= 0:
            return np.asarray(-values[..., wanted])
        if self.explains != "predicted_class":
            return values[..., output]
        assert decisions is not None
        # Of two outcomes only one has values, and those of the other are their opposites.
        towards = self.output_of[decisions]
        pushes = values[np.arange(len(towards)), :, towards]
        pushes[towards < 0] *= -1
        return np.asarray(pushes)


@dataclass(eq=False, repr=False)
class Reasons(LazyList[list[Reason]]):
    reasoner: Reasoner
    values: Floats
    decisions: Indices
    output: int
    data: Sequence[list[Cell]]

    def __len__(self) -> int:
        return len(self.values)

    def items(self, part: slice) -> list[list[Reason]]:
        return _ROWS.validate_python(self._plain(part))

    def as_json(self) -> list[Any]:
        return self._plain(slice(None))

    def _plain(self, part: slice) -> list[list[dict[str, Any]]]:
        leading, amounts = self.reasoner.rank(self.values[part], self.decisions[part], self.output)
        rows = zip(self.data[part], leading.tolist(), amounts.tolist(), strict=True)
        names = self.reasoner.names
        return [
            [
                {**names[player], "value": cells[player], "contribution": amount}
                for player, amount in zip(players, own, strict=True)
                if player >= 0
            ]
            for cells, players, own in rows
        ]
