"""Generated requests, valid and not, against the committed OpenAPI document."""

import os
import subprocess
import sys

from sklearn.linear_model import Ridge

from support.samples import uniform
from support.stack import ROOT, eventually, serve

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
CHECKS += ",response_schema_conformance"


def test_no_request_gets_a_500_or_a_reply_outside_the_schema(tmp_path):
    # A stack of its own, since some of the requests delete what they find.
    with serve(tmp_path / "data", max_wait_seconds=1) as api:
        run = fuzz(api, tmp_path)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert " passed" in run.stdout


def fuzz(api, folder):
    # Real ids, so that some requests get past the look-up, and the names that the examples use.
    X = uniform(100, ["age", "bmi", "bp", "sex"])
    model = api.add_model(Ridge().fit(X, X.bmi), name="diabetes")
    dataset = api.add_table(X.assign(progression=X.bmi), name="patients")
    job = api.start(model, dataset, "ale", bins=3)
    eventually(lambda: api.job(job)["status"] == "succeeded")
    # Without these, a valid request would rightly get 503.
    eventually(lambda: api.inspected(model)["status"] == "ready")
    api.wait_for_explainers()
    config = folder / "schemathesis.toml"
    config.write_text(
        "".join(
            f'[[operations]]\ninclude-path-regex = "^/v1/{kind}/"\ninclude-method = "GET"\n'
            f'parameters = {{ "path.id" = "{known}" }}\n'
            for kind, known in (("models", model), ("datasets", dataset), ("jobs", job))
        )
    )
    options = {
        "url": str(api.base_url),
        "checks": CHECKS,
        "phases": "examples,fuzzing",
        "max-examples": 8,
        "seed": 1,
        "generation-database": "none",
        "request-timeout": 90,
        "suppress-health-check": "too_slow",
    }
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "--config-file",
        config,
        "run",
        ROOT / "openapi.yaml",
    ]
    return subprocess.run(
        [*command, *(f"--{name}={value}" for name, value in options.items())],
        cwd=folder,
        env=os.environ | {"PYTHONHASHSEED": "0"},  # The order of a set may steer a draw.
        capture_output=True,
        text=True,
    )
