"""Models as teams log and save them, for a tenant that may run their code."""

import io
import pickle
import shutil
import zipfile

import cloudpickle
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

from paribus.client import Client
from support.pickles import require_bubblewrap
from support.stack import assert_problem
from tests.helpers.loans import LOANS, assert_advises
from tests.helpers.steps import ROWS, X, fitted, imported, listed, submitted

SKOPS = "flavors: {sklearn: {pickled_model: model.skops, serialization_format: skops}}"
SCORER = """
import json, mlflow, team_rules

class Scorer(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        self.weight = json.load(open(context.artifacts["weight"]))

    def predict(self, context, model_input, params=None):
        return team_rules.score(model_input, self.weight)

mlflow.models.set_model(Scorer())
"""


@pytest.fixture(scope="module")
def pia(world):
    require_bubblewrap()
    return world.pia


def assert_predicts(api, model, own, rows=X):
    """A job fails unless the model reproduces the column."""
    assert model["status"] == "ready", model["error"]
    dataset = api.add_table(rows.assign(own=own))
    result = api.result(submitted(api, model["id"], dataset, predictions="own"))
    assert result["prediction_checks"][0]["n_rows"] == len(rows)
    return dataset


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_an_autologged_model_gets_its_report_and_tags_through_a_subscription(pia, registry):
    forest = RandomForestRegressor(5, max_depth=4, random_state=0)
    rule = {"registered_model": "autologged", "target": "y", "predictions": "own"}
    rule["dataset"] = pia.add_table(ROWS.assign(own=forest.fit(X, ROWS.y).predict(X)))
    assert pia.post("/v1/subscriptions", json=rule).status_code == 201
    mlflow = registry.mlflow
    with pytest.MonkeyPatch.context() as patch:  # working them out would take MLflow ten seconds
        patch.setattr(mlflow.models, "infer_pip_requirements", lambda *_, **__: ["scikit-learn"])
        mlflow.sklearn.autolog(registered_model_name="autologged", log_datasets=False)
        try:
            with mlflow.start_run():
                forest.fit(X, ROWS.y)
        finally:
            mlflow.sklearn.autolog(disable=True)
    assert registry.tags("autologged", 1, "report")["features"].startswith("b, a")
    (model,), (job,) = (listed(pia, kind, "mlflow.model=autologged") for kind in ("models", "jobs"))
    assert (model["format"], model["execution"]) == ("mlflow", "converted")
    assert pia.result(job["id"])["prediction_checks"][0]["largest_difference"] < 1e-12
    assert imported(pia, "models:/autologged/1")["sha256"] == model["sha256"]


def test_a_custom_pyfunc_runs_with_its_code_and_artifacts(
    pia, ann, registry, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "team_rules.py").write_text("def score(t, weight): return weight * t.b + t.visits")
    (tmp_path / "scorer.py").write_text(SCORER)
    (tmp_path / "weight.json").write_text("3")
    rows = X.assign(visits=np.arange(len(X), dtype="int32"))
    with registry.mlflow.start_run():
        logged = registry.mlflow.pyfunc.log_model(
            name="model",
            python_model=str(tmp_path / "scorer.py"),
            code_paths=[str(tmp_path / "team_rules.py")],
            artifacts={"weight": str(tmp_path / "weight.json")},
            signature=registry.mlflow.models.infer_signature(rows),
            pip_requirements=[],
        )
    refusal = ann.post("/v1/models", json={"uri": logged.model_uri})
    assert_problem(refusal, 422, "pickled_model", "'python_function'.*PARIBUS_PICKLE_TENANTS")

    model = imported(pia, logged.model_uri)
    dataset = assert_predicts(pia, model, 3 * rows.b + rows.visits, rows)
    assert (model["execution"], model["info"]["estimator"]) == ("sandbox", "Scorer")
    # The signature says that visits are whole, and MLflow itself would refuse these.
    grid = {"features": ["visits"], "grid_values": {"visits": [0.5, 1.5]}}
    (effect,) = pia.explain(model["id"], dataset, "partial_dependence", **grid)["effects"]
    assert effect["values"] == pytest.approx(3 * X.b.mean() + np.array([0.5, 1.5]))
    large = rows.assign(visits=2**31 + np.arange(len(X)))  # and beyond its `integer`
    assert_predicts(pia, model, 3 * large.b + large.visits, large)
    refit = pia.submit(model["id"], dataset, "drop_importance", "own")
    assert_problem(refit, 422, "unsupported_method", "no refit: report, permutation_importance")


