"""A loopback TCP relay that a test can cut, for a server that is slow to restart."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from select import select


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        address = ("127.0.0.1", self.server.target)
        with suppress(OSError), socket.create_connection(address) as server:
            other = {self.request: server, server: self.request}
            while True:
                source = select(list(other), [], [])[0][0]
                if self.server.is_cut or not (data := source.recv(2**20)):
                    return
                other[source].sendall(data)


@contextmanager
def relay(port):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads, server.target, server.is_cut = True, port, False
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
