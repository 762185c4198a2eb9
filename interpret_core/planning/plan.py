"""A method at work: it splits into units, computes each, and combines them.

A unit's outcome is JSON and depends on the request alone, so units may be computed in any order,
in any process, and kept across a crash.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from importlib.metadata import version
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar, get_args

import pandas as pd

from interpret_core.data.names import Header
from interpret_core.data.second_table import held_together
from interpret_core.data.source import Source
from interpret_core.engines.base import Checkpoint
from interpret_core.models.info import ModelInfo
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.planning.mending import mending_notices
from interpret_core.planning.params import ColumnParams, Params
from interpret_core.planning.results import Result, Role
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.rule_checks import resolve_rule
from interpret_core.planning.scope import DatasetRole, Scope, WorkLimits, about
from interpret_core.planning.study import Study

P = TypeVar("P", bound=Params)
R = TypeVar("R", bound=Result)
M = TypeVar("M")
D = TypeVar("D")

Outcome: TypeAlias = Any
Done: TypeAlias = Mapping[str, Outcome]


class Plan(ABC, Generic[P, R]):
    # These three follow from `P` and `R`.
    method: ClassVar[str]
    params_type: type[P]
    result_type: type[R]
    # What a request names. Each of `models` is required, and every further dataset optional.
    models: ClassVar[tuple[Role, ...]] = ("model",)
    optional_models: ClassVar[tuple[Role, ...]] = ()
    datasets: ClassVar[tuple[DatasetRole, ...]] = ("dataset",)
    needs_dataset: ClassVar[bool] = True
    needs_target: ClassVar[bool] = False
    # Whether it scores predictions if there is a target, and does without otherwise.
    takes_target: ClassVar[bool] = False
    fewest_rows: ClassVar[int] = 2
    # Whether it has `row_batches`.
    has_row_values: ClassVar[bool] = False
    # Whether its result holds whole rows of the dataset, so that a reading of it is audited.
    quotes_rows: ClassVar[bool] = False
    # A fit cannot be interrupted, which matters to whoever schedules the units.
    refits: ClassVar[bool] = False
    # The codes that its findings may have.
    finding_codes: ClassVar[tuple[str, ...]] = ()
    # Parameters for the API's documentation, on scikit-learn's diabetes table.
    example: ClassVar[Mapping[str, Any]] = {}
    # The method's own fields of a result, if the API's documentation shows one.
    example_result: ClassVar[Mapping[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in vars(cls).get("__orig_bases__", ()):
            match get_args(base):
                case (type(), type()) as types:
                    cls.params_type, cls.result_type = types
                    cls.method = cls.result_type.model_fields["method"].default

    def __init__(self, study: Study, params: P) -> None:
        self.study = study
        self.scope = study.scope
        self.params = params
        # If it is set, `compute` hands it each unit's name and batch; see `row_batches`.
        self.keep_rows: Callable[[str, pd.DataFrame], None] | None = None

    @classmethod
    def check(
        cls,
        params: P,
        infos: Mapping[Role, ModelInfo],
        headers: Mapping[DatasetRole, Header],
        limits: WorkLimits,
    ) -> tuple[P, Scope]:
        """Refuse what the recorded facts rule out, and fill in the defaults."""
        cls.check_models(infos)
        scope = Scope(infos["model"], headers.get("dataset"), limits, params)
        if cls.needs_dataset:
            scope.require_dataset(cls.method)
        if cls.needs_target:
            scope.require_target(cls.method)
        scope.check_columns()
        for role, (info, header) in cls._others(infos, headers).items():
            with about(role):
                scope.others[role] = Scope(info, header, limits, params)
                scope.others[role].check_columns()
        scope.check_reference()
        params = params.model_copy(update=resolve_rule(DecisionRule.of(params), scope))
        positive = scope.positive(params.positive_class)
        resolved = {
            "categorical": scope.named(cls.study_params(params, "model").categorical),
            "positive_class": None if positive is None else (scope.info.classes or [])[positive],
        }
        return params.model_copy(update=resolved | cls.resolve(params, scope)), scope

    @classmethod
    def start(
        cls,
        models: Mapping[Role, Model],
        sources: Mapping[DatasetRole, Source],
        params: P,
        limits: WorkLimits,
        checkpoint: Checkpoint = lambda: None,
    ) -> Self:
        infos = {role: model.info for role, model in models.items()}
        headers = {role: source.header for role, source in sources.items()}
        params, scope = cls.check(params, infos, headers, limits)
        sources = held_together(sources)

        if len(sources) > 1 and models["model"].columns.place_levels:
            # The longer table says where the model's levels go, which one row may not tell.
            longer = max(sources, key=lambda role: headers[role].n_rows)
            table, columns = sources[longer], scope.others.get(longer, scope).columns
            placed = models["model"].for_table(
                table.frame[columns].set_axis(scope.names, axis=1),
                spelling=lambda position: table.written_text(columns[position]),
            )
            models = {**models, "model": placed}

        def study_of(role: str, model: Model, source: Source | None, scope: Scope) -> Study:
            # A further dataset may come without a target.
            has_target = source is not None and source.targets is not None
            scores = has_target and (cls.needs_target or cls.takes_target)
            own = cls.study_params(params, role)
            start = partial(
                Study,
                model,
                scope=scope,
                params=own,
                needs_target=scores,
                checkpoint=checkpoint,
                fewest_rows=cls.fewest_rows,
            )
            study = start(source)
            study.notices += mending_notices(study, start, getattr(params, "metrics", None))
            return study

        study = study_of("model", models["model"], sources.get("dataset"), scope)
        # A further dataset meets the model as the first has left it: at the same offset of 0.
        for role, (model, source) in cls._others({**models, "model": study.model}, sources).items():
            with about(role):
                study.others[role] = study_of(role, model, source, scope.others[role])
        return cls(study, params)

    @classmethod
    def _others(
        cls, models: Mapping[Role, M], datasets: Mapping[DatasetRole, D]
    ) -> dict[str, tuple[M, D | None]]:
        """A further model meets the first dataset, and a further dataset the first model."""
        pairs: dict[str, tuple[M, D | None]]
        further = cls.given_models(models.get)[1:]
        pairs = {role: (models[role], datasets.get("dataset")) for role in further}
        given = [role for role in cls.datasets[1:] if role in datasets]
        return pairs | {role: (models["model"], datasets[role]) for role in given}

    @classmethod
    def given_models(cls, look_up: Callable[[Role], object]) -> list[Role]:
        """The required roles, and the optional ones for which `look_up` does not give None."""
        return [*cls.models, *(role for role in cls.optional_models if look_up(role) is not None)]

    @classmethod
    def check_models(cls, infos: Mapping[Role, ModelInfo]) -> None:
        """Refuse models that do not go together, before any is held against a dataset."""

    @classmethod
    def unusable_rule_parts(cls, header: Header | None) -> tuple[str, ...]:
        """The parts of a stated decision rule that it takes, but not for a table with no target."""
        return ()

    @classmethod
    def study_params(cls, params: P, role: str) -> Params:
        """The parameters by which a role's rows are sampled and matched to its model."""
        return params

    @classmethod
    def resolve(cls, params: P, scope: Scope) -> dict[str, Any]:
        """The method's own checks. Gives the parameters to replace."""
        return (
            {"features": scope.named(params.features)} if isinstance(params, ColumnParams) else {}
        )

    def units(self, done: Done) -> list[str]:
        """The units that are known to be needed, given those done. They may include those."""
        return ["all"]

    @abstractmethod
    def compute(self, unit: str) -> Outcome: ...

    @abstractmethod
    def combine(self, done: Done) -> R: ...

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        """A method overrides this where units share work. The outcomes must not depend on it."""
        return {unit: self.compute(unit) for unit in units}

    def row_batches(
        self, kept: Callable[[str], pd.DataFrame | None] = lambda unit: None
    ) -> Iterator[pd.DataFrame]:
        """Values for all the dataset's rows, which are too many for a result or an outcome.

        There is one batch of bounded size for each unit, in the rows' order, all with the same
        columns and types. So that none is computed twice, store what `keep_rows` is handed, in
        whichever process computes the unit, and give it back through `kept`. A batch that `kept`
        lacks is computed again, and comes out the same.
        """
        raise NotImplementedError(f"{self.method} has no values for each row")

    def pending(self, done: Done) -> list[str]:
        return [unit for unit in self.units(done) if unit not in done]

    def total(self, done: Done) -> int:
        """How many units there will be in all; an estimate where later ones depend on earlier."""
        return len(done) + len(self.pending(done))

    def alike(self, unit: str, done: Done) -> tuple[str, int]:
        """A name for the units that take about as long as this one, and how many of them remain."""
        return "", self.total(done) - len(done)

    def run(self) -> R:
        done: dict[str, Outcome] = {}
        while pending := self.pending(done):
            done |= self.compute_all(pending)
        return self.combine(done)

    def result(self, engine: str, notices: Iterable[Notice], **fields: Any) -> R:
        study, versions = self.study, _versions()
        for one in (*study.others.values(), study):
            versions = versions | one.model.versions
        # A result must equal itself when it is read back, and JSON has no tuples.
        empty: dict[str, Any] = {name: [] for name, value in self.params if value == ()}
        common = {
            "params": self.params.model_copy(update=empty),
            "engine": engine,
            "engine_fallback": study.engine_fallback,
            "n_rows": len(study.data) if study.has_data else None,
            "versions": versions,
            "warnings": [*study.notices, *notices],
        }
        return self.result_type.model_validate(common | fields)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("paribus", "scikit-learn", "numpy", "pandas")}
