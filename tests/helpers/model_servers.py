"""Model servers on loopback: MLflow's, MLServer, and one whose answers a test scripts."""

import io
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import joblib
import pandas as pd
import pytest

from support.cluster import Part
from support.stack import free_port
from tests.helpers.servers import Handler


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=False).is_success


def mlflow_scoring_server(folder, port, model, example):
    """It gives the model's probabilities, and holds rows against the example's signature."""
    variables = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        import mlflow.sklearn

        mlflow.sklearn.save_model(
            model,
            folder / "model",
            serialization_format="cloudpickle",
            signature=mlflow.models.infer_signature(example),
            pyfunc_predict_fn="predict_proba",
            pip_requirements=[],
        )
    options = f"-m model --env-manager local --host 127.0.0.1 --port {port} --workers 1"
    command = [sys.executable, "-m", "mlflow", "models", "serve", *options.split()]
    url = f"http://127.0.0.1:{port}"
    server = Part(command, folder / "mlflow.log", lambda: _answers(f"{url}/ping"), variables)
    server.url = f"{url}/invocations"
    return server


def mlserver(folder, port, models):
    program = shutil.which("mlserver")
    if program is None:
        assert not os.environ.get("CI"), "CI must install MLServer"
        pytest.skip("no mlserver is on the PATH; .ci/install-mlserver installs one")
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
    settings |= {"metrics_endpoint": None, "parallel_workers": 0, "debug": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    for name, model in models.items():
        (folder / name).mkdir()
        joblib.dump(model, folder / name / "model.joblib")
        own = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        own["parameters"] = {"uri": "./model.joblib"}
        (folder / name / "model-settings.json").write_text(json.dumps(own))
    url = f"http://127.0.0.1:{port}/v2/models"

    def is_up():
        return all(_answers(f"{url}/{name}/ready") for name in models)

    server = Part([program, "start", str(folder)], folder / "mlserver.log", is_up)
    server.url = url
    return server


class Scripted(Handler):
    """`server.answer` gets the rows, and gives a reply's JSON, or its status, body and headers."""

    def answer(self):
        # The body may come late, when another test has the server, or be cut off by a cancel.
        size = int(self.headers.get("content-length", 0))
        with self.rfile as stream:
            body = stream.read(size)
        self.rfile, prefix = io.BytesIO(body), getattr(self.server, "prefix", "")
        if len(body) < size:
            return
        if not self.path.startswith(prefix):
            return self.reply(410)
        self.path = self.path.removeprefix(prefix)
        super().answer()

    do_GET = do_POST = answer

    def handle_body(self, body):
        if self.command == "GET":
            metadata = self.server.metadata
            return self.reply(200, json.dumps(metadata).encode()) if metadata else self.reply(404)
        match self.server.answer(rows_of(body)):
            case (int(status), bytes(content), dict(headers)):
                self.reply(status, content, **headers)
            case int(status):
                self.reply(status)
            case None:
                pass  # the connection closes
            case answer:
                self.reply(200, json.dumps(answer).encode())


def rows_of(body):
    request = json.loads(body)
    if split := request.get("dataframe_split"):
        return pd.DataFrame(split["data"], columns=split["columns"])
    return pd.DataFrame({one["name"]: one["data"] for one in request["inputs"]})
