"""One request has one answer, from the library, the command line, a job and /v1/explanations.

DOOR_DRAWS sets the number of draws. They take the methods in turn, and every other round draws
parameters too. A draw depends on its number alone, which is in the test's name.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import interpret_core as core
from interpret_core.methods import METHODS
from paribus import Client, ServiceError
from paribus.cli import main
from paribus.client.files import json_rows
from tests.paribus.doors import cases
from tests.paribus.doors.params import draw_params

DRAWS = int(os.environ.get("DOOR_DRAWS", 2 * len(METHODS)))
# A model that lacks trees, say, is rightly refused, and then another is drawn.
_MOST_TRIES = 20
# The field that holds the rows' answers, for the methods that /v1/explanations serves.
_LIVE_FIELDS = {"shapley": "attributions", "counterfactuals": "counterfactuals"}
_THREADS = ThreadpoolController()


@dataclass
class Request:
    method: str
    params: dict
    models: dict
    tables: dict
    target: str | None
    weight: str | None


def draw_request(random, method, has_params):
    """Writes each model and table to a file that is named by its role."""
    plan = METHODS[method]
    case = cases.draw_case(random, is_narrow=plan.refits)
    family = cases.draw_family(random, case)
    some = case.rows(random.permutation(len(case.X))[: len(case.X) * 3 // 4])
    roles = plan.given_models(lambda role: cases.pick(random, [role, None]))
    models = {
        role: cases.fit_and_save(random, family, rows, Path(role))
        for role, rows in zip(roles, (case, some), strict=False)
    }
    tables = {"dataset": case}
    if "reference" in plan.datasets and (method in _LIVE_FIELDS or random.random() < 0.7):
        tables["reference"] = some
    for role, rows in tables.items():
        cases.save_table(random, rows, Path(role))
    params = draw_params(random, plan.params_type, case) if has_params else {}
    target = cases.TARGET if plan.needs_target or random.random() < 0.7 else None
    weight = cases.WEIGHT if random.random() < 0.25 else None
    return Request(method, params, models, tables, target, weight)


def from_library(request):
    def columns(rows):
        return rows.X, rows.y if request.target else None, rows.weights if request.weight else None

    further = {}
    if reference := request.tables.get("reference"):
        further = dict(
            zip(("reference", "reference_y", "reference_weight"), columns(reference), strict=True)
        )
    given = dict(zip(("X", "y", "sample_weight"), columns(request.tables["dataset"]), strict=True))
    result = getattr(core, request.method)(**request.models, **given, **further, **request.params)
    return json.loads(result.model_dump_json())


def from_command_line(request, capsys):
    words = ["explain", "model", "dataset", "--method", request.method]
    if "against" in METHODS[request.method].models:
        words = [request.method, "model", "against", "dataset"]
    elif "against" in request.models:
        words.append("--against=against")
    options = {"target": request.target, "weight": request.weight, "out": "result.csv"}
    options["reference"] = "reference" if "reference" in request.tables else None
    words += [f"--{name}={value}" for name, value in options.items() if value]
    words += [f"--param={name}={json.dumps(value)}" for name, value in request.params.items()]
    capsys.readouterr()
    with pytest.raises(SystemExit) as ending:
        main([*words, "--json"])
    out, err = capsys.readouterr()
    return json.loads(out) if ending.value.code == 0 else err


def submit(client, request):
    files = {role: Path(role) for role in (*request.models, *request.tables)}
    named = {"method": request.method, "target": request.target, "weight": request.weight}
    return client.submit(**files, **named, **request.params)


def from_live_route(api, job, request, rows):
    body = {"model": job.model, "reference": job.reference, "weight": request.weight}
    body["method"] = request.method
    reply = api.post("/v1/explanations", json=body | {"rows": rows, "params": request.params})
    assert reply.status_code == 200, reply.text
    return reply.json()


def differences(found, expected, path=""):
    if isinstance(found, dict) and isinstance(expected, dict) and found.keys() == expected.keys():
        for name in expected:
            yield from differences(found[name], expected[name], f"{path}.{name}")
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for place, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, f"{path}[{place}]")
    elif type(found) is type(expected) is float:
        if not np.isclose(found, expected, rtol=1e-9, atol=1e-12):
            yield f"{path}: {found} for {expected}"
    elif found != expected or type(found) is not type(expected):
        yield f"{path}: {str(found)[:600]} for {str(expected)[:600]}"


def assert_same(door, found, expected):
    assert isinstance(found, dict | list), f"{door} refused: {found}"
    assert not (faults := list(differences(found, expected))), f"{door}: " + "\n".join(faults[:4])


def without_files(result):
    """The library was given no files, so it has no hashes and no encoding to warn of."""
    warnings = [one for one in result["warnings"] if "encoding_guessed" not in one["code"]]
    result = result | {"warnings": warnings}
    return {name: value for name, value in result.items() if not name.endswith("_sha256")}


@pytest.fixture(autouse=True)
def one_thread():
    """A booster may raise OpenMP's threads for the whole process, which slows tiny fits down."""
    with _THREADS.limit(limits=1):
        yield


@pytest.fixture(scope="module")
def client(api):
    with Client(str(api.base_url)) as client:
        yield client


@pytest.mark.parametrize(
    ("number", "method"), [(n, list(METHODS)[n % len(METHODS)]) for n in range(DRAWS)]
)
def test_every_door_gives_the_same_answer(
    api, client, number, method, tmp_path, monkeypatch, capsys
):
    for attempt in range(_MOST_TRIES):
        (folder := tmp_path / str(attempt)).mkdir()
        monkeypatch.chdir(folder)
        random = np.random.default_rng([number, attempt])
        request = draw_request(random, method, has_params=number // len(METHODS) % 2)
        try:
            expected = from_library(request)
            break
        except core.InputError as error:
            refusal = error
        with pytest.raises((ServiceError, core.InputError)) as refused:
            client.result(submit(client, request))
        assert refused.value.code == refusal.code, (refused.value, refusal)
        assert isinstance(from_command_line(request, capsys), str), refusal
    else:
        pytest.fail(f"The library refused every draw, the last with: {refusal}")

    job = submit(client, request)
    printed, stored = from_command_line(request, capsys), api.result(job.id)
    assert_same("the command line", printed, stored)
    assert_same("the job", without_files(stored), without_files(expected))
    if field := _LIVE_FIELDS.get(method):
        # The rows as the console gets them, and as a program that holds the frame sends them.
        shown = api.get(f"/v1/datasets/{job.dataset}/rows", params={"limit": 100}).json()["rows"]
        for rows in (shown, json_rows(request.tables["dataset"].X)):
            live = from_live_route(api, job, request, rows)
            assert_same("the live route", live[field], stored[field])
