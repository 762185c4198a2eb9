"""Registering a model server, and where the operator lets rows and credentials go."""

import json
import subprocess

import pytest
from pydantic import ValidationError

from interpret_core import InputError
from interpret_core.data.source import Source
from paribus.config.settings import Settings
from paribus.schemas.records import Model
from paribus.store.work.endpoints import EndpointStore
from paribus_worker.runtimes.endpoints.model import described
from paribus_worker.runtimes.endpoints.servers import Servers
from support.stack import PARIBUS, assert_problem, environment
from tests.helpers.servers import Receiver, listening
from tests.paribus_worker.endpoints.steps import (
    ROWS,
    TOKEN,
    assert_is_line,
    registered,
    request,
    started,
)


def test_the_record_describes_the_server_without_calling_it(served, mock):
    model = served.inspected(registered(served, mock.url, classes=["no", "yes"]))
    assert (model["execution"], model["format"]) == ("endpoint", "mlflow")
    assert model["endpoint"]["url"] == mock.url
    assert (model["info"]["features"], model["info"]["task"]) == (["a", "b", "c"], "binary")
    assert not mock.requests


def test_a_host_that_is_not_listed_for_the_tenant_is_never_called(served, mock):
    with listening(Receiver, replies={}) as other, served.with_key("key-of-eve") as eve:
        for api, tenant, server in ((served, "ann", other), (eve, "eve", mock)):
            reply = api.post("/v1/models", json=request(server.url))
            assert_problem(reply, 403, "forbidden", f"'{tenant}:{server.host}' to PARIBUS_ENDPOINT")
        reply = served.post("/v1/models", json=request(f"http://{mock.host}@{other.host}"))
        assert_problem(reply, 422, "invalid_request", "without a user name")
        mock.answer = lambda rows: (307, b"", {"location": other.url})
        error = served.ended(started(served, mock.url))["error"]
        assert_problem(error, 502, "endpoint_failed", "307. Redirects are not followed")
        assert not other.requests


def test_a_worker_calls_no_host_that_its_own_settings_lack(served, mock):
    record = Model.model_validate(served.inspected(registered(served, mock.url)))
    store = EndpointStore(served.redis, settings := Settings(endpoint_hosts=f"bob:{mock.host}"))
    with (
        Servers(store, settings, None, "ann", lambda: None) as servers,
        pytest.raises(InputError, match="PARIBUS_ENDPOINT_HOSTS"),
    ):
        servers.connect(described(record.options), record, Source.of_arrays(ROWS, None, None))
    assert not mock.requests


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": None}, "features"),
        ({"features": ["a", "a"]}, "'features' must name each only once"),
        ({"classes": [1, "1"]}, "'classes' must name each only once"),
        ({"endpoint": "scoring"}, "endpoint"),
        ({"endpoint": {"url": "scoring", "protocol": "grpc"}}, "protocol"),
        ({"endpoint": {"url": "scoring", "protocol": "mlflow"}}, "http:// or https://"),
        ({"endpoint": {"url": "s", "protocol": "mlflow", "types": {"d": "long"}}}, "names 'd'"),
        ({"uri": "models:/churn/1"}, "endpoint"),
    ],
)
def test_a_wrong_description_is_refused(served, mock, change, cause):
    reply = served.post("/v1/models", json=request(mock.url) | change)
    assert_problem(reply, 422, "invalid_request", cause)


def test_a_table_may_have_a_column_named_endpoint(served):
    assert served.created("/v1/datasets", json.dumps({"endpoint": ["a", "b"]}))["n_rows"] == 2


def test_credentials_go_with_their_own_tenants_requests_and_nowhere_else(served, mock):
    assert_is_line(served.result(started(served, mock.url)))
    assert {one.headers["authorization"] for one in mock.requests} == {f"Bearer {TOKEN}"}
    mock.answer = lambda rows: (400, f"Bad request with Bearer {TOKEN}".encode(), {})
    error = served.ended(started(served, mock.url))["error"]
    assert_problem(error, 422, "prediction_failed", "Bad request with Bearer …")
    assert TOKEN not in served.log.read_text()

    mock.answer = lambda rows: 401
    with served.with_key("key-of-bob") as bob:
        error = bob.ended(started(bob, f"{mock.url}/bob"))["error"]
    assert_problem(error, 502, "endpoint_failed", f"add 'bob:http://{mock.host}=Bearer TOKEN'")
    # A process that helped with one of Ann's jobs may still send her requests.
    bobs = [one for one in mock.requests if one.path.startswith("/bob")]
    assert ["authorization" in one.headers for one in bobs] == [False]


def test_a_wrong_entry_of_credentials_is_not_quoted():
    with pytest.raises(ValidationError, match="entry 1 must be tenant:https://host") as raised:
        Settings(endpoint_credentials="ann:scoring=hunter2")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("method", ["drop_importance", "feature_selection"])
def test_a_method_that_refits_names_those_that_do_not_and_they_work(served, mock, method):
    ids = registered(served, mock.url), served.add_table(ROWS)
    refusal = served.submit(*ids, method, "y")
    assert_problem(refusal, 422, "unsupported_method", "need no refit: report, ")
    named = refusal.json()["detail"].rpartition("need no refit: ")[2].rstrip(".").split(", ")
    assert "ale" in named
    for other in named if method == "drop_importance" else ():
        assert served.explain(*ids, other, "y")["method"] == other


def test_the_command_line_takes_a_servers_url(served, mock, tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    command = [*PARIBUS, "explain", f"{mock.url}/invocations", "rows.csv", "--target", "y"]
    command += ["--method", "ale", "--json", "--out", "ale.csv"]

    def run(*more):
        env = environment(api_key="key-of-ann")
        return subprocess.run([*command, *more], cwd=tmp_path, env=env, capture_output=True)

    assert_is_line(json.loads(run("--url", str(served.base_url)).stdout))
    refused = run()
    assert (refused.returncode, b"name it with --url" in refused.stderr) == (1, True)
