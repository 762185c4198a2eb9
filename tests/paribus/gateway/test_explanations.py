"""POST /v1/explanations"""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from redis.asyncio import Redis
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LinearRegression

import interpret_core
from interpret_core.tables import read_table
from paribus.config.settings import Settings
from paribus.gateway.explainers import Explainers
from paribus.schemas.explanations import ExplanationRequest
from paribus.store.work.channels import Announcement, channel
from paribus_worker.explaining.rows import RowReader
from support.public_data import public_file
from support.samples import customers, encoded, uniform
from support.stack import assert_problem, eventually
from tests.helpers.scripted import Script
from tests.helpers.spellings import SAVED_AS, spelt_table

ROW = {"age": 40, "income": 2.5, "city": "Oslo", "noise": 0.1}


def explain(api, model, reference, rows, **fields):
    request = {"model": model, "reference": reference, "rows": rows, **fields}
    return api.post("/v1/explanations", json=request)


def attribution(reply):
    assert reply.status_code == 200, reply.text
    (one,) = reply.json()["attributions"]
    return one


def test_a_linear_model_without_names_has_its_closed_form(api):
    X, slopes = uniform(50), np.array([2.0, -3.0, 0.5])
    model = api.add_model(LinearRegression().fit(X.to_numpy(), X @ slopes))
    reference = api.add_parquet(X.assign(y=0, w=np.arange(50)))
    rows = [{"c": 1, "a": 0.25, "b": 7, "id": "x"}, {"a": 0, "b": 0, "c": 0.5}]
    found = attribution(explain(api, model, reference, rows, target="y", weight="w"))
    means = np.average(X, axis=0, weights=np.arange(50))
    expected = slopes * ([[0.25, 7, 1], [0, 0, 0.5]] - means)
    assert np.array(found["values"]) == pytest.approx(expected, abs=1e-9)
    assert found["reasons"][0][0] == {
        "feature": "c",
        "value": 1.0,
        "contribution": pytest.approx(expected[0, 2]),
        "code": None,
        "text": None,
        "protected": False,
    }


def test_each_row_alone_gets_what_the_library_gives_it_in_a_table(api):
    X, y, _ = customers()
    fitted = encoded(X, GradientBoostingClassifier(n_estimators=5)).fit(X, y > y.median())
    model, reference = api.add_model(fitted, name="why"), api.add_parquet(X)
    rows = pd.concat([X[:3], X[3:4].assign(city="Rome")])
    assert rows.income.isna().any()
    expected = interpret_core.shapley(fitted, rows, reference=X).attributions[0]
    for place, row in enumerate(rows.astype(object).where(rows.notna(), None).to_dict("records")):
        reply = explain(api, "why", reference, [row])
        assert attribution(reply)["values"] == [pytest.approx(expected.values[place], abs=1e-9)]
    assert reply.json()["model_sha256"] == api.get(f"/v1/models/{model}").json()["sha256"]
    assert "unseen_levels" in [one["code"] for one in reply.json()["warnings"]]


@pytest.mark.parametrize("saved_as", [*SAVED_AS, "parquet"])
def test_a_tables_own_rows_mean_what_they_mean_in_a_job(api, saved_as):
    X, fitted = spelt_table()
    model = api.add_model(fitted)
    if saved_as == "parquet":
        dataset = api.add_parquet(X)
    else:
        dataset = api.created("/v1/datasets", SAVED_AS[saved_as](X))["id"]
    job = api.explain(model, dataset, "shapley", rows=6)
    (expected,) = job["attributions"]
    assert expected["predictions"] == pytest.approx(fitted.predict(X[:6]))
    rows = api.get(f"/v1/datasets/{dataset}/rows?limit=6").json()["rows"]
    # The rows go together and alone, as /rows gives them and as the model's owner has them.
    own = X[:6].astype(object).where(X[:6].notna(), None).to_dict("records")
    calls = [(0, rows), (0, own), *((place, [row]) for place, row in enumerate(rows))]
    for first, sent in calls:
        reply = explain(api, model, dataset, sent)
        values = expected["values"][first : first + len(sent)]
        assert np.array(attribution(reply)["values"]) == pytest.approx(np.array(values), abs=1e-9)
        assert not reply.json()["warnings"]


