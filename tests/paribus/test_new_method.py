"""One file and one line of the registry add a method. The service is not touched."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import skops.io
from sklearn.linear_model import LinearRegression

from support.samples import uniform
from support.stack import PARIBUS, ROOT, assert_problem, environment, serve

_CLIENT = """
import sys, interpret_core, paribus
result = paribus.Client(sys.argv[1]).explain("fruit", "rows", method="letter_count", letter="r")
assert isinstance(result, interpret_core.LetterCountResult)
print(result.model_dump_json())
"""


def with_toy_method(folder):
    """The environment of processes that import a copy of the library, which has the toy."""
    # Other processes write Python's and Numba's caches under names that they then change.
    passing = shutil.ignore_patterns("*.pyc.*", "*.tmp.*")
    library = shutil.copytree(ROOT / "interpret_core", folder / "interpret_core", ignore=passing)
    methods = library / "methods"
    shutil.copy(Path(__file__).with_name("toy_method.py"), methods / "letter_count.py")
    with (methods / "registry.py").open("a") as registry:
        print("from interpret_core.methods.letter_count import *", file=registry)
    env = environment()
    return env | {"PYTHONPATH": f"{folder}{os.pathsep}{env['PYTHONPATH']}"}


def test_a_new_method_has_its_route_client_call_command_and_page(tmp_path):
    env = with_toy_method(tmp_path / "library")
    X = uniform(20, ["banana", "cherry"])
    model = LinearRegression().fit(X, X.banana)

    def counts_from(*command):
        output = subprocess.check_output(command, env=env, cwd=tmp_path)
        return json.loads(output)["counts"]

    with serve(tmp_path / "data", env=env) as api:
        ids = api.add_model(model, name="fruit"), api.add_table(X, name="rows")
        job = api.start(*ids, "letter_count")
        assert api.result(job)["counts"] == {"banana": 3, "cherry": 0}
        assert_problem(api.submit(*ids, "letter_count", leter="b"), 422, "invalid_request", "leter")
        table = api.get(f"/v1/jobs/{job}/result", params={"format": "csv"}).text
        assert table.split() == ["feature,count", "banana,3", "cherry,0"]
        page = api.get(f"/v1/jobs/{job}/report").text
        assert all(text in page for text in (job, "banana", "cherry"))

        document = api.get("/openapi.json").json()
        assert {"LetterCountRequest", "LetterCountJob", "LetterCountResult"} <= set(
            document["components"]["schemas"]
        )
        body = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
        assert body["examples"]["letter_count"]["value"]["params"] == {"letter": "b"}

        called = counts_from(sys.executable, "-c", _CLIENT, str(api.base_url))
        assert called == {"banana": 0, "cherry": 2}

    skops.io.dump(model, tmp_path / "fruit.skops")
    line = "explain fruit.skops --method letter_count --param letter=n --json"
    assert counts_from(*PARIBUS, *line.split()) == {"banana": 2, "cherry": 0}
    assert "banana" in (tmp_path / "report.html").read_text("utf-8")
