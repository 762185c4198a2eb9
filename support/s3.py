"""A local SeaweedFS, with one bucket, a gateway's account and a worker's."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest
from obstore.store import S3Store

from support.cluster import Part
from support.stack import free_port

BUCKET = "my-bucket"
ACCOUNTS = {
    "writer": ["Admin", "Read", "Write", "List"],
    "reader": ["Read", f"Write:{BUCKET}/paribus/results/*"],
}


class S3(Part):
    def __init__(self, folder, host="127.0.0.1"):
        self.program = shutil.which("weed")
        if self.program is None:
            assert not os.environ.get("CI"), "CI must install SeaweedFS"
            pytest.skip("no weed is on the PATH; .ci/install-s3 installs it")
        folder.mkdir()
        self.host = host
        identities = [
            {
                "name": name,
                "credentials": [{"accessKey": f"{name}-key-id", "secretKey": f"{name}-secret"}],
                "actions": actions,
            }
            for name, actions in ACCOUNTS.items()
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self.ports = {
            f"{server}.{port}": free_port()
            for server in ("master", "volume", "filer", "s3")
            for port in ("port", "port.grpc")
        }
        self.url = f"http://{host}:{self.ports['s3.port']}"
        options = f"-ip={host} -ip.bind={host} -master.telemetry=false -dir=. -filer -s3"
        options += " -s3.config=s3.json -s3.port.iceberg=0 -master.volumeSizeLimitMB=64"
        options += " -volume.max=16 -filer.localSocket=filer.sock -s3.localSocket=s3.sock"
        ports = [f"-{name}={port}" for name, port in self.ports.items()]
        command = [self.program, "server", *options.split(), *ports]
        super().__init__(command, folder / "log", self._answers)

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(self.url, trust_env=False).status_code == 403

    def make_bucket(self):
        sockets = psutil.Process(self.process.pid).net_connections()
        assert {one.laddr.ip for one in sockets} <= {self.host, "127.0.0.1"}
        master, filer = (
            f"{self.host}:{self.ports[f'{server}.port']}.{self.ports[f'{server}.port.grpc']}"
            for server in ("master", "filer")
        )
        subprocess.run(
            [self.program, "shell", f"-master={master}", f"-filer={filer}"],
            input=f"s3.bucket.create -name {BUCKET}\n".encode(),
            capture_output=True,
            check=True,
            timeout=60,
        )

    @property
    def store(self):
        return S3Store(
            BUCKET,
            endpoint=self.url,
            access_key_id="writer-key-id",
            secret_access_key="writer-secret",
            client_options={"allow_http": True},
        )

    def objects(self):
        return {entry["path"]: entry["size"] for entry in self.store.list().collect()}