def test_a_row_of_german_credit_gets_the_models_own_answer(api):
    path = public_file("data/german_credit.csv")
    table = pd.read_csv(path)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    fitted = encoded(X, GradientBoostingClassifier(n_estimators=5)).fit(X, y)
    dataset = api.created("/v1/datasets", path.read_bytes())["id"]
    rows = api.get(f"/v1/datasets/{dataset}/rows?limit=5").json()["rows"]
    reply = explain(api, api.add_model(fitted), dataset, rows)
    assert attribution(reply)["predictions"] == pytest.approx(fitted.decision_function(X[:5]))


def test_times_are_read_in_the_zone_of_the_reference(tmp_path):
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=4, freq="h", tz="Europe/Oslo")})
    X.to_parquet(tmp_path / "rows")
    reader = RowReader(read_table(tmp_path / "rows"), ["at"])
    for cell in ("2024-01-01T02:00:00+01:00", "2024-01-01T01:00:00Z", "2024-01-01 02:00"):
        assert reader.read([{"at": cell}]).frame["at"].dt.hour.tolist() == [2]


def test_a_row_is_not_mended(api):
    X, fitted = spelt_table()
    model, dataset = api.add_model(fitted), api.add_table(X)
    row = api.get(f"/v1/datasets/{dataset}/rows").json()["rows"][0]
    reply = explain(api, model, dataset, [row | {"member": "Yes"}])
    assert_problem(reply, 422, "prediction_failed", "'Yes' is like its 'yes'")
    assert reply.json()["columns"] == ["member"]
    assert explain(api, model, dataset, [row | {"zip": 1067}]).json()["columns"] == ["zip"]


@pytest.mark.parametrize(
    ("fields", "status", "code", "cause"),
    [
        ({"rows": [{"age": 40, "city": "Oslo", "noise": 0}]}, 422, "missing_column", "'income'"),
        ({"rows": [ROW, {"age": 1}]}, 422, "missing_column", "Row 1 lacks 'income', 'city'"),
        ({"rows": [{}]}, 422, "missing_column", "'age'"),
        ({"rows": [ROW | {"age": "old"}]}, 422, "invalid_data", "'age' holds text"),
        ({"rows": [ROW, ROW | {"age": "old"}]}, 422, "invalid_data", "'age' holds text"),
        ({"rows": [ROW | {"city": 3}]}, 422, "invalid_data", "'city' holds numbers"),
        ({"rows": [ROW | {"age": 10**400}]}, 422, "invalid_data", "'age'"),
        ({"rows": [ROW | {"age": [40]}]}, 422, "invalid_request", "age"),
        ({"rows": []}, 422, "invalid_request", "rows"),
        ({"rows": [ROW] * 101}, 422, "limit_exceeded", "101 rows.*submit a job"),
        ({"rows": [ROW] * 100_000}, 413, "too_large", "submit a job"),
        ({"params": {"groups": {"g": ["agee"]}}}, 422, "unknown_feature", "'age'"),
        ({"reference": "nothing"}, 404, "not_found", "no dataset 'nothing'"),
    ],
)
def test_a_bad_request_is_refused_by_name(api, shop, fields, status, code, cause):
    request = {"model": shop[0], "reference": shop[1], "rows": [ROW]} | fields
    assert_problem(api.post("/v1/explanations", json=request), status, code, cause)


def test_a_number_beyond_the_range_of_floats_is_not_taken_for_a_gap(api, shop):
    request = json.dumps({"model": shop[0], "reference": shop[1], "rows": [ROW]})
    reply = api.post("/v1/explanations", content=request.replace("2.5", "1e999"))
    assert_problem(reply, 422, "invalid_request", "too large a number in 'income'")


