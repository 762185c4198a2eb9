"""One service whose operator lists three model servers."""

from uuid import uuid4

import pytest
import redis

from paribus import Client
from support.stack import free_port, redis_server, serve
from tests.helpers.model_servers import Scripted
from tests.helpers.servers import listening
from tests.paribus_worker.endpoints.steps import TOKEN, line


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with listening(Scripted) as mock, redis_server() as (url, _), (folder / "log").open("w") as log:
        ports = {"mlflow": free_port(), "mlserver": free_port()}
        hosts = [mock.host, *(f"127.0.0.1:{port}" for port in ports.values())]
        settings = {
            "api_keys": "ann:key-of-ann,bob:key-of-bob,eve:key-of-eve",
            "endpoint_hosts": ",".join([f"bob:{mock.host}", *(f"ann:{host}" for host in hosts)]),
            "endpoint_credentials": f"ann:{mock.url}=Bearer {TOKEN}",
            "endpoint_concurrency": 1,
        }
        with (
            serve(folder / "data", workers=2, log=log, redis_url=url, **settings) as stack,
            stack.with_key("key-of-ann") as api,
            Client(str(api.base_url), "key-of-ann") as api.client,
            redis.Redis.from_url(url, decode_responses=True) as api.redis,
        ):
            api.mock, api.ports, api.log = mock, ports, folder / "log"
            api.wait_for_explainers()
            yield api


@pytest.fixture
def mock(served):
    """It answers with `line`, until the test says otherwise."""
    # A process that helped with an earlier test's job may still send a request.
    prefix = f"/{uuid4().hex}"
    url = f"http://{served.mock.host}{prefix}"
    vars(served.mock).update(prefix=prefix, url=url, answer=line, metadata=None, requests=[])
    return served.mock
