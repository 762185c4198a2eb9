"""What a comparison takes, and the parts of what it gives."""

from pydantic import Field

from interpret_core.display.numbers import number
from interpret_core.methods.effects.distribution import Distribution
from interpret_core.methods.summary import SummaryParams
from interpret_core.planning.cutoffs import Cutoff
from interpret_core.planning.results import Schema
from interpret_core.planning.rule import Favourable, Protected, Threshold
from interpret_core.types import Label


class CompareParams(SummaryParams):
    grid_size: int = Field(default=20, ge=2)
    """The most points for the curve of a numeric feature."""
    threshold: Threshold = None
    favourable: Favourable = None
    protected: Protected = ()


class ScoreChange(Schema):
    metric: str
    model: float
    against: float
    change: float
    """`model` minus `against`. Above zero, `model` is better."""
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row."""


class ImportanceChange(Schema):
    feature: str
    metric: str
    model: float
    """The importance in `model`, which is 0 if it does not take the feature."""
    against: float
    change: float
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row and by shuffle."""


class EffectChange(Schema):
    """Partial dependence on one grid. It is flat for a model that does not take the feature."""

    feature: str
    output: Label | None
    grid: list[Label]
    categorical: bool
    counts: list[int]
    """How many rows lie nearest to each grid point."""
    distribution: Distribution | None = None
    model: list[float]
    against: list[float]
    change: list[float]
    ci: list[tuple[float, float]]
    """A 95% interval for `change` at each point, paired by row."""


class GapChange(Schema):
    """One measure of fairness under both models. It is null unless two groups can be compared."""

    column: str
    measure: str
    """One of the measures of `performance`. A higher ratio is fairer, as is a lower difference."""
    outcome: Label | None
    """The outcome whose rates these are. It is null for mean predictions, and for all of several
    classes but the positive one."""
    model: float | None
    against: float | None
    change: float | None
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row."""
    p_value: float | None
    """The one-sided p-value of the claim that `model` is the less fair by this measure."""
    groups: dict[str, tuple[float, float]]
    """Each group's rate under `model` and under `against`."""


class FairnessChange(GapChange):
    """How a measure of fairness differs between the two models."""

    opposite: GapChange | None = None
    """For `selection_ratio` without `favourable`, the same measure for all other outcomes."""


class GroupFlips(Schema):
    """The rows of one protected group that the two models decide differently."""

    column: str
    level: str
    n_rows: int
    rows: int
    """How many of the group's rows are decided differently."""
    share: float
    """The share of the group's rows, or of their weight, that is decided differently."""
    gained: int
    """How many rows get the `outcome` of `flipped` from `model`, and not from `against`."""
    lost: int
    """How many rows get that outcome from `against`, and not from `model`."""


class Flips(Schema):
    """The rows that the two models decide differently."""

    rows: int
    """How many rows are decided differently."""
    n_rows: int | None = None
    """How many rows were looked at, including those that have no target."""
    share: float
    """The share of the rows, or of their weight, that is decided differently."""
    ci: tuple[float, float]
    """Wilson's 95% interval for `share`."""
    cutoff: Cutoff | None = None
    """How `model` decided."""
    against_cutoff: Cutoff | None = None
    """How `against` decided."""
    outcome: Label | None = None
    """The outcome that `groups` gain or lose: the favourable one, or else the positive one."""
    groups: list[GroupFlips] = Field(default_factory=list)
    """The flips in each group of each entry of `protected`."""

    @property
    def is_at_likeliest(self) -> bool:
        """Whether either model gave each row its likeliest class, for lack of a stated cut-off."""
        return any(one and one.basis == "likeliest" for one in (self.cutoff, self.against_cutoff))

    def rule_text(self, positive: Label | None) -> str:
        """Say at which cut-off the flips were counted. A stored result may not know."""
        if not (self.cutoff and self.against_cutoff):
            return ""
        what = "prediction" if positive is None else f"probability of {positive!r}"
        if self.cutoff.basis == "threshold":
            return f"This is counted at a {what} of {self.cutoff.threshold:g}."
        ours, theirs = (_own_rule(one, what) for one in (self.cutoff, self.against_cutoff))
        rules = ours if ours == theirs else f"{ours} for the model, and {theirs} for 'against'"
        text = f"This is counted with each model's own labels: on these rows, {rules}."
        if self.is_at_likeliest:
            text += " Set 'threshold' if you decide at another cut-off."
        return text


def _own_rule(cutoff: Cutoff, what: str) -> str:
    if cutoff.threshold is None:
        return "the likeliest class" if cutoff.basis == "likeliest" else "no cut-off that is known"
    if cutoff.basis == "likeliest":
        return f"a cut-off of 0.5 in the {what}"
    return f"a cut-off of about {number(cutoff.threshold)} in the {what}"
