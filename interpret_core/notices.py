"""Warnings that travel with a result."""

from pydantic import BaseModel, ConfigDict


class Notice(BaseModel):
    """A reason to read a result with care."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    code: str
    """Names the kind of warning. Codes are stable, and later releases may add more."""
    message: str
    features: list[str]
    """The columns that it is about."""
    count: int | None = None
    """The number of rows that it is about, if it counts any."""
    option: str | None = None
    """The upload option, request field or parameter that settles it, if there is one."""

    def under(self, role: str, opening: str) -> "Notice":
        """Return this warning as one about a further model or table, such as the reference."""
        changes = {"code": f"{role}_{self.code}", "message": opening + self.message}
        return self.model_copy(update=changes)
