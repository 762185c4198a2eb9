"""Running the gateway."""

import socket

import uvicorn

from paribus.config.settings import Settings
from paribus.gateway.app import create_app

_GRACE_SECONDS = 3


def run_gateway(settings: Settings, listener: socket.socket) -> None:
    app = create_app(settings)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.services.endings.release_all()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_keep_alive=75,
    )
    Server(config).run(sockets=[listener])
