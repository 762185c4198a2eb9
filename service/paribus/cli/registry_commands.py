"""What the actions of `subscriptions` do. Each gives its exit code."""

import re
from argparse import Namespace
from typing import Any

from interpret_core import InputError
from paribus.cli import terminal
from paribus.client import Client
from paribus.schemas.subscriptions import Subscription


def add(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_subscriptions(client.subscribe(**_rule(options)), options.json)
    return 0


def list_all(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_subscriptions(list(client.subscriptions()), options.json)
    return 0


def change(options: Namespace) -> int:
    with Client(options.url) as client:
        changed = client.update_subscription(options.id, **_rule(options))
    terminal.show_subscriptions(changed, options.json)
    return 0


def delete(options: Namespace) -> int:
    with Client(options.url) as client:
        client.unsubscribe(options.id)
    return 0


def trigger(options: Namespace) -> int:
    if not (found := re.fullmatch(r"models:/([^/]+)/([0-9]{1,9})", options.uri)):
        raise InputError("invalid_params", "Write the version as models:/NAME/VERSION.")
    with Client(options.url) as client:
        terminal.show_triggers(client.trigger(options.id, int(found[2]), found[1]), options.json)
    return 0


def triggers(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_triggers(list(client.triggers(options.id)), options.json)
    return 0


def _rule(options: Namespace) -> dict[str, Any]:
    """Collect the given fields. A single column needs no list, and '' resets a field."""
    given = {k: v for k, v in vars(options).items() if k in Subscription.model_fields and k != "id"}
    for role in {"target", "predictions"} & given.keys():
        given[role] = given[role][0] if len(given[role]) == 1 else given[role]
    return {name: None if value in ("", [""]) else value for name, value in given.items()}