def test_a_reference_is_checked_and_not_remembered_once_deleted(api, shop):
    X = customers()[0]
    reply = explain(api, shop[0], api.add_table(X.drop(columns="city")), [ROW])
    assert_problem(reply, 422, "missing_column", "^For the rows in 'reference'.*'city'")
    reference = api.add_table(X)
    assert attribution(explain(api, shop[0], reference, [ROW]))
    api.delete(f"/v1/datasets/{reference}")
    assert_problem(explain(api, shop[0], reference, [ROW]), 404, "not_found", "no dataset")


def test_many_at_once_get_their_own_answers_while_jobs_hold_every_worker(api, shop, script):
    jobs = [script.start(hold="abcdef") for _ in range(4)]
    eventually(lambda: len(set(script.calls())) >= 2)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda age: explain(api, *shop, [ROW | {"age": age}]), range(40)))
    assert [reply.json()["data"][0][0] for reply in replies] == list(range(40))
    assert not any(api.job(job)["finished_at"] for job in jobs)
    for job in jobs:
        api.post(f"/v1/jobs/{job}/cancel")


def holds(file, content):
    with suppress(FileNotFoundError):  # The files of what earlier tests deleted go at any time.
        return content in file.read_bytes()
    return False


def test_nothing_of_the_rows_is_stored_or_logged(service, ann, line):
    row, before = {"a": 0.987654321, "b": 0, "c": 0}, ann.get("/v1/jobs").json()
    eventually(lambda: explain(ann, *line, [row]).is_success)
    files = [service.log, *(one for one in service.data_dir.rglob("*") if one.is_file())]
    assert any(one.suffix == ".aof" for one in files)
    assert not [one for one in files if holds(one, b"0.987654321")]
    assert ann.get("/v1/jobs").json() == before
    assert_problem(explain(service.tenant("bob"), *line, [row]), 404, "not_found", "no model")


def test_an_explainer_that_dies_is_replaced(api, shop, tmp_path):
    """The time limit is long here, since a death that is noticed after it counts as too slow."""
    script = Script(api, tmp_path, "crash")
    reply = explain(api, script.model, script.dataset, [dict.fromkeys("abcdef", 0.5)])
    assert_problem(reply, 503, "unavailable", "ended before")
    api.wait_for_explainers()
    assert attribution(explain(api, *shop, [ROW]))


def test_an_explainer_that_hangs_is_replaced(ann, line, tmp_path):
    script = Script(ann, tmp_path, "lock")
    rows = [dict.fromkeys("abcdef", 0.5)]
    reply = explain(ann, script.model, script.dataset, rows)
    assert_problem(reply, 500, "time_limit", "submit a job")
    ann.wait_for_explainers()
    eventually(lambda: explain(ann, *line, rows).is_success)


def test_explainers_that_went_without_a_word_are_passed_over(api, shop):
    gone = Announcement(worker="killed", explainers=list("abcdefghijklmnop"), serves={"files"})
    assert api.redis.publish(channel(api.redis), gone.model_dump_json())
    assert attribution(explain(api, *shop, [ROW]))


def test_without_an_able_worker_of_its_own_service_it_is_unavailable(api, shop):
    request = ExplanationRequest(model=shop[0], reference=shop[1], rows=[ROW])
    port = api.redis.get_connection_kwargs()["port"]

    async def ask(database, *needs):
        async with Redis(port=port, host="127.0.0.1", db=database, decode_responses=True) as redis:
            explainers = Explainers(redis, Settings())
            listening = asyncio.create_task(explainers.listen())
            try:
                # A request waits only briefly for the first announcement.
                async with asyncio.timeout(60):
                    while database == 0 and not explainers.live():
                        await asyncio.wait([listening], timeout=0.05)
                return await explainers.ask("default", frozenset(needs), request)
            finally:
                listening.cancel()

    async def ask_all():
        asked = [ask(1, "files"), ask(0, "sandboxes", "runtime=old")]
        return await asyncio.gather(*asked, return_exceptions=True)

    elsewhere, unable = asyncio.run(ask_all())
    assert (elsewhere.code, unable.code) == ("unavailable", "unavailable")
    assert "No live worker serves files" in elsewhere.message
    assert "the runtime 'old'" in unable.message
    assert json.loads(asyncio.run(ask(0, "files")))["method"] == "shapley"
