"""Which of a job's named columns count in its `reference` too."""

from collections.abc import Sequence
from typing import TypeAlias

from interpret_core.data.names import Names

Columns: TypeAlias = str | Sequence[str] | None
# The target, the weight, the offset and the predictions.
Roles: TypeAlias = tuple[Columns, str | None, str | None, Columns]


def reference_roles(columns: Sequence[str], roles: Roles) -> Roles:
    """Those that it has. Scores need the offset, so with a target it cannot do without that."""
    known = Names(columns)

    def has(names: Columns) -> bool:
        listed = [names] if isinstance(names, str) else names or []
        return any(known.find(name) is not None for name in listed)

    target, weight, offset, predictions = roles
    return (
        target if has(target) else None,
        weight if has(weight) else None,
        offset if has(offset) or has(target) else None,
        predictions if has(predictions) else None,
    )
