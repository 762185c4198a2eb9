"""Each row's reasons: the features that push it most towards one output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from interpret_core.methods.shapley.attribution import Cell, Reason
from interpret_core.planning.arrays import LazyList
from interpret_core.types import Floats, Indices

_ROWS = TypeAdapter(list[list[Reason]])


@dataclass(eq=False, repr=False)
class Reasons(LazyList[list[Reason]]):
    # The shape is (rows, players, outputs).
    values: Floats
    # For each row, this is the position of the output to explain. With two classes only one has
    # values, and -1 stands for the other, whose values are their opposites.
    towards: Indices
    data: Sequence[list[Cell]]
    features: Sequence[str]
    most: int

    def __len__(self) -> int:
        return len(self.values)

    def items(self, part: slice) -> list[list[Reason]]:
        return _ROWS.validate_python(self._plain(part))

    def as_json(self) -> list[Any]:
        return self._plain(slice(None))

    def _plain(self, part: slice) -> list[list[dict[str, Any]]]:
        towards = self.towards[part]
        pushes = self.values[part][np.arange(len(towards)), :, towards]
        pushes[towards < 0] *= -1
        leading = np.argsort(-pushes, axis=1, kind="stable")[:, : self.most]
        amounts = np.take_along_axis(pushes, leading, axis=1)
        rows = zip(self.data[part], leading.tolist(), amounts.tolist(), strict=True)
        return [
            [
                {"feature": self.features[player], "value": cells[player], "contribution": amount}
                for player, amount in zip(players, own, strict=True)
                if amount > 0
            ]
            for cells, players, own in rows
        ]
