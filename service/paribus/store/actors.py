"""Who is acting. Every change passes the actor to its script, so that none can leave it out."""

from contextvars import ContextVar

from paribus.schemas.audit import Actor


def service_actor(name: str) -> Actor:
    """The service acts for a subscription, for MLflow, or by itself."""
    return Actor(name, "service", "writer")


_PARIBUS = service_actor("paribus")
# Each request and each delivery has a task of its own, and so a value of its own.
acting: ContextVar[Actor] = ContextVar("acting", default=_PARIBUS)
