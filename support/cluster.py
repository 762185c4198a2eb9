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
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(self.process.pid).children()
            return [child for child in family if child.name() != "explainer"]
        return []


def gateway(folder, command, env, host="127.0.0.1"):
    port = free_port()
    api = Api(base_url=f"http://{host}:{port}", timeout=90, trust_env=False)
    part = Part(
        [*command, "--host", host, "--port", str(port)],
        folder / f"gateway-{port}.log",
        lambda: api.status("/healthz") == 200,
        env,
    )
    part.api = api
    return part


def worker(log, env, prefix=()):
    command = [*prefix, *PARIBUS, "worker", "--workers", "1", "--threads", "1"]
    part = Part(command, log, lambda: part.children(), env)
    return part


class RedisServer(Part):
    """It never compacts its log, so that the log shows every write."""

    def __init__(self, folder, host="127.0.0.1", options=""):
        folder.mkdir(exist_ok=True)
        self.address = host, free_port()
        self.url = "redis://{}:{}/0".format(*self.address)
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        options += " --bind {} --port {} --protected-mode no".format(*self.address)
        options += " --appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0"
        self.as_primary = [redis_program(), *options.split(), "--save", ""]
        super().__init__(self.as_primary, folder / "redis.log", lambda: redis_answers(self.url))


class Cluster:
    """A Redis, two gateways and two workers."""

    def __init__(self, folder, **settings):
        self.folder, self.redis = folder, RedisServer(folder)
        self.store = self.redis.client
        env = environment(**{"redis_url": self.redis.url, "data_dir": folder / "data"} | settings)
        self.gateways = [gateway(folder, [*PARIBUS, "gateway"], env) for _ in range(2)]
        self.workers = [worker(folder / f"worker-{n}.log", env) for n in range(2)]
        self.parts = [self.redis, *self.gateways, *self.workers]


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
