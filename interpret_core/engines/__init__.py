"""Ways to get a model's predictions for changed rows. All give the same numbers."""

from collections.abc import Callable, Collection
from typing import TypeVar

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.batched import BatchedEngine
from interpret_core.engines.gram import GramRefitter
from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.network import NetworkEngine
from interpret_core.engines.pipeline import PipelineEngine
from interpret_core.engines.refits import Refitter, Split
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.engines.verify import verify
from interpret_core.errors import Unsupported
from interpret_core.models.model import Model
from interpret_core.types import Response

E = TypeVar("E", Engine, Refitter)


def choose_engine(
    wanted: str, model: Model, data: Data, checkpoint: Checkpoint
) -> tuple[Engine, str | None]:
    """The fastest engine that reproduces the model, and why a faster one was passed over."""

    def start(kind: type[Engine]) -> Engine:
        engine = kind(model, data, checkpoint)
        if kind is not BatchedEngine:
            verify(engine)
        return engine

    candidates: dict[type[Engine], bool] = {
        TreeEngine: model.final.has_trees,
        LinearEngine: model.final.is_linear,
        NetworkEngine: model.final.is_network,
        PipelineEngine: bool(model.steps),
    }
    return _first_that_works(
        wanted, candidates, BatchedEngine, start, f"reads this {model.info.estimator}"
    )


def choose_refitter(
    wanted: str,
    model: Model,
    data: Data,
    splits: list[Split],
    responses: Collection[Response],
    checkpoint: Checkpoint,
) -> tuple[Refitter, str | None]:
    def start(kind: type[Refitter]) -> Refitter:
        return kind(model, data, splits, responses, checkpoint)

    candidates: dict[type[Refitter], bool] = {
        GramRefitter: model.final.is_least_squares and data.offset is None
    }
    return _first_that_works(
        wanted, candidates, Refitter, start, f"refits this {model.info.estimator}"
    )


def _first_that_works(
    wanted: str,
    candidates: dict[type[E], bool],
    general: type[E],
    start: Callable[[type[E]], E],
    task: str,
) -> tuple[E, str | None]:
    if wanted == "batched":
        return start(general), None
    reason = None
    for kind in (kind for kind, applies in candidates.items() if applies):
        try:
            return start(kind), reason
        except Unsupported as cause:
            reason = reason or str(cause)
        except MemoryError:
            raise
        except Exception as error:  # the general engine then says what is wrong, if anything is
            reason = reason or f"the {kind.name} engine met a {type(error).__name__}"
    return start(general), reason or f"no fast engine {task}"
