"""What `interaction_strength` takes, gives and shows."""

from collections.abc import Iterator
from math import comb
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import number, percent
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out, most_features
from interpret_core.display.text import named
from interpret_core.errors import counted
from interpret_core.planning.params import ColumnParams, Features
from interpret_core.planning.results import Result, Scale, Schema, scale_title
from interpret_core.types import Label

_HEADINGS = {2: "Interaction of pairs", 1: "Interaction with all other features"}
_NOTE = (
    "Strength is the standard deviation of what separate effects leave unexplained. H² is "
    "the share of the variation that this makes up."
)
_SHARES_NOTE = (
    "These are shares of the variance of the {}. Single effects are the features' partial "
    "dependences, added up. The rest lies in what was not measured, such as interactions of three "
    "features. Associated features can make a share negative."
)
_SCALE_WORDS = {"prediction": "predictions", "probability": "probabilities", "raw": "raw scores"}


class InteractionParams(ColumnParams):
    features: Features | None = None
    """The columns among which pairs are sought, by name or position. By default all. A single
    column is paired with every other, which names its partners."""
    max_rows: Annotated[int, Field(ge=2)] | Literal["auto"] | None = "auto"  # type: ignore[assignment]
    """Use a random sample of at most this many rows, or with null all rows. `auto` takes all rows
    of a linear model or of trees that are not very deep. Of any other model it takes 500, because
    the cost then grows with their square."""
    top: int = Field(default=5, ge=0)
    """How many of the strongest pairs to report."""


class Interaction(Schema):
    features: list[str]
    """A pair, or a single feature whose interaction with all the others is measured."""
    output: Label | None
    h2: float
    """The share of the variation that interaction accounts for."""
    strength: float
    """The interaction's standard deviation, in the units of the output."""


class VarianceShares(Schema):
    """Shares of the predictions' variance. If several `features` were named, only those count."""

    output: Label | None
    main: float
    """The share that the sum of the single features' partial dependences accounts for."""
    pairs: float
    """What the pure effects of the measured pairs add to `main`."""
    cumulative: list[float]
    """What `main` would be with only the first of `features`, with the first two, and so on."""


class InteractionResult(Result):
    method: Literal["interaction_strength"] = "interaction_strength"
    params: InteractionParams
    scale: Scale
    interactions: list[Interaction]
    """The single features come in the order asked for, and then the pairs, strongest first. If
    none of the features interacts, no pair is listed."""
    variance_shares: list[VarianceShares] = Field(default_factory=list)
    n_searched: int | None = None
    """How many features the pairs were drawn from."""
    n_pairs: int | None = None
    """How many pairs of these features were measured, or are known to have no interaction."""

    @property
    def is_additive(self) -> bool:
        return not any(one.strength for one in self.interactions)

    @property
    def has_all_pairs(self) -> bool:
        return self.n_searched is not None and self.n_pairs == comb(self.n_searched, 2)

    def to_frame(self) -> pd.DataFrame:
        rows = [(*[*i.features, None][:2], i.output, i.h2, i.strength) for i in self.interactions]
        return pd.DataFrame(rows, columns=["feature", "feature_2", "output", "h2", "strength"])

    def sections(self) -> Iterator[Section]:
        has_several = len({one.output for one in self.interactions}) > 1
        axis = f"Strength, in {scale_title(self.scale, None).lower()}"
        for size, heading in _HEADINGS.items():
            own = [one for one in self.interactions if len(one.features) == size]
            bars, rows = [], []
            for one in sorted(own, key=lambda one: -one.strength)[: most_features(MOST_BARS)]:
                name = " and ".join(one.features) + f" ({one.output})" * has_several
                bars.append(Bar(name, one.strength))
                rows.append([name, number(one.strength), number(one.h2)])
            if bars:
                note = self._opening(size) + _NOTE + left_out(len(bars), len(own), "strongest")
                table = Table(["Features", "Strength", "H²"], rows)
                yield Section(heading, note, [bar_chart(heading, axis, bars)], table)
        if self.variance_shares:
            yield self._shares_section()

    def _opening(self, size: int) -> str:
        features = [str(name) for name in self.params.features or ()]
        if self.is_additive:
            which = named(features) if len(features) == 1 else f"the {len(features)} features"
            return (
                f"There is no interaction. The effect of {'each of ' * (len(features) > 1)}{which} "
                f"on the {_SCALE_WORDS[self.scale]} is the same in every row. "
            )
        if size == 1 or self.n_pairs is None:
            return ""
        if self.has_all_pairs:
            return "Every pair was measured. "
        return f"{counted(self.n_pairs, 'pair')} of the features that interact most were measured. "

    def _shares_section(self) -> Section:
        table = [["Output", "Single effects", "Pairs", "The rest"]]
        for one in self.variance_shares:
            shares = (one.main, one.pairs, 1 - one.main - one.pairs)
            label = "Prediction" if one.output is None else str(one.output)
            table.append([label, *(percent(round(share, 4) + 0) for share in shares)])
        note = _SHARES_NOTE.format(_SCALE_WORDS[self.scale])
        return Section("How much curves can show", note, table=Table(table[0], table[1:]))
