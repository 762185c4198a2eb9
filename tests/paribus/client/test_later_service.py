"""The client against a service whose replies have a new field in every object."""

import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sklearn.tree import DecisionTreeClassifier

from interpret_core import InputError
from interpret_core.methods import METHODS
from paribus import Client, ServiceError
from support.samples import uniform
from support.stack import assert_problem
from tools.write_openapi import document

X = uniform(80)
TABLE = X.assign(y=X.a + X.b > 1, group=X.c > 0.5)
MODEL = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, TABLE.y)
PARAMS = {"report": {"protected": ["group"]}, "partial_dependence": {"ice": 2}}


def add_fields(value, schema, added):
    """The OpenAPI document tells objects, which may gain fields, from maps, which hold data."""
    name = schema.get("$ref", "").rpartition("/")[2]
    schema = document()["components"]["schemas"][name] if name else schema
    if choice := schema.get("discriminator"):
        add_fields(value, {"$ref": choice["mapping"][value[choice["propertyName"]]]}, added)
    for option in schema.get("anyOf", ()):
        add_fields(value, option, added)
    if isinstance(value, list) and "items" in schema:
        for item in value:
            add_fields(item, schema["items"], added)
    elif isinstance(value, dict):
        for key, item in value.items():
            own = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if isinstance(own, dict):
                add_fields(item, own, added)
        if "properties" in schema:
            value["from_a_later_release"] = {"nested": [1]}
            added[name] += 1


def schema_of(reply):
    if reply.is_error:
        return {"$ref": "Problem"}
    for route, operations in document()["paths"].items():
        if re.fullmatch(re.sub("{.*?}", "[^/]+", route), reply.url.path):
            replies = operations[reply.request.method.lower()]["responses"]
            return replies[str(reply.status_code)]["content"]["application/json"]["schema"]


@pytest.fixture
def later(api):
    """A client behind a proxy that adds the fields, and their count for each kind of object."""
    added = Counter()

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {"Prefer": self.headers.get("Prefer", "wait=30")}
            reply = api.request(self.command, self.path, content=body, headers=headers)
            content = reply.json()
            if content.get("format") == "skops":
                content["endpoint"] = {"url": "http://scoring/infer", "protocol": "mlflow"}
            add_fields(content, schema_of(reply), added)
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}") as client:
            yield client, added
        server.shutdown()


def test_every_result_is_read_whole(api, later):
    client, added = later
    model, dataset = client.upload_model(MODEL), client.upload_dataset(TABLE)
    for method, plan in METHODS.items():
        roles = dict.fromkeys(plan.models[1:], model) | dict.fromkeys(plan.datasets[1:], dataset)
        params = PARAMS.get(method, {})
        job = client.submit(model, dataset, method=method, target="y", **roles, **params)
        assert json.loads(client.result(job).model_dump_json()) == api.result(job.id)
        assert any(name.startswith(plan.params_type.__name__) for name in added)
    assert {"Reason", "Finding", "Importance"} <= added.keys()


def test_records_lists_and_problems_are_read(later):
    client, added = later
    model, dataset = client.upload_model(MODEL, classes=[0, 1]), client.upload_dataset(X)
    assert (model.options.classes, model.info.n_features, dataset.n_rows) == ([0, 1], 3, 80)
    job = client.submit(model, dataset, method="ale")
    assert [one.id for one in client.jobs(model=model)] == [job.id]
    assert client.usage().models
    assert client.explain_rows(model, X[:1], reference=dataset).attributions[0].reasons
    with pytest.raises(ServiceError) as refused:
        client.explain(model, dataset, target="d")
    assert refused.value.code == "unknown_column"
    assert {"ModelOptions", "Endpoint", "Column", "Progress", "Usage", "Problem"} <= added.keys()


@pytest.mark.parametrize("method", METHODS)
def test_a_request_still_refuses_an_unknown_parameter(api, method):
    reply = api.submit("any", "any", method, from_a_later_release=1)
    assert_problem(reply, 422, "invalid_request", "from_a_later_release")
    with Client(str(api.base_url)) as client, pytest.raises(InputError, match="no such field"):
        client.submit("any", "any", method=method, from_a_later_release=1)
