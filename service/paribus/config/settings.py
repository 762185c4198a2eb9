"""The service's settings, each from a `PARIBUS_*` variable."""

from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import NoDecode

from interpret_core.limits import Limits
from interpret_core.planning.scope import WorkLimits
from paribus.config.launch_settings import LaunchSettings

L = TypeVar("L", Limits, WorkLimits)


class Settings(LaunchSettings):
    result_ttl_seconds: PositiveFloat = 30 * 24 * 3600
    max_wait_seconds: PositiveFloat = 60
    lease_seconds: float = Field(default=10, ge=3)
    mlflow_timeout_seconds: PositiveFloat = 60
    mlflow_poll_seconds: PositiveFloat = 30
    endpoint_concurrency: PositiveInt = 4
    endpoint_timeout_seconds: PositiveFloat = 60
    max_attempts: PositiveInt = 3
    explainers: NonNegativeInt = 1
    cache_bytes: PositiveInt = 1024**3
    trusted_types: Annotated[tuple[str, ...], NoDecode] = ()

    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    sandbox_memory_bytes: PositiveInt | None = None
    sandbox_timeout_seconds: PositiveFloat = 300
    build_runtimes: bool = False
    runtime_dir: Path | None = None
    runtime_cache_bytes: PositiveInt = 20 * 1024**3

    max_job_seconds: PositiveFloat = 6 * 3600
    max_job_memory_bytes: PositiveInt | None = None
    max_explanation_rows: PositiveInt = 100
    max_explanation_seconds: PositiveFloat = 30
    max_tenant_jobs: PositiveInt = 10_000
    max_tenant_bytes: PositiveInt = 100 * 1024**3
    max_tenant_redis_bytes: PositiveInt = 256 * 1024**2
    max_tenant_uploads: PositiveInt = 32
    max_idle_seconds: PositiveFloat = 30
    max_upload_bytes: PositiveInt = 2 * 1024**3
    max_request_bytes: PositiveInt = 4 * 1024**2
    max_unpacked_bytes: PositiveInt = Limits.max_unpacked_bytes
    max_rows: PositiveInt = Limits.max_rows
    max_columns: PositiveInt = Limits.max_columns
    max_json_depth: PositiveInt = Limits.max_json_depth
    max_levels: PositiveInt = WorkLimits.max_levels
    max_grid_cells: PositiveInt = WorkLimits.max_grid_cells
    max_repeats: PositiveInt = WorkLimits.max_repeats
    max_result_values: PositiveInt = WorkLimits.max_result_values
    result_rows: ClassVar[int] = 1000

    @field_validator("trusted_types", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @property
    def sandbox_memory(self) -> int:
        return self.sandbox_memory_bytes or self.max_job_memory_bytes or 4 * 1024**3

    @property
    def runtime_folder(self) -> Path:
        return self.runtime_dir or self.data_dir / "runtimes"

    @cached_property
    def file_limits(self) -> Limits:
        return self._limits(Limits)

    @cached_property
    def work_limits(self) -> WorkLimits:
        return self._limits(WorkLimits)

    def _limits(self, kind: type[L]) -> L:
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})
