"""A model server's URL in place of a model's file."""

from argparse import Namespace
from typing import Any

from interpret_core import InputError
from paribus.client import Client
from paribus.schemas.endpoints import Protocol
from paribus.schemas.records import Dataset, Model

_PROTOCOLS: dict[str, Protocol] = {"infer": "open_inference", "invocations": "mlflow"}


def is_served(model: object) -> bool:
    return isinstance(model, str) and model.startswith(("http://", "https://"))


def check_served(options: Namespace) -> None:
    urls = list(filter(is_served, (options.model, options.against)))
    if urls and not options.url:
        fault = (
            "Only a service asks model servers. Start one with `paribus serve`, with the server's "
            "host in PARIBUS_ENDPOINT_HOSTS, and name it with --url."
        )
    elif urls and options.runtime:
        fault = "--runtime is for a model's file, and a server has its own. Leave it out."
    elif options.protocol and not urls:
        fault = "--protocol goes with a model server's URL. Leave it out."
    elif not all(_protocol(url, options) for url in urls):
        fault = "The model's URL ends in neither /infer nor /invocations. Give its --protocol."
    else:
        return
    raise InputError("invalid_params", fault)


def register(
    client: Client, url: str, table: Dataset | str | None, told: dict[str, Any], options: Namespace
) -> Model:
    """Unless `told` names its features, they are the table's columns that have no other role."""
    if "features" not in told:
        if not isinstance(table, Dataset):
            raise InputError("invalid_params", "Name the server's columns with --features.")
        roles = {options.weight, options.offset, *(options.target or ())}
        roles.update(options.predictions or ())
        told = told | {"features": [one.name for one in table.columns if one.name not in roles]}
    protocol = _protocol(url, options)
    assert protocol
    return client.register_endpoint(url, protocol=protocol, temporary=True, **told)


def _protocol(url: str, options: Namespace) -> Protocol | None:
    given: Protocol | None = options.protocol
    return given or _PROTOCOLS.get(url.partition("?")[0].rpartition("/")[2])
