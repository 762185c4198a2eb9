"""The facts about a model that are enough to judge a request without loading it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from interpret_core.types import Label, Task

RUNTIME_NAME = r"^[A-Za-z0-9_.-]{1,64}$"


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    estimator: str
    """The class of the step that predicts."""
    task: Task
    features: list[str] | None
    """The columns that the model takes, or null if it was fitted without names."""
    n_features: int
    classes: list[Label] | None
    n_outputs: int
    """The number of targets."""
    abilities: list[str]
    """Such as `probability`, `raw`, `offset`, `refit`, `weighted_refit` and `trees`."""
    default_metrics: list[str]
    """Empty if no metric suits the model's own loss; a request must then name one."""
    statistic: str = "mean"
    """What it predicts of the target: `mean`, `quantile`, `expectile`, `rank` or `survival`.
    A detector of outliers has no target, and says `anomaly`."""
    quantiles: list[float] | None = None
    """For each output, the quantile or expectile that it predicts."""
    tweedie_power: float | None = None
    """The power of the Tweedie deviance that it was trained on."""

    @property
    def n_targets(self) -> int:
        """Several quantiles are all of one target."""
        return 1 if len(set(self.quantiles or ())) > 1 else self.n_outputs

    @property
    def names(self) -> list[str]:
        return self.features or [f"x{position}" for position in range(self.n_features)]


class ModelOptions(BaseModel):
    """What a model's owner can say that its file cannot."""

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
