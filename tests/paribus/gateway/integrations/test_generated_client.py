"""A client that a public generator writes from openapi.yaml."""

import io
import subprocess
import sys
from importlib import import_module

import pytest
import skops.io

from support.stack import ROOT
from tests.helpers.steps import ROWS, fitted


def test_it_completes_a_job(world, tmp_path, monkeypatch):
    (tmp_path / "options.yaml").write_text("post_hooks: []")  # which only format the code
    options = ["--path", ROOT / "openapi.yaml", "--config", "options.yaml", "--meta", "none"]
    command = [sys.executable, "-m", "openapi_python_client", "generate", *options]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    package, models, types = (
        import_module(f"paribus_client{m}") for m in ("", ".models", ".types")
    )

    def call(operation, *arguments, **options):
        module = import_module(f"paribus_client.api.{operation}")
        return module.sync(*arguments, client=client, **options)

    with package.AuthenticatedClient(world.url, "key-of-ann") as client:
        model, dataset = (
            call(operation, body=types.File(io.BytesIO(content)), label=["by=generator"])
            for operation, content in [
                ("models.create_model", skops.io.dumps(fitted())),
                ("datasets.create_dataset", ROWS.to_csv(index=False).encode()),
            ]
        )
        params = models.AleParams(features=["b"], bins=4)
        request = models.AleRequest(model=model.id, dataset=dataset.id, method="ale", params=params)
        job = call("jobs.create_job", body=request)
        assert call("jobs.get_job", job.id, prefer="wait=60").status == "succeeded"
        result = call("jobs.get_result", job.id)
        refusal = call("models.create_model", body=models.ImportRequest(uri="models:/line"))
    assert isinstance(result, models.AleResult)
    (grid,), values = result.effects[0].grid, result.effects[0].values
    assert values[-1] - values[0] == pytest.approx(3 * (grid[-1] - grid[0]))
    assert dataset.labels["by"] == "generator"
    assert "NAME@ALIAS" in refusal.detail
