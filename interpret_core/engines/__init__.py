"""Ways to get a model's predictions for changed rows. All give the same numbers."""

from collections.abc import Collection

from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.batched import BatchedEngine
from interpret_core.estimators.model import Model
from interpret_core.inputs.data import Data
from interpret_core.types import Response


def choose_engine(
    wanted: str, model: Model, data: Data, checkpoint: Checkpoint
) -> tuple[Engine, str | None]:
    """The engine, and the reason if it is not a fast one."""
    return BatchedEngine(model, data, checkpoint), None
