"""The signature of Standard Webhooks, which MLflow's webhooks use too."""

import base64
import hmac


def signature(key: bytes, message_id: bytes, timestamp: bytes, body: bytes) -> bytes:
    digest = hmac.digest(key, b".".join((message_id, timestamp, body)), "sha256")
    return b"v1," + base64.b64encode(digest)
