"""The Python client."""

from paribus.client.api import Client
from paribus.client.connection import ServiceError

__all__ = ["Client", "ServiceError"]
