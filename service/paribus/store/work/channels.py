"""What gateways and explainers say to each other, through Redis's publish and subscribe.

Redis writes no such message to its disk, so the rows of an explanation are stored nowhere.
"""

from typing import Any

from pydantic import BaseModel

from paribus.schemas.explanations import ExplanationRequest
from paribus.schemas.problems import Unavailable
from paribus.store.scripts import key

ANNOUNCE_SECONDS = 0.5
# A subscription that has been silent for this long may have lost its server.
SILENT_SECONDS = 5.0
# How long a question may wait for an explainer to start on it.
BUSY_SECONDS = 10.0
WITHDRAWN = "withdrawn "


class Announcement(BaseModel):
    """Names a worker's explainers that are listening. It replaces the worker's last one."""

    worker: str
    explainers: list[str]
    serves: frozenset[str]


class Question(BaseModel):
    """A request for an explanation, which names the model and the reference by id."""

    id: str
    gateway: str
    tenant: str
    request: ExplanationRequest


def withdrawal(question: Question) -> str:
    """Spell the message that a question's client has gone. The question still gets an answer."""
    return f"{WITHDRAWN}{question.id}"


def all_busy() -> Unavailable:
    return Unavailable(
        f"Every explainer that you may use was busy for {BUSY_SECONDS:g} seconds. Try again "
        "shortly, or ask the operator to raise PARIBUS_EXPLAINERS."
    )


def answer_message(question: Question, is_problem: bool, body: str) -> str:
    """Spell an answer. It is not JSON, so that the gateway can pass the body on unread."""
    return f"{question.id} {int(is_problem)} {body}"


def read_answer(message: str) -> tuple[str, bool, str]:
    question_id, is_problem, body = message.split(" ", 2)
    return question_id, is_problem == "1", body


def channel(redis: Any, listener: str = "announcements") -> str:
    """Name a channel. It includes the database, since all databases share Redis's channels."""
    return key("explain", str(redis.get_connection_kwargs().get("db") or 0), listener)
