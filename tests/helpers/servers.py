"""What Paribus calls, on loopback: MLflow, a reverse proxy before it, and a callback's receiver."""

import base64
import json
import os
import re
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx

from support.cluster import Part
from support.stack import free_port

TOKEN = "token-of-the-gateway"


def mlflow_server(folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = f"--backend-store-uri sqlite:///mlflow.db --host 127.0.0.1 --port {port} --workers 1"
    variables = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_WEBHOOK_ALLOWED_SCHEMES": "http,https",
        "MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS": "true",
        "MLFLOW_WEBHOOK_CACHE_TTL": "0",
        "MLFLOW_WEBHOOK_SECRET_ENCRYPTION_KEY": base64.urlsafe_b64encode(os.urandom(32)).decode(),
    }

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success

    command = [sys.executable, "-m", "mlflow", "server", *options.split()]
    server = Part(command, folder / "mlflow.log", is_up, os.environ | variables)
    server.url = url
    return server


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(path=self.path, headers=dict(self.headers), body=body)
        if not re.search("/(model-versions|registered-models)/search", self.path):  # not the polls
            self.server.requests.append(request)
        with suppress(OSError):
            self.handle_body(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def reply(self, status, content=b"", **headers):
        self.send_response(status)
        for name, value in ({"content-length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Proxy(Handler):
    """It wants a token, and has the `fault` that a test sets. A URL is where artifacts then lie."""

    def handle_body(self, body):
        fault = self.server.fault
        if fault == "down":
            return
        if fault == "other token" or self.headers["authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, b"Who are you?")
        if fault == "drips":  # never silent, so no timeout of a socket would end it
            self.reply(200, **{"content-length": 10**6})
            while self.server.fault == fault:
                self.wfile.write(b" ")
                time.sleep(0.1)
            return
        if fault == "wrong sizes" and self.path.endswith(".skops") and "?" not in self.path:
            self.reply(200, **{"content-length": 200 * 2**20})
            for self.server.mebibytes_sent in range(200):
                self.wfile.write(bytes(2**20))
            return
        kind = {"content-type": self.headers.get("content-type", "application/json")}
        if fault == "other host":
            kind["host"] = "mlflow:5000"
        path = self.path
        if fault == "small pages":
            path = re.sub(r"max_results=\d+", "max_results=7", path)
        reply = self.server.target.request(self.command, path, content=body, headers=kind)
        content = reply.content
        if fault == "wrong sizes" and "/artifacts?" in self.path:
            files = [file | {"file_size": 1} for file in reply.json().get("files", [])]
            content = json.dumps({"files": files}).encode()
        if fault and fault.startswith("http") and "get-download-uri" in self.path:
            content = json.dumps({"artifact_uri": fault}).encode()
        self.reply(reply.status_code, content)


class Receiver(Handler):
    """It gives each path the statuses in `replies`, and then 204. None holds the request."""

    def handle_body(self, body):
        planned = self.server.replies.get(self.path)
        status = planned.pop(0) if planned else 204
        if status is None:
            self.server.closing.wait()
        else:
            self.reply(status, location="/elsewhere", **{"set-cookie": "session=1"})


@contextmanager
def listening(handler, **state):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(state, requests=[], closing=threading.Event())
        server.host = f"127.0.0.1:{server.server_address[1]}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
