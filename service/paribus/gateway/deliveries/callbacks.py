"""Telling another platform that a job has ended, as a Standard Webhooks event."""

import asyncio
import base64
import json
import time

import httpx

from paribus.config import hosts
from paribus.config.settings import Settings
from paribus.gateway.deliveries.sender import PermanentFailure, send_deliveries
from paribus.gateway.http.access import signature
from paribus.schemas.problems import Unavailable
from paribus.schemas.records import Fields, Job
from paribus.store.outbox import Outbox

_AT_ONCE = 32
_TIMEOUT_SECONDS = 15


async def send_callbacks(outbox: Outbox, settings: Settings) -> None:
    async with httpx.AsyncClient(
        follow_redirects=False, timeout=None, mounts=hosts.DIRECT
    ) as client:

        async def send(fields: Fields) -> None:
            # Keeping comes and goes, and a repeated event must have the same body.
            lasting = {k: v for k, v in fields.items() if not k.startswith(("kept_", "released"))}
            await _send(client, settings, fields["tenant"], Job.from_fields(lasting))

        await send_deliveries(outbox, "callback", send, _AT_ONCE)


async def _send(client: httpx.AsyncClient, settings: Settings, tenant: str, job: Job) -> None:
    # This is checked again, as the list may have changed and a worker can write to the record.
    url = hosts.callback_url(settings, tenant, job.callback_url or "")
    body = _event(job)
    # A request that the client built would carry cookies from other tenants' receivers.
    request = httpx.Request(
        "POST", url, content=body, headers=_headers(settings, tenant, job, body)
    )
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            reply = await client.send(request, stream=True)
            await reply.aclose()
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        raise Unavailable(
            f"The receiver gave no answer ({type(error).__name__}). Check that it runs, and "
            f"answers within {_TIMEOUT_SECONDS} seconds.",
            "callback_failed",
        ) from None
    if reply.status_code == httpx.codes.GONE:
        raise PermanentFailure(
            "callback_failed", "The receiver answered 410, so it is not called again."
        )
    if not reply.is_success:
        advice = "Redirects are not followed" if reply.is_redirect else "It must answer with 2xx"
        raise Unavailable(
            f"The receiver answered {reply.status_code}. {advice}.", "callback_failed"
        )


def _event(job: Job) -> bytes:
    """The body is the same at every attempt."""
    data = job.model_dump(mode="json", exclude={"callback", "write_back"})
    event = {"type": f"job.{job.status}", "timestamp": data["finished_at"], "data": data}
    return json.dumps(event).encode()


def _headers(settings: Settings, tenant: str, job: Job, body: bytes) -> dict[bytes, bytes]:
    message_id, now = f"msg_{job.id.removeprefix(job.prefix)}".encode(), b"%d" % time.time()
    keys = (
        base64.b64decode(s.removeprefix("whsec_")) for s in settings.callback_secrets.of(tenant)
    )
    return {
        b"content-type": b"application/json",
        b"user-agent": b"Paribus",
        b"webhook-id": message_id,
        b"webhook-timestamp": now,
        b"webhook-signature": b" ".join(signature(key, message_id, now, body) for key in keys),
    }
