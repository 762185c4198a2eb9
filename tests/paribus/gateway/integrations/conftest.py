import os
import shutil
import signal
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import httpx
import psutil
import pytest
import redis

from support.s3 import BUCKET, S3
from support.stack import environment, eventually, serve
from tests.helpers.mlflow_registry import WEBHOOK_SECRET, Registry
from tests.helpers.relay import relay
from tests.helpers.servers import TOKEN, Proxy, Receiver, listening, mlflow_server
from tests.helpers.steps import MOST_BYTES, ROWS, SECRETS, fitted

TENANTS = ("ann", "bob", "eve", "pia")


@contextmanager
def _frozen(process):
    with suppress(psutil.NoSuchProcess):
        process.suspend()
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


class World(SimpleNamespace):
    def part(self, word):
        """The processes of `paribus serve` that have this word in their command."""
        children = psutil.Process(self.api.process.pid).children()
        return [process for process in children if word in process.cmdline()]

    @contextmanager
    def workers_frozen(self):
        with ExitStack() as stack:
            for worker in self.part("worker"):
                # A frozen worker starts no further child.
                stack.enter_context(_frozen(worker))
                for child in worker.children():
                    stack.enter_context(_frozen(child))
            yield

    def wait_until_idle(self):
        """Earlier tests leave jobs and deliveries, whose requests would count as a test's own."""
        owed = [f"paribus:outbox:{kind}" for kind in ("start", "write_back", "callback")]
        owed += [f"paribus:unfinished:{tenant}" for tenant in TENANTS]
        eventually(lambda: not self.redis.exists(*owed))

    def kill_gateway(self):
        (gateway,) = self.part("gateway")
        gateway.send_signal(signal.SIGKILL)
        eventually(lambda: not gateway.is_running() and self.api.status("/healthz"))

    def polled(self, *subscriptions):
        """Wait until a poll that starts from now on has served them."""
        now = time.time() * 1000
        self.redis.delete("paribus:poll")
        for one in subscriptions:
            item = f"paribus:item:{one}"
            eventually(lambda item=item: float(self.redis.hget(item, "polled") or 0) > now)

    @contextmanager
    def without_webhook(self):
        """MLflow sends an event after it has replied, so a later subscription may still hear it."""
        self.registry.disconnect()
        try:
            yield
        finally:
            self.registry.connect()

    @contextmanager
    def mlflow_fault(self, fault):
        self.proxy.fault = fault
        try:
            yield
        finally:
            self.proxy.fault = None


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    """One service, and everything that it calls. Ann may reach more than Bob, and Eve nothing.

    Only Pia may run pickles.
    """
    folder = tmp_path_factory.mktemp("registries")
    server, lake = mlflow_server(folder), folder / "lake"
    with ExitStack() as stack:
        enter = stack.enter_context
        patch = enter(pytest.MonkeyPatch.context())
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("MLFLOW_TRACKING_URI", server.url)
        # SeaweedFS is idle for its first 15 seconds, so it starts long before it is needed.
        s3 = S3(folder / "s3") if shutil.which("weed") else None
        for part in filter(None, (server, s3)):
            stack.callback(part.kill)
            part.start()
        target = enter(httpx.Client(base_url=server.url, timeout=60, trust_env=False))
        proxy = enter(listening(Proxy, target=target, fault=None))
        receiver, storage = enter(listening(Receiver, replies={})), enter(relay(0))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": storage.url,
            "AWS_ACCESS_KEY_ID": "writer-key-id",
            "AWS_SECRET_ACCESS_KEY": "writer-secret",
            "AWS_REGION": "us-east-1",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        env = environment(
            api_keys="ann:key-of-ann,bob:key-of-bob,eve:key-of-eve,pia:key-of-pia",
            mlflow_url=proxy.url,
            mlflow_models="ann:*,pia:*,bob:bob-*,bob:shared",
            mlflow_webhook_secret=WEBHOOK_SECRET,
            mlflow_poll_seconds=2,
            callback_hosts=f"*:{receiver.host}",
            callback_secrets=f"ann:{SECRETS['old']},ann:{SECRETS['new']},bob:{SECRETS['bob']}",
            dataset_prefixes=f"ann:{lake.as_uri()}/ann,ann:s3://{BUCKET}/ann/,bob:{folder.as_uri()}",
            max_upload_bytes=MOST_BYTES,
            pickle_tenants="pia",
            runtimes=f"second:{sys.executable}",
            # A gateway that stalls for two thirds of this sends a callback twice.
            lease_seconds=8,
            log_level="debug",
        ) | {"MLFLOW_TRACKING_TOKEN": TOKEN}
        log = folder / "log"
        api = enter(serve(folder / "data", env=env, log=enter(log.open("w"))))
        if sys.platform == "linux":  # which ends the parts with it, sooner than they would stop
            stack.callback(api.process.kill)
        url = str(api.base_url).rstrip("/")
        registry = Registry(server.url, f"{url}/v1/webhooks/mlflow")
        server.wait_until_up()
        registry.connect()
        socket = str((api.data_dir / "redis/socket").resolve())
        yield World(
            api=api,
            url=url,
            env=env,
            redis_url=f"unix://{socket}",
            log=log,
            lake=lake,
            s3=s3,
            proxy=proxy,
            receiver=receiver,
            storage=storage,
            registry=registry,
            redis=enter(redis.Redis(unix_socket_path=socket, decode_responses=True)),
            **{name: enter(api.with_key(f"key-of-{name}")) for name in TENANTS},
        )


@pytest.fixture(scope="package")
def bucket(world, tmp_path_factory):
    s3 = world.s3 or S3(tmp_path_factory.mktemp("bucket") / "s3")  # which skips, or fails in CI
    world.storage.target = s3.ports["s3.port"]
    s3.wait_until_up()
    s3.make_bucket()


@pytest.fixture
def ann(world):
    return world.ann


@pytest.fixture
def registry(world):
    return world.registry


@pytest.fixture(scope="package")
def rows(world):
    return world.ann.add_table(ROWS)


@pytest.fixture(scope="package")
def uploaded(world):
    return world.ann.add_model(fitted())
