"""The service as separate processes that can be killed, frozen and started again."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psutil
import redis

from support.stack import (
    PARIBUS,
    Api,
    environment,
    eventually,
    free_port,
    redis_answers,
    redis_program,
)


class Part:
    def __init__(self, command, log, is_up, env=None):
        self.command, self.log, self.is_up, self.env = command, log, is_up, env
        self.process = None

    def start(self):
        """Unless it runs."""
        if self.process is None or self.process.poll() is not None:
            with self.log.open("a") as log:
                self.process = subprocess.Popen(
                    self.command,
                    env=self.env,
                    cwd=self.log.parent,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )

    def wait_until_up(self):
        def is_up():
            assert self.process.poll() is None, self.log.read_text()[-2000:]
            return self.is_up()

        eventually(is_up, 180)

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        if self.process and self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()

    def terminate(self):
        self.process.terminate()
        return self.process.wait(60)

    def children(self):
        """Those that run jobs."""
        family = psutil.Process(self.process.pid).children()
        with suppress(psutil.NoSuchProcess):
            return [child for child in family if child.name() != "explainer"]
        return []


def gateway(folder, command, env):
    port = free_port()
    api = Api(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False)
    part = Part(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        folder / f"gateway-{port}.log",
        lambda: api.status("/healthz") == 200,
        env,
    )
    part.api = api
    return part


class Cluster:
    """A Redis that never compacts its log, two gateways and two workers."""

    def __init__(self, folder, **settings):
        port = free_port()
        url = f"redis://127.0.0.1:{port}/0"
        options = "--bind 127.0.0.1 --appendonly yes --appendfsync always"
        options += f" --auto-aof-rewrite-percentage 0 --port {port}"
        command = [redis_program(), *options.split(), "--save", ""]
        self.folder, self.store = folder, redis.Redis.from_url(url, decode_responses=True)
        self.redis = Part(command, folder / "redis.log", lambda: redis_answers(url))
        env = environment(redis_url=url, data_dir=folder / "data", **settings)
        self.gateways = [gateway(folder, [*PARIBUS, "gateway"], env) for _ in range(2)]
        self.workers = [self._worker(folder / f"worker-{n}.log", env) for n in range(2)]
        self.parts = [self.redis, *self.gateways, *self.workers]

    @staticmethod
    def _worker(log, env):
        command = [*PARIBUS, "worker", "--workers", "1", "--threads", "1"]
        part = Part(command, log, lambda: part.children(), env)
        return part


def bring_up(parts):
    for part in parts:
        part.start()
    for part in parts:
        part.wait_until_up()


@contextmanager
def up(parts):
    with ExitStack() as stack:
        for part in parts:
            stack.callback(part.kill)
        bring_up(parts)
        yield
