"""The Paribus service. Its public surface is its HTTP routes, the `paribus` command and these."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paribus.client import Client, ServiceError

__all__ = ["Client", "ServiceError"]


def __getattr__(name: str) -> Any:
    # The client loads the library, which `paribus --help` should not wait for.
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("paribus.client"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
