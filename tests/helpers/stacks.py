"""Running services that many tests share, and what is uploaded to them."""

import hashlib
import json
import sys
from contextlib import ExitStack

import psutil
import pytest
import redis
from sklearn.linear_model import LinearRegression, Ridge

from support.samples import customers, encoded, uniform
from support.stack import eventually, free_port, redis_server, serve
from tests.helpers.scripted import TRUSTED, Script

KEY = "a-key-that-only-these-tests-use"
TENANTS = ("ann", "bob", "busy", "hoarder", "default")
# Ann has a key for each role, such as `named-writer`, whose name is "the writer".
NAMED_KEYS = [
    {"tenant": "ann", "name": f"the {role}", "role": role}
    | {"sha256": hashlib.sha256(f"named-{role}".encode()).hexdigest()}
    for role in ("explainer", "reader", "writer", "admin")
]
SETTINGS = {
    "api_keys": ",".join(f"{tenant}:secret-of-{tenant}" for tenant in TENANTS) + ",ann:secret:2",
    "read_only_keys": "ann:reader-of-ann",
    "trusted_types": TRUSTED,
    "lease_seconds": 3,
    "max_attempts": 2,
    "max_job_seconds": 8,
    "max_explanation_seconds": 3,
    "max_job_memory_bytes": 700 * 2**20,
    "max_tenant_jobs": 3,
    "max_tenant_bytes": 1_000_000,
    "log_level": "debug",
    # So that subscriptions can be stored. Nothing listens there.
    "mlflow_url": f"http://127.0.0.1:{free_port()}",
    "mlflow_models": "*:*",
    "mlflow_webhook_secret": "secret-of-mlflow",
}


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    settings = {
        "lease_seconds": 4,
        "max_attempts": 2,
        "trusted_types": TRUSTED,
        "max_upload_bytes": 20_000_000,
    }
    with (
        redis_server() as (url, _),
        serve(tmp_path_factory.mktemp("api") / "data", workers=2, redis_url=url, **settings) as api,
        redis.Redis.from_url(url, decode_responses=True) as api.redis,
    ):
        api.wait_for_explainers()
        yield api


@pytest.fixture(scope="session")
def shop(api):
    """The ids of a ready model and its dataset, whose target is `spend`."""
    X, y, weights = customers()
    model = api.add_model(encoded(X, Ridge()).fit(X, y))
    assert api.inspected(model)["status"] == "ready"
    return model, api.add_table(X.assign(spend=y, weight=weights))


@pytest.fixture
def script(api, tmp_path):
    script = Script(api, tmp_path)
    yield script
    script.release()


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A stack with keys on, and a caller that has one."""
    folder = tmp_path_factory.mktemp("keyed") / "data"
    with (
        serve(folder, api_keys=f"team:{KEY}", trusted_types=TRUSTED) as stack,
        stack.with_key(KEY) as api,
    ):
        api.url = str(stack.base_url).rstrip("/")
        api.wait_for_explainers()
        yield api


@pytest.fixture(scope="session")
def rivals():
    """A model, a worse one, and their table, whose target is `spend`."""
    X, y, _ = customers()
    fewer = X.drop(columns="age")
    return encoded(X, Ridge()).fit(X, y), encoded(fewer, Ridge()).fit(fewer, y), X.assign(spend=y)


class Service(ExitStack):
    """One `paribus serve` with keys and tight limits, which a test may replace."""

    def __init__(self, folder):
        super().__init__()
        self.log, self.keys_file = folder / "log", folder / "keys.json"
        self.keys_file.write_text(json.dumps({"keys": NAMED_KEYS}))
        self.start(folder / "data")

    def start(self, data_dir):
        self.close()
        log = self.enter_context(self.log.open("a"))
        self.api = self.enter_context(
            serve(data_dir, log=log, keys_file=self.keys_file, **SETTINGS)
        )
        if sys.platform == "linux":  # which ends the parts with it, sooner than they would stop
            self.callback(self.api.process.kill)
        self.data_dir, self.socket = data_dir, str((data_dir / "redis/socket").resolve())
        self.redis = self.enter_context(
            redis.Redis(unix_socket_path=self.socket, decode_responses=True)
        )
        self.tenant("ann").wait_for_explainers()

    def tenant(self, name):
        return self.enter_context(self.api.with_key(f"secret-of-{name}"))

    def processes(self):
        found = {}
        for process in psutil.Process(self.api.process.pid).children():
            words = process.cmdline()
            name = next((w for w in ("gateway", "--quick-only", "worker") if w in words), "redis")
            found[name] = process
        return found


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture
def ann(service):
    """Work that earlier tests left has ended, since it would count against quotas and in usage."""
    ann, gauges = service.tenant("ann"), ("paribus_queue_depth", "paribus_running")
    eventually(lambda: not any(n for key, n in ann.metrics().items() if key[0] in gauges))
    return ann


@pytest.fixture
def line(ann):
    """The ids of one of Ann's models and its dataset."""
    X = uniform(30)
    model = ann.add_model(LinearRegression().fit(X, X.a))
    assert ann.inspected(model)["status"] == "ready"
    return model, ann.add_table(X)


@pytest.fixture
def anns_script(ann, tmp_path):
    script = Script(ann, tmp_path)
    yield script
    script.release()
