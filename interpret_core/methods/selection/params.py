"""What a selection takes."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from interpret_core.planning.params import FeatureRef, FoldParams, GroupParams
from interpret_core.planning.rule import Threshold


class SelectionParams(GroupParams, FoldParams):
    search: Literal["auto", "greedy", "elimination"] = "auto"
    """`greedy` tries every feature at every step. `elimination` ranks the features and drops the
    weakest, which needs far fewer fits. `auto` is greedy where that is cheap, or if `direction` or
    `floating` is given."""
    direction: Literal["forward", "backward"] | None = None
    """Whether a greedy search adds features one by one, as by default, or removes them."""
    n_features: Annotated[int, Field(ge=1)] | Literal["auto"] = "auto"
    """How many features to select, with a group counted as one. `auto` takes the smallest set
    whose score is within one standard error of the best."""
    floating: bool | None = None
    """Whether a greedy search may undo a step, when that gives the best set yet of its size."""
    keep: Sequence[FeatureRef] = ()
    """Features or groups that every set includes."""
    nested: bool | None = None
    """Whether a greedy search is repeated inside each fold, which gives `nested_score` and
    `stability`. By default it is where that is cheap. Elimination always is."""
    holdout: float | None = Field(default=None, gt=0, le=0.5)
    """The share of rows to keep out of the search, to score the selected features without bias."""
    threshold: Threshold = None
