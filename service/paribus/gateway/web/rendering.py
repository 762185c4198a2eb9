"""Drawing in another process, since it holds the interpreter's lock for seconds."""

import logging
from collections.abc import Mapping
from typing import Literal, TypeAlias

from anyio import BrokenWorkerProcess, Lock

from interpret_core import Result
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.gateway.processes import call_in_process
from paribus.schemas.records import Job

log = logging.getLogger(__name__)

Format: TypeAlias = Literal["html", "svg", "png"]

_MOST_SECONDS = 120


class Renderer:
    def __init__(self) -> None:
        self._turn = Lock()

    async def render(self, format: Format, job: Job, result: str) -> bytes:
        request = (format, job.method, result, _origin(job))
        try:
            async with self._turn:
                return bytes(await call_in_process(_MOST_SECONDS, f"{__name__}:_draw", *request))
        except (BrokenWorkerProcess, OSError) as error:  # a timeout too
            log.error("The process that draws has failed: %r", error)
            raise InputError(
                "internal_error",
                "The result could not be drawn; the gateway's log has the cause. Its numbers are "
                "at /result.",
            ) from error


def _origin(job: Job) -> dict[str, str]:
    facts = {
        "Job": job.id,
        "Finished": job.finished_at and f"{job.finished_at:%Y-%m-%d %H:%M} UTC",
        "Model": job.model,
        "Against": job.against,
        "Dataset": job.dataset,
        "Target": ", ".join(job.target) if isinstance(job.target, list) else job.target,
        "Weight": job.weight,
    }
    return {name: value for name, value in facts.items() if value}


def _draw(format: Format, method: str, result: str, origin: Mapping[str, str]) -> bytes:
    parsed: Result = METHODS[method].result_type.model_validate_json(result)
    if format == "html":
        return parsed.to_html(origin).encode()
    return parsed.plot().to_png() if format == "png" else parsed.plot().to_svg().encode()
