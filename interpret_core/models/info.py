"""The facts about a model that are enough to judge a request without loading it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from interpret_core.types import Label, Task

RUNTIME_NAME = r"^[A-Za-z0-9_.-]{1,64}$"


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    estimator: str
    """The class name of the model, or of its pipeline's last step."""
    task: Task
    """Whether the model is a regressor, or a classifier of two classes or of more."""
    features: list[str] | None
    """The columns that the model takes, or null if it was fitted without names."""
    n_features: int
    """The number of columns that the model takes."""
    classes: list[Label] | None
    """A classifier's labels, in the order of its probabilities. It is null for a regressor."""
    n_outputs: int
    """How many numbers a regressor predicts for each row. It is 1 for a classifier."""
    abilities: list[str]
    """What the model supports: it gives a `probability`, has a `raw` scale, takes an `offset`,
    allows a `refit` or a `weighted_refit`, or is made of `trees`."""
    default_metrics: list[str]
    """The metrics that are used when a request names none. If no metric suits the model's loss,
    the list is empty and a request must name one."""
    statistic: str = "mean"
    """What the model predicts about the target: `mean`, `quantile`, `expectile`, `rank` or
    `survival`. For a detector of outliers, which has no target, it is `anomaly`."""
    quantiles: list[float] | None = None
    """The quantile or expectile that each output predicts, or null for any other model."""
    tweedie_power: float | None = None
    """The power of the Tweedie deviance that the model was trained on, or null."""
    dropped_steps: list[str] = []
    """Steps that acted only in training, such as a sampler, and that the converted copy of a
    pickle lacks. Such a model cannot be fitted again."""

    @property
    def n_targets(self) -> int:
        """The number of target columns. Outputs for several quantiles share one target."""
        return 1 if len(set(self.quantiles or ())) > 1 else self.n_outputs

    @property
    def names(self) -> list[str]:
        return self.features or [f"x{position}" for position in range(self.n_features)]


class ModelOptions(BaseModel):
    """Facts that a model's file does not record, which its owner can give with the upload."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    features: list[str] | None = Field(default=None, min_length=1)
    """The names of the model's columns, in its order, if it was fitted without names."""
    classes: list[Label] | None = Field(default=None, min_length=2)
    """The classes, in the order of the probabilities or of the codes 0, 1 and so on."""
    missing_value: float | None = None
    """The number that stood for a gap in training, such as XGBoost's `missing`."""
    runtime: Annotated[str, Field(pattern=RUNTIME_NAME)] | None = None
    """The Python in which a sandbox opens the model, among those that the operator has named."""
