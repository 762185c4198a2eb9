"""Running the gateway."""

import socket

import uvicorn

from paribus.gateway.app import create_app
from paribus.store.settings import Settings

_GRACE_SECONDS = 3


def run_gateway(settings: Settings, listener: socket.socket) -> None:
    config = uvicorn.Config(
        create_app(settings),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_keep_alive=75,
    )
    uvicorn.Server(config).run(sockets=[listener])
