"""Real processes for tests and benchmarks: Redis, the parts of the service, and a client."""

import io
import itertools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import redis
import skops.io
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[1]
PARIBUS = [sys.executable, "-m", "paribus"]


def eventually(condition, seconds=60):
    """The condition's first true value. The time only bounds a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def redis_program():
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        assert not os.environ.get("CI"), "CI must install Redis"
        pytest.skip("no redis-server is on the PATH; ./run test installs one")
    return program


def _own_ports():
    """Each test process has its own share, so that none takes a port that another has chosen."""
    step = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    place = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = list(range(10_000 + place % step, 32_000, step))
    random.Random().shuffle(ports)
    return ports


_PORTS = itertools.cycle(_own_ports())


def free_port():
    """It lies below the ports that the system hands out, one of which could be taken meanwhile.

    It is not given again soon, since its server may start late, or be meant to stay away.
    """
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def python_path(checkout):
    """All three source roots, or a child would import those of whichever checkout is installed."""
    return os.pathsep.join(str(checkout / root) for root in ("", "service", "worker"))


def environment(**settings):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("PARIBUS_")
    }
    own = {f"PARIBUS_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | own | {"PYTHONPATH": python_path(ROOT)}


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(40)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@contextmanager
def redis_server(*options):
    """Gives its URL and its process."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            redis_program(),
            "--bind",
            "127.0.0.1",
            "--port",
            str(port),
            "--save",
            "",
            *options,
        ]
        with running(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            url = f"redis://127.0.0.1:{port}/0"
            eventually(lambda: redis_answers(url))
            yield url, process


def redis_answers(url):
    with suppress(redis.RedisError), redis.Redis.from_url(url) as client:
        return client.ping()


@contextmanager
def serve(data_dir, workers=1, program=PARIBUS, env=None, log=None, **settings):
    """`paribus serve`, once it is ready."""
    if "redis_url" not in settings:
        redis_program()
    command = [
        *program,
        "serve",
        "--port",
        "0",
        "--data-dir",
        str(data_dir),
        "--workers",
        str(workers),
    ]
    with running(
        command,
        env=env or environment(**settings),
        stdout=subprocess.PIPE,
        stderr=log,
        cwd=data_dir.parent,
    ) as process:
        url = re.search(r"http://\S+", process.stdout.readline())
        assert url, "the service did not start"
        with Api(base_url=url[0], timeout=90, trust_env=False) as api:
            api.process, api.data_dir = process, data_dir
            yield api


class Api(httpx.Client):
    def with_key(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        return Api(base_url=self.base_url, headers=headers, timeout=90, trust_env=False)

    def status(self, path):
        """None while nothing answers."""
        with suppress(httpx.TransportError):
            return self.get(path, timeout=10).status_code

    def metrics(self):
        """Each sample's value, by its name and its labels' values in the order of their names."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        return {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in families
            for sample in family.samples
        }

    def wait_for_explainers(self):
        """`paribus serve` is ready with its first worker, and each of the two has an explainer."""
        eventually(lambda: self.metrics().get(("paribus_explainers",)) == 2)

    def created(self, path, content, **query):
        reply = self.post(path, content=content, params=query)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def add_model(self, estimator, **query):
        return self.created("/v1/models", skops.io.dumps(estimator), **query)["id"]

    def add_table(self, frame, **query):
        return self.created("/v1/datasets", frame.to_csv(index=False), **query)["id"]

    def add_parquet(self, frame, **query):
        frame.to_parquet(file := io.BytesIO())
        return self.created("/v1/datasets", file.getvalue(), **query)["id"]

    def inspected(self, model_id):
        return self.get(f"/v1/models/{model_id}", headers={"Prefer": "wait=60"}).json()

    def submit(self, model, dataset, method, target=None, weight=None, headers=None, **params):
        request = {"model": model, "dataset": dataset, "method": method, "params": params}
        return self.post(
            "/v1/jobs", json=request | {"target": target, "weight": weight}, headers=headers
        )

    def start(self, *request, **params):
        reply = self.submit(*request, **params)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def job(self, job_id):
        return self.get(f"/v1/jobs/{job_id}").json()

    def ended(self, job_id):
        job = self.get(f"/v1/jobs/{job_id}", headers={"Prefer": "wait=60"}).json()
        assert job["finished_at"], job
        return job

    def result(self, job_id):
        reply = self.get(f"/v1/jobs/{job_id}/result", headers={"Prefer": "wait=60"})
        assert reply.status_code == 200, reply.text
        return reply.json()

    def explain(self, *request, **params):
        return self.result(self.start(*request, **params))


def assert_problem(problem, status, code, cause):
    """For a reply, or for the `error` of a job or model."""
    if isinstance(problem, httpx.Response):
        assert problem.status_code == status, problem.text
        assert problem.headers["content-type"] == "application/problem+json"
        problem = problem.json()
    assert (problem["status"], problem["type"]) == (status, f"urn:paribus:problem:{code}"), problem
    assert re.search(cause, problem["detail"]), problem


def on_small_disk(data_dir, size):
    """A `program` for `serve` whose data folder is its own tmpfs, or None if that is refused."""
    data_dir.mkdir()
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(data_dir)]
    with suppress(OSError, subprocess.CalledProcessError):
        subprocess.run([*prefix, "true"], check=True, capture_output=True)
        return [*prefix, *PARIBUS]


@contextmanager
def disk_with_only(api, free):
    """Fills the small disk of a service. Gives its data folder as this process can reach it."""
    folder = Path(f"/proc/{api.process.pid}/root{api.data_dir}")
    assert folder.stat().st_dev != api.data_dir.stat().st_dev, "this is the machine's own disk"
    try:
        with (folder / "filler").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - free)
        yield folder
    finally:
        (folder / "filler").unlink()


def start_request(api, path, body, length=None):
    """Sends the start of a POST, and gives its connection."""
    connection = socket.create_connection(("127.0.0.1", api.base_url.port), timeout=60)
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: {api.headers['Authorization']}\r\n"
    connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode())
    return connection