def test_the_flavors_of_catboost_and_onnx_need_no_permission(ann, registry):
    catboost = pytest.importorskip("catboost")
    trees = catboost.CatBoostRegressor(5, verbose=0, thread_count=1, allow_writing_files=False)
    graph = pytest.importorskip("skl2onnx", exc_type=ImportError).to_onnx(
        fitted(), X.to_numpy()[:1]
    )
    for flavor, saved, own in [
        ("catboost", trees.fit(X, ROWS.y), trees),
        ("onnx", graph, fitted()),
    ]:
        model = imported(ann, registry.log(saved, flavor=flavor, inputs=X).model_uri)
        assert (model["format"], model["execution"]) == (flavor, "native")
        assert_predicts(ann, model, own.predict(X))


def test_a_folder_is_uploaded_as_a_zip_and_its_signature_counts(world, ann, registry, tmp_path):
    own = LinearRegression().fit(X.to_numpy(), ROWS.y)
    signature = registry.mlflow.models.infer_signature(X)
    registry.mlflow.sklearn.save_model(
        own, tmp_path / "model", signature=signature, pip_requirements=[]
    )
    archive = shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "model")
    with Client(world.url, "key-of-ann") as client:
        for given in (archive, tmp_path / "model"):
            model = ann.inspected(client.upload_model(given).id)
            assert (model["format"], model["execution"]) == ("mlflow", "native")
            assert_predicts(ann, model, own.predict(X.to_numpy()), X[["c", "a", "b"]])


@pytest.mark.parametrize(
    ("files", "code", "cause"),
    [
        (
            {"MLmodel": "flavors: {sklearn: {pickled_model: a}}", "a": ""},
            "pickled_model",
            "TENANTS",
        ),
        ({"MLmodel": "flavors: {python_function: {}}"}, "pickled_model", "PICKLE_TENANTS"),
        ({"MLmodel": "flavors: {python_function: {code: ..}}"}, "unreadable_model", "damaged"),
        ({"m/MLmodel": SKOPS}, "unreadable_model", "lacks 'model.skops'"),
        ({"a/MLmodel": SKOPS, "b/MLmodel": SKOPS}, "unreadable_model", "several models"),
        ({"../MLmodel": SKOPS}, "unreadable_model", "lead out"),
    ],
)
def test_a_zip_that_will_not_do_is_refused(ann, files, code, cause):
    assert_problem(ann.post("/v1/models", content=zipped(files)), 422, code, cause)


def test_a_pickle_in_the_place_of_a_safe_file_is_not_loaded(ann):
    content = zipped({"MLmodel": SKOPS, "model.skops": pickle.dumps(fitted())})
    model = ann.inspected(ann.created("/v1/models", content)["id"])
    assert_problem(model["error"], 422, "pickled_model", "PARIBUS_PICKLE_TENANTS")


def test_who_may_send_a_pickle_and_name_a_runtime(pia, ann):
    content = pickle.dumps(fitted())
    refusal = ann.post("/v1/models", content=content)
    assert_problem(refusal, 422, "pickled_model", "PARIBUS_PICKLE_TENANTS")
    refusal = pia.post("/v1/models?runtime=sekond", content=content)
    assert_problem(refusal, 422, "unknown_runtime", "Did you mean 'second'")
    model = pia.inspected(pia.created("/v1/models", content, runtime="second")["id"])
    assert (model["format"], model["execution"]) == ("pickle", "converted")
    dataset = assert_predicts(pia, model, fitted().predict(X))
    dropped = pia.explain(model["id"], dataset, "drop_importance", "own", cv=2)["importances"]
    assert max(dropped, key=lambda one: one["mean"])["feature"] == "b"


def test_the_rows_of_a_model_in_a_sandbox_are_explained_at_once(pia):
    class Product:
        def __init__(self, names):
            self.feature_names_in_ = names

        def predict(self, rows):
            return (rows["a"] * rows["b"]).to_numpy()

    created = pia.created("/v1/models", cloudpickle.dumps(Product(["a", "b"])))
    assert pia.inspected(created["id"])["execution"] == "sandbox"
    request = {"model": created["id"], "reference": pia.add_table(X[["a", "b"]] * 0 + 1)}
    for a, values in [(3, [6, 8]), (1, [0, 4])]:
        reply = pia.post("/v1/explanations", json=request | {"rows": [{"a": a, "b": 5}]})
        assert reply.status_code == 200, reply.text
        assert reply.json()["attributions"][0]["values"] == [pytest.approx(values)]


def test_a_model_in_a_sandbox_gets_counterfactuals(pia):
    class Lender:
        def __init__(self):
            self.feature_names_in_, self.classes_ = list(LOANS), np.array(["no", "yes"])

        def predict(self, rows):
            return np.where(rows["amount"] <= 600 + 300 * (rows["job"] == "nurse"), "yes", "no")

    created = pia.created("/v1/models", cloudpickle.dumps(Lender()))
    assert pia.inspected(created["id"])["execution"] == "sandbox"
    assert_advises(pia, created["id"])
