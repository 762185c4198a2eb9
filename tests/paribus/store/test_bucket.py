"""A bucket that is set up wrongly is not taken for one that is away."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paribus.store.blobs import BlobsRefused, BlobsUnavailable, open_blobs


class Plain(BaseHTTPRequestHandler):
    """Storage that sends no ETag, or answers everything with one status."""

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "PUT":
            self.server.kept = sent
        body = self.server.kept if self.command in ("GET", "HEAD") else b""
        self.send_response(self.server.status or (206 if self.command == "GET" else 200))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Range", f"bytes 0-{len(body) - 1}/{len(body)}")
        self.send_header("Last-Modified", "Wed, 21 Oct 2015 07:28:00 GMT")
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    def do_DELETE(self):
        self.server.kept = None
        self.answer()

    do_PUT = do_HEAD = do_GET = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Plain) as server:
        server.status, server.kept = None, b"x"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        (tmp_path / "file").write_bytes(b"some bytes")
        yield server, open_blobs(tmp_path, "s3://bucket"), tmp_path / "file"
        server.shutdown()


def test_a_store_without_etags_is_written_and_read(bucket):
    _, blobs, file = bucket
    blobs.put("name", file)
    with blobs.local("name") as copy:
        assert copy.read_bytes() == b"some bytes"


def test_a_store_without_bulk_deletes_loses_its_blob(bucket):
    server, blobs, _ = bucket
    blobs.delete("name")
    assert server.kept is None


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (301, BlobsRefused, "another region.*AWS_REGION"),
        (400, BlobsRefused, "calls the request bad"),
        (401, BlobsRefused, "refuses the credentials"),
        (403, BlobsRefused, "refuses the credentials"),
        (503, BlobsUnavailable, "from the bucket"),
    ],
)
def test_only_an_outage_is_waited_out(bucket, status, kind, cause):
    server, blobs, file = bucket
    server.status = status
    with pytest.raises(kind, match=cause):
        blobs.put("name", file)
    with pytest.raises(kind, match=cause), blobs.local("name"):
        pass
