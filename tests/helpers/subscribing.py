"""Subscribing, and reading what came of it."""

from support.stack import eventually
from tests.helpers.steps import listed

QUICK = [{"method": "permutation_importance", "params": {"n_repeats": 2}}]


def asked(api, name, dataset, **fields):
    rule = {"registered_model": name, "dataset": dataset, "target": "y"} | fields
    return api.post("/v1/subscriptions", json=rule)


def subscribed(*rule, **fields):
    reply = asked(*rule, **fields)
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def triggers(api, subscription):
    return listed(api, f"subscriptions/{subscription}/triggers")


def started(api, subscription, count=1):
    """Its triggers, newest first, once there are so many and none is pending."""

    def read():
        found = triggers(api, subscription)
        is_done = all(one["start"]["status"] != "pending" for one in found)
        return len(found) >= count and is_done and found

    return eventually(read)
