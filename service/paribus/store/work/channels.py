"""What gateways and explainers say to each other, through Redis's publish and subscribe.

Redis writes no such message to its disk, so the rows of an explanation are stored nowhere.
"""

from typing import Any

from pydantic import BaseModel

from paribus.schemas.explanations import ExplanationRequest
from paribus.store.scripts import key

ANNOUNCE_SECONDS = 0.5
# A subscription that has been silent for this long may have lost its server.
SILENT_SECONDS = 5.0


class Announcement(BaseModel):
    """Names a worker's explainers that are listening. It replaces the worker's last one."""

    worker: str
    explainers: list[str]
    serves: frozenset[str]


class Question(BaseModel):
    """A request for an explanation, which names the model and the reference by id."""

    id: str
    gateway: str
    request: ExplanationRequest


def answer_message(question: Question, is_problem: bool, body: str) -> str:
    """Spell an answer. It is not JSON, so that the gateway can pass the body on unread."""
    return f"{question.id} {int(is_problem)} {body}"


def read_answer(message: str) -> tuple[str, bool, str]:
    question_id, is_problem, body = message.split(" ", 2)
    return question_id, is_problem == "1", body


def channel(redis: Any, listener: str = "announcements") -> str:
    """Name a channel. It includes the database, since all databases share Redis's channels."""
    return key("explain", str(redis.get_connection_kwargs().get("db") or 0), listener)
