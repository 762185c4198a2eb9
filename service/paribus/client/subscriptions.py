"""The routes of subscriptions, as methods of `Client`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from interpret_core.planning.functions import parse_params
from interpret_core.planning.rule import DecisionRule
from paribus.client.connection import Connection
from paribus.schemas.records import Page
from paribus.schemas.subscriptions import Subscription, Trigger

M = TypeVar("M", bound=BaseModel)


class SubscriptionMethods(ABC):
    _connection: Connection

    @abstractmethod
    def _dataset_reference(self, dataset: Any) -> str | None: ...

    def subscribe(self, registered_model: str, dataset: Any = None, **rule: Any) -> Subscription:
        """Explain versions as MLflow gets them. `rule` holds the route's other fields.

        `registered_model` may be a pattern with `*`. Without a `dataset`, each version's tags
        name one.
        """
        rule |= {"registered_model": registered_model, "dataset": dataset}
        return self._ask(Subscription, "POST", "/v1/subscriptions", json=self._uploaded(rule))

    def subscriptions(self) -> Iterator[Subscription]:
        """Newest first."""
        return self._all(Page[Subscription], "/v1/subscriptions", {})

    def update_subscription(self, subscription: Subscription | str, **changes: Any) -> Subscription:
        """Fields that are not named stay as they are, and None gives one its default."""
        return self._ask(Subscription, "PATCH", _path(subscription), json=self._uploaded(changes))

    def unsubscribe(self, subscription: Subscription | str) -> None:
        self._connection.request("DELETE", _path(subscription))

    def trigger(
        self, subscription: Subscription | str, version: int, registered_model: str | None = None
    ) -> Trigger:
        """Explain one version now. A subscription to a pattern needs `registered_model`."""
        body = {"version": version, "registered_model": registered_model}
        return self._ask(Trigger, "POST", f"{_path(subscription)}/triggers", json=body)

    def triggers(self, subscription: Subscription | str) -> Iterator[Trigger]:
        """Newest first."""
        return self._all(Page[Trigger], f"{_path(subscription)}/triggers", {})

    def _uploaded(self, rule: dict[str, Any]) -> dict[str, Any]:
        if rule.get("decision") is not None:
            rule = rule | {"decision": parse_params(DecisionRule, rule["decision"]).as_json()}
        tables = {"dataset", "reference"} & rule.keys()
        return rule | {role: self._dataset_reference(rule[role]) for role in tables}

    def _ask(self, kind: type[M], method: str, path: str, **options: Any) -> M:
        return self._connection.read(kind, self._connection.request(method, path, **options))

    def _all(self, kind: type[Page[M]], path: str, query: dict[str, Any]) -> Iterator[M]:
        while True:
            page = self._ask(kind, "GET", path, params=query)
            yield from page.items
            if page.next_cursor is None:
                return
            query = query | {"cursor": page.next_cursor}


def _path(subscription: Subscription | str) -> str:
    found = subscription if isinstance(subscription, str) else subscription.id
    return f"/v1/subscriptions/{quote(found, safe='')}"
