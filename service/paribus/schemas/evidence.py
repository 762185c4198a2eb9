"""The layout of a decision's evidence as a zip. Later releases must still verify it."""

from pydantic import BaseModel

FORMAT = 1
MANIFEST, DECISION, CARD = "manifest.json", "decision.json", "model-card.html"


class Manifest(BaseModel):
    format: int
    decision: str
    # The SHA-256 hash of every other file, by its path.
    files: dict[str, str]
    # The jobs whose results had been deleted when the zip was made.
    deleted: list[str]


def report_path(method: str, job_id: str, suffix: str) -> str:
    return f"reports/{method}-{job_id}.{suffix}"
