"""Running the gateway."""

import resource
import socket
from contextlib import suppress

import uvicorn

from paribus.config.settings import Settings
from paribus.gateway.app import create_app
from paribus.gateway.http.connections import protocol_with_timeouts

_GRACE_SECONDS = 3


def run_gateway(settings: Settings, listener: socket.socket) -> None:
    # The usual soft limit of 1,024 descriptors is for programs that use select().
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):  # macOS refuses its own hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    app = create_app(settings)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.services.endings.release_all()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        http=protocol_with_timeouts(settings.max_idle_seconds),
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_keep_alive=75,
    )
    Server(config).run(sockets=[listener])
