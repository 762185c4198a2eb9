"""A method at work: it splits into units, computes each, and combines them.

A unit's outcome is JSON and depends on the request alone, so units may be computed in any order,
in any process, and kept across a crash.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

from interpret_core.data.names import Header
from interpret_core.data.source import Source
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError
from interpret_core.models.info import ModelInfo
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.params import Params
from interpret_core.planning.results import Result
from interpret_core.planning.scope import Scope, WorkLimits
from interpret_core.planning.study import Study

P = TypeVar("P", bound=Params)
R = TypeVar("R", bound=Result)

Outcome: TypeAlias = Any
Done: TypeAlias = Mapping[str, Outcome]


class Plan(ABC, Generic[P, R]):
    method: ClassVar[str]
    params_type: type[P]
    result_type: type[R]
    needs_target: ClassVar[bool] = False
    # A fit cannot be interrupted, which matters to whoever schedules the units.
    refits: ClassVar[bool] = False

    def __init__(self, study: Study, params: P) -> None:
        self.study = study
        self.scope = study.scope
        self.params = params

    @classmethod
    def check(
        cls, params: P, info: ModelInfo, header: Header | None, limits: WorkLimits
    ) -> tuple[P, Scope]:
        """Refuse what the recorded facts rule out, and fill in the defaults."""
        scope = Scope(info, header, limits, getattr(params, "cv_group", None))
        if cls.needs_target:
            scope.require_target(cls.method)
        if header and header.n_targets not in (0, info.n_targets, info.n_outputs):
            raise InputError(
                "invalid_target",
                f"The model predicts {info.n_targets} target(s), not {header.n_targets}. "
                "Give one column for each, in the model's order.",
            )
        if header:
            scope.check_offset(header)
            scope.check_predictions(header)
        positive = scope.positive(params.positive_class)
        resolved = {
            "categorical": scope.named(params.categorical),
            "positive_class": None if positive is None else (info.classes or [])[positive],
        }
        return params.model_copy(update=resolved | cls.resolve(params, scope)), scope

    @classmethod
    def start(
        cls,
        model: Model,
        source: Source | None,
        params: P,
        limits: WorkLimits,
        checkpoint: Checkpoint = lambda: None,
    ) -> Self:
        params, scope = cls.check(params, model.info, source.header if source else None, limits)
        return cls(Study(model, source, scope, params, cls.needs_target, checkpoint), params)

    @classmethod
    @abstractmethod
    def resolve(cls, params: P, scope: Scope) -> dict[str, Any]:
        """The method's own part of `check`: the parameters to replace."""

    @abstractmethod
    def units(self, done: Done) -> list[str]:
        """The units that are known to be needed, given those done. They may include those."""

    @abstractmethod
    def compute(self, unit: str) -> Outcome: ...

    @abstractmethod
    def combine(self, done: Done) -> R: ...

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        """A method overrides this where units share work. The outcomes must not depend on it."""
        return {unit: self.compute(unit) for unit in units}

    def pending(self, done: Done) -> list[str]:
        return [unit for unit in self.units(done) if unit not in done]

    def total(self, done: Done) -> int:
        """How many units there will be in all; an estimate where later ones depend on earlier."""
        return len(done) + len(self.pending(done))

    def run(self) -> R:
        done: dict[str, Outcome] = {}
        while pending := self.pending(done):
            done |= self.compute_all(pending)
        return self.combine(done)

    def result(self, engine: str, notices: Iterable[Notice], **fields: Any) -> R:
        study = self.study
        common = {
            "params": self.params,
            "engine": engine,
            "engine_fallback": study.engine_fallback,
            "n_rows": len(study.data) if study.has_data else None,
            "versions": _versions() | study.model.versions,
            "warnings": [*study.notices, *notices],
        }
        return self.result_type.model_validate(common | fields)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("paribus", "scikit-learn", "numpy", "pandas")}
