"""Reading an audit log, and checking its chain by the definition in the docs."""

import hashlib
import json


def entries_of(api, **query):
    reply = api.get("/v1/audit/export", params=query)
    assert reply.status_code == 200, reply.text
    return [json.loads(line) for line in reply.text.splitlines()]


def breaks_in(entries):
    """Count the entries of a whole log that have the wrong number, link or hash."""
    breaks, previous = 0, "0" * 64
    for number, entry in enumerate(entries, 1):
        hashed = {name: value for name, value in entry.items() if name != "hash"}
        text = json.dumps(hashed, sort_keys=True, separators=(",", ":"))
        expected = number, previous, hashlib.sha256(text.encode()).hexdigest()
        breaks += (entry["id"], entry["previous_hash"], entry["hash"]) != expected
        previous = entry["hash"]
    return breaks


def unsealed(at, actor, action, subject, /, **details):
    """Spell an entry as a script adds it, so that a log can be filled quickly."""
    entry = {"at": str(at), "actor": [actor, "key"], "action": action, "subject": subject}
    return json.dumps(entry | {"details": json.dumps(details)})
