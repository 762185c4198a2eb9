"""Models from a real MLflow server."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from paribus import Client
from support.cluster import gateway
from support.s3 import BUCKET
from support.samples import Formula
from support.stack import PARIBUS, assert_problem, eventually, redis_server
from tests.helpers.servers import TOKEN
from tests.helpers.steps import MOST_BYTES, ROWS, X, delivery, fitted, imported, submitted

SKOPS = "flavors: {sklearn: {pickled_model: model.skops, serialization_format: skops}}"


def asked(api, uri):
    return api.post("/v1/models", json={"uri": uri})


def assert_explains(api, model, dataset, predict, frame=X):
    """Partial dependence at two points, against the predictions of the model that was logged."""
    points = [0.2, 0.8]
    result = api.explain(
        model["id"], dataset, "partial_dependence", features=["b"], grid_values={"b": points}
    )
    expected = [predict(frame.assign(b=point)).mean() for point in points]
    assert result["effects"][0]["values"] == pytest.approx(expected, rel=1e-5)
    assert expected[1] > expected[0]


@pytest.fixture(scope="module")
def line(world):
    return world.registry.log(fitted(), "line", inputs=X)


def test_the_client_imports_with_options(world, registry, rows):
    bare = LinearRegression().fit(X.to_numpy(), ROWS.y)
    registry.log(bare, "bare")
    with Client(world.url, "key-of-ann") as client:
        model = client.import_model("models:/bare/1", features=list(X), labels={"team": "risk"})
    assert model.labels == {"team": "risk"}
    assert world.ann.inspected(model.id)["info"]["features"] == list(X)
    assert_explains(world.ann, {"id": model.id}, rows, lambda X: bare.predict(X.to_numpy()))


def test_an_alias_is_resolved_once_and_the_record_keeps_the_origin(ann, registry, rows, line):
    registry.client.set_registered_model_alias("line", "champion", 1)
    model = imported(ann, "models:/line@champion", name="line", labels={"team": "risk"})
    registry.log(fitted(-ROWS.y), "line")
    registry.client.set_registered_model_alias("line", "champion", 2)
    file = Path(registry.mlflow.artifacts.download_artifacts(line.model_uri), "model.skops")
    assert ann.get("/v1/models/line").json() == model
    assert model["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert (model["labels"], model["version"]) == ({"team": "risk"}, 1)
    assert model["source"] == {
        "uri": "models:/line@champion",
        "registered_model": "line",
        "version": 1,
        "run_id": line.run_id,
        "flavor": "sklearn",
        "signature": [{"name": name, "type": "double"} for name in "abc"],
    }
    assert_explains(ann, model, rows, fitted().predict)
    assert imported(ann, "models:/line@champion")["source"]["version"] == 2


def test_one_version_keeps_one_record_unless_more_is_asked_for(ann, registry):
    for target in (ROWS.y, -ROWS.y):
        registry.log(fitted(target), "once")
    with ThreadPoolExecutor() as pool:
        uris = ("models:/once/2", "models:/once@latest", "models:/once@Latest")
        (same,) = {one["id"] for one in pool.map(partial(imported, ann), uris)}
    for more in ({"labels": {"a": "b"}}, {"missing_value": -1}, {"name": "once"}):
        assert imported(ann, "models:/once/2", **more)["id"] != same
    # The name must stand for what was imported last.
    named = [imported(ann, f"models:/once/{n}", name="once")["version"] for n in (2, 1, 2, 2)]
    assert named == [1, 2, 3, 3]
    assert ann.delete(f"/v1/models/{same}").status_code == 204
    assert imported(ann, "models:/once/2")["status"] == "ready"

    keyed = partial(ann.post, "/v1/models", headers={"Idempotency-Key": "import"})
    first = keyed(json={"uri": "models:/once@latest"}).json()
    registry.log(fitted(), "once")
    assert keyed(json={"uri": "models:/once@latest"}).json()["id"] == first["id"]
    assert imported(ann, "models:/once@latest")["source"]["version"] == 3


def test_options_beside_the_uri_take_the_place_of_the_querys(ann, line):
    body = {"uri": "models:/line/1", "missing_value": -1}
    reply = ann.post("/v1/models?missing_value=9&features=a&features=b&features=c", json=body)
    assert reply.json()["options"] == {
        "features": [*"abc"],
        "classes": None,
        "missing_value": -1,
        "runtime": None,
    }
    assert_problem(ann.post("/v1/datasets", json=body), 422, "invalid_request", "Only a model")


def test_every_form_of_uri_finds_the_same_file(ann, registry, line):
    in_run = f"runs:/{line.run_id}/model"
    registry.client.create_registered_model("café @ 9")
    registry.client.create_model_version("café @ 9", in_run, line.run_id)
    uris = ("models:/line/1", in_run, line.model_uri, "models:/café @ 9/1")
    models = [imported(ann, uri) for uri in uris]
    assert len({model["sha256"] for model in models}) == 1
    assert {model["source"]["run_id"] for model in models} == {line.run_id}
    as_curl_sends_it = ann.post(
        "/v1/models",
        content=json.dumps({"uri": in_run}),
        headers={"Content-Type": "application/x-www-form-urlencoded"},
    )
    assert as_curl_sends_it.json()["sha256"] == models[0]["sha256"]


@pytest.mark.parametrize(
    ("flavor", "is_booster", "format"),
    [("lightgbm", True, "lightgbm"), ("lightgbm", False, "skops"), ("xgboost", False, "xgboost")],
)
def test_the_boosters_flavors_predict_as_they_did(ann, registry, rows, flavor, is_booster, format):
    model = {
        "lightgbm": lightgbm.LGBMRegressor(n_estimators=5, min_child_samples=5, verbose=-1),
        "xgboost": xgboost.XGBRegressor(n_estimators=5),
    }[flavor].fit(X, ROWS.y)
    logged = registry.log(model.booster_ if is_booster else model, flavor=flavor)
    record = imported(ann, logged.model_uri)
    assert (record["format"], record["source"]["flavor"]) == (format, flavor)
    assert_explains(ann, record, rows, model.predict)


def test_the_signature_names_the_columns_of_a_model_fitted_on_an_array(ann, registry):
    pick = make_column_transformer(("passthrough", [1, 0]))
    model = make_pipeline(pick, LinearRegression()).fit(X.to_numpy(), ROWS.y)
    record = imported(ann, registry.log(model, inputs=X).model_uri)
    assert record["info"]["features"] == ["a", "b", "c"]
    shuffled = ann.add_table(ROWS[["b", "y", "c", "a"]].assign(extra=1))
    assert_explains(ann, record, shuffled, lambda frame: model.predict(frame.to_numpy()))
    dropped = ann.explain(record["id"], shuffled, "drop_importance", "y", cv=2)["importances"]
    assert max(dropped, key=lambda one: one["mean"])["feature"] == "b"
    worded = ann.add_table(X.assign(a="many"))
    assert_problem(
        ann.submit(record["id"], worded, "ale"), 422, "column_mismatch", "numbers in 'a'"
    )
    wrong = imported(ann, registry.log(model, inputs=ROWS).model_uri)
    assert_problem(wrong["error"], 422, "column_mismatch", "takes 3 columns.*names 4")


def test_the_signature_keeps_digits_as_text(ann, registry):
    frame = X.assign(code=np.resize(["10", "20", "35"], len(X)))
    columns = make_column_transformer((CountVectorizer(), "code"), remainder="passthrough")
    target = ROWS.y + (frame.code == "35")
    model = make_pipeline(columns, LinearRegression()).fit(frame, target)
    dataset = ann.created("/v1/datasets", frame.to_csv(index=False))
    assert dataset["columns"][-1]["type"] == "integer"
    record = imported(ann, registry.log(model, inputs=frame).model_uri)
    assert_explains(ann, record, dataset["id"], model.predict, frame)


@pytest.mark.parametrize(
    ("flavor", "model"),
    [("sklearn", DecisionTreeRegressor()), ("lightgbm", lightgbm.LGBMRegressor(verbose=-1))],
)
def test_a_pickle_is_refused_unfetched_with_a_line_that_works(world, ann, registry, flavor, model):
    model.fit(X, ROWS.y)
    logged = registry.log(model, flavor=flavor, serialization_format="cloudpickle")
    world.wait_until_idle()
    before, refusal = len(world.proxy.requests), asked(ann, logged.model_uri)
    assert_problem(refusal, 422, "pickled_model", "as skops")
    assert not [one for one in world.proxy.requests[before:] if one.path.endswith(".pkl")]
    # Working out the requirements would take MLflow ten seconds.
    log_model = partial(getattr(registry.mlflow, flavor).log_model, pip_requirements=[])
    mlflow = SimpleNamespace(**{flavor: SimpleNamespace(log_model=log_model)})
    advice = refusal.json()["detail"].splitlines()[-1].strip()
    with registry.mlflow.start_run():
        again = eval(advice, {"mlflow": mlflow, "skops": skops, "model": model})
    assert imported(ann, again.model_uri)["status"] == "ready"


def test_a_models_own_trusted_types_count_for_nothing(ann, registry):
    model = Formula(None).fit(X)
    logged = registry.log(model, skops_trusted_types=["support.samples.Formula"])
    assert_problem(imported(ann, logged.model_uri)["error"], 422, "untrusted_type", "Formula")


@pytest.mark.parametrize(
    ("files", "status", "code", "cause"),
    [
        ({"MLmodel": SKOPS, "model.skops": "cos\nsystem\n"}, 422, "pickled_model", "pickle"),
        ({"MLmodel": "flavors: {pytorch: {}}"}, 422, "unsupported_model", "'pytorch'"),
        ({"MLmodel": "flavors: ["}, 422, "unreadable_model", "MLmodel file is damaged"),
        ({"MLmodel": "flavors: {xgboost: {data: ../x}}"}, 422, "unreadable_model", "damaged"),
        ({"MLmodel": SKOPS}, 404, "not_found", "lack 'model.skops'"),
        ({"notes.txt": ""}, 404, "not_found", "no model at 'model'"),
    ],
)
def test_a_damaged_model_is_refused(ann, registry, files, status, code, cause):
    assert_problem(asked(ann, registry.log_files(files)), status, code, cause)


@pytest.mark.parametrize(
    ("uri", "status", "code", "cause"),
    [
        ("models:/lien/1", 404, "not_found", "no version 1 of a model 'lien'"),
        ("models:/line/99", 404, "not_found", "no version 99"),
        ("models:/lien@champion", 404, "not_found", "no registered model 'lien'"),
        ("models:/line@chief", 404, "unknown_alias", "no alias 'chief'"),
        ("runs:/abc/model", 404, "not_found", "no run 'abc'"),
        ("models:/m-" + "0" * 32, 404, "not_found", "no logged model"),
        ("models:/line/latest", 422, "invalid_request", "NAME@ALIAS"),
        ("models://127.0.0.1/line/1", 422, "invalid_request", "names no server"),
        ("runs:/abc/../model", 422, "invalid_request", "RUN_ID/PATH"),
        (3, 422, "invalid_request", "uri: Input should be a valid string"),
    ],
)
def test_what_is_not_there_is_named(ann, line, uri, status, code, cause):
    assert_problem(asked(ann, uri), status, code, cause)


def test_a_tenant_reaches_only_what_it_is_allowed(world, registry, line):
    registry.log(fitted(), "bob-line")
    assert imported(world.bob, "models:/bob-line/1")["status"] == "ready"
    world.wait_until_idle()
    before = len(world.proxy.requests)
    for uri in ("models:/line/1", "models:/not-bob-line/1", "models:/shared2@a", line.model_uri):
        assert_problem(asked(world.bob, uri), 403, "forbidden", "PARIBUS_MLFLOW_MODELS")
    assert_problem(asked(world.bob, f"runs:/{line.run_id}/model"), 403, "forbidden", "Register")
    assert_problem(asked(world.eve, "models:/bob-line/1"), 403, "forbidden", "'eve'")
    assert len(world.proxy.requests) == before


def test_an_oversized_artifact_is_refused_whatever_size_is_declared(world, ann, registry):
    uri = registry.log_files({"MLmodel": SKOPS, "model.skops": "x" * (MOST_BYTES + 1)})
    world.wait_until_idle()
    abandoned = set(world.api.data_dir.glob("incoming/*"))  # by a gateway that a test killed
    assert_problem(asked(ann, uri), 413, "too_large", "500,000 bytes.*MAX_UPLOAD_BYTES")
    assert world.proxy.requests[-1].path.endswith("/MLmodel")
    with world.mlflow_fault("wrong sizes"):
        assert_problem(asked(ann, uri), 413, "too_large", "500,000 bytes")
    assert world.proxy.mebibytes_sent < 100  # of 200, so the transfer was broken off
    assert set(world.api.data_dir.glob("incoming/*")) <= abandoned


@pytest.fixture
def hasty(world, tmp_path):
    """A gateway that gives MLflow 5 seconds, which a busy machine would pass in other tests."""
    with redis_server() as (url, _):
        own = {"REDIS_URL": url, "DATA_DIR": str(tmp_path / "data"), "MLFLOW_TIMEOUT_SECONDS": "5"}
        env = world.env | {f"PARIBUS_{name}": value for name, value in own.items()}
        part = gateway(tmp_path, [*PARIBUS, "gateway"], env)
        part.api.headers["Authorization"] = world.ann.headers["Authorization"]
        part.start()
        try:
            yield part
        finally:
            part.kill()


def test_a_registry_that_is_down_slow_or_refuses_gives_503(world, ann, hasty, line, uploaded, rows):
    world.wait_until_idle()
    for fault, cause in [
        ("down", "is down"),
        ("other token", "MLFLOW_TRACKING_TOKEN"),
        ("other host", "host name.*--allowed-hosts"),
    ]:
        with world.mlflow_fault(fault):
            assert_problem(asked(ann, "models:/line/1"), 503, "registry_unavailable", cause)
    before = len(world.proxy.requests)
    with ThreadPoolExecutor() as pool, world.mlflow_fault("drips"):
        slow = pool.submit(asked, ann, "models:/line/1")
        eventually(lambda: len(world.proxy.requests) > before)
        assert ann.explain(uploaded, rows, "ale")["effects"]
        assert not slow.done()
    hasty.wait_until_up()
    with world.mlflow_fault("drips"):
        refusal = asked(hasty.api, "models:/line/1")
    assert_problem(refusal, 503, "registry_unavailable", "more than 5 seconds")
    eventually(lambda: asked(hasty.api, "models:/line/1").status_code == 201, seconds=120)
    assert imported(ann, "models:/line/1")["status"] == "ready"
    assert TOKEN not in world.log.read_text() + hasty.log.read_text()


def test_credentials_go_to_no_host_that_a_registrys_user_names(world, ann, line):
    # This MLflow refuses to register such a location, so the proxy plays one that does not.
    location = f"{world.receiver.url}/api/2.0/mlflow-artifacts/artifacts/x"
    world.wait_until_idle()
    before = len(world.receiver.requests)
    with world.mlflow_fault(location):
        assert_problem(asked(ann, "models:/line/1"), 403, "forbidden", "other than")
    assert len(world.receiver.requests) == before


@pytest.mark.parametrize("store", ["folder", "bucket"])
def test_artifacts_are_read_from_and_written_to_other_stores(
    ann, registry, rows, store, request, tmp_path
):
    if store == "bucket":
        request.getfixturevalue("bucket")
    location = f"s3://{BUCKET}/mlflow" if store == "bucket" else (tmp_path / "runs").as_uri()
    experiment = registry.client.create_experiment(store, location)
    logged = registry.log(fitted(), experiment=experiment)
    model = imported(ann, f"runs:/{logged.run_id}/model")
    delivery(ann, job := submitted(ann, model["id"], rows, write_back=True), "write_back")
    digest = registry.written(logged.run_id, ann.job(job), tmp_path)[1]
    assert (digest["job"], digest["model_sha256"]) == (job, model["sha256"])


def test_workers_are_given_no_credentials(world):
    (gateway,), workers = world.part("gateway"), world.part("worker")
    names = {"MLFLOW_TRACKING_TOKEN", "PARIBUS_CALLBACK_SECRETS", "PARIBUS_MLFLOW_WEBHOOK_SECRET"}
    names |= {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}  # The blobs are in a folder.
    assert names <= set(gateway.environ())
    assert [names & set(worker.environ()) for worker in workers] == [set(), set()]
