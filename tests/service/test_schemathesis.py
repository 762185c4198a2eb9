"""Generated requests, valid and not, against the committed OpenAPI document."""

import subprocess
import sys

from tests.stack import ROOT

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
CHECKS += ",response_schema_conformance"


def test_no_request_gets_a_500_or_a_reply_outside_the_schema(api, shop, tmp_path):
    # Real ids, so that some requests get past the look-up.
    api.ended(job := api.start(*shop, "ale", bins=3))
    config = tmp_path / "schemathesis.toml"
    config.write_text(
        "".join(
            f'[[operations]]\ninclude-path-regex = "^/v1/{kind}/"\ninclude-method = "GET"\n'
            f'parameters = {{ "path.id" = "{known}" }}\n'
            for kind, known in (("models", shop[0]), ("datasets", shop[1]), ("jobs", job))
        )
    )
    options = {
        "url": str(api.base_url),
        "checks": CHECKS,
        "phases": "examples,fuzzing",
        "max-examples": 15,
        "seed": 1,
        "generation-database": "none",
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
    run = subprocess.run(
        [*command, *(f"--{name}={value}" for name, value in options.items())],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert " passed" in run.stdout
