"""Stores that earlier releases wrote; see tools/write_store_in_flight.py."""

import json

from support.stack import ROOT

RELEASED_FORMATS = (1, 2)


def saved_store(version):
    return ROOT / f"tests/released/format_{version}"


def restore(store, folder, **places):
    """Replace all of Redis in one step. `places` fill in the placeholders of the saved text."""
    text, steps = (folder / "redis.jsonl").read_text(), store.pipeline().flushall()
    for placeholder, value in places.items():
        text = text.replace(placeholder, value)
    for line in text.splitlines():
        steps.execute_command(*json.loads(line, object_hook=lambda one: bytes.fromhex(one["hex"])))
    # The saved text has no times of expiry, and this claim on polling would last for ever.
    steps.delete("paribus:poll").execute()
