"""Which protected entries a result has compared, for the gate."""

from typing import Any

from pydantic import BaseModel

from interpret_core.planning.results import Result


class _Rates(BaseModel):
    column: str
    groups: dict[str, Any]


class _Measured(BaseModel):
    fairness: list[_Rates] = []
    performance: "_Measured | None" = None


def fairness_json(result: Result) -> str:
    """Return the only part of a result that `compared_entries` reads."""
    return result.model_dump_json(include={"fairness": True, "performance": {"fairness"}})


def compared_entries(result_json: str | bytes) -> list[str]:
    """List those with two rates or more. A group that has no row, or no weight, has no rate."""
    measured = _Measured.model_validate_json(result_json)
    return [
        one.column
        for one in (measured.performance or measured).fairness
        if sum(rate is not None for rate in one.groups.values()) > 1
    ]
