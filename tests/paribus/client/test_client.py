import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import lightgbm
import pandas as pd
import pytest
import xgboost

import interpret_core
from interpret_core import InputError
from paribus import Client, ServiceError
from support.samples import uniform
from support.stack import free_port
from tests.helpers.scripted import Script
from tests.helpers.stacks import KEY

# What only a service can say: which files it had, and that its copy matches the live object.
_HASHES = {"model_sha256", "against_sha256", "dataset_sha256", "prediction_checks"}


@pytest.fixture
def client(keyed):
    with Client(keyed.url, KEY) as client:
        yield client


@contextmanager
def lossy_proxy(api):
    """Passes every request on, but loses the reply to the first POST on each path."""
    lost = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {k: v for k, v in self.headers.items() if k in ("Idempotency-Key", "Prefer")}
            reply = api.request(self.command, self.path, content=body, headers=headers)
            if self.command == "POST" and self.path not in lost:
                lost.append(self.path)
                return
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", lost
        server.shutdown()


def test_it_gives_the_librarys_own_results(client, rivals):
    model, old, table = rivals
    X, y = table.drop(columns="spend"), table.spend
    for remote, local in [
        (
            client.explain(model, table, target="spend", top=2),
            interpret_core.report(model, X, y, top=2),
        ),
        (
            client.compare(model, old, table, target="spend"),
            interpret_core.compare(model, old, X, y),
        ),
    ]:
        assert type(remote) is type(local)
        assert remote.model_dump(exclude=_HASHES) == local.model_dump(exclude=_HASHES)
    assert len({remote.model_sha256, remote.against_sha256, remote.dataset_sha256} - {None}) == 3


def test_native_boosters(client):
    X = uniform(100)
    for booster in (
        lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, X.b), 2),
        xgboost.train({}, xgboost.DMatrix(X, X.b), 2),
    ):
        assert client.explain(booster, method="tree_importance").importances[1].mean > 0.9


def test_a_lost_reply_makes_no_second_version_and_no_second_job(keyed, rivals):
    with lossy_proxy(keyed) as (url, lost), Client(url) as client:
        model = client.upload_model(rivals[0], "once")
        dataset = client.upload_dataset(rivals[2], "once")
        assert client.explain("once", dataset, method="ale", features=["age"]).effects
    assert (len(lost), model.version, dataset.version) == (3, 1, 1)
    assert len(keyed.get("/v1/jobs", params={"model": model.id}).json()["items"]) == 1


def test_waiting_progress_and_cancelling(client, keyed, tmp_path):
    script, seen = Script(keyed, tmp_path), []
    job = script.start(hold="a")
    with pytest.raises(TimeoutError, match=job):
        client.wait(job, timeout=0.1)
    assert client.cancel(job).status == "cancelled"
    script.release()
    assert job in [one.id for one in client.jobs("cancelled")]
    with pytest.raises(ServiceError, match="was cancelled"):
        client.result(job)
    client.wait(script.start(), progress=lambda *told: seen.append(told))
    assert seen[-1] == (6, 6)


def test_errors_carry_the_problems_detail(client, keyed, rivals):
    model, _, table = rivals
    with pytest.raises(ServiceError, match="Did you mean 'spend'") as refused:
        client.explain(model, table, target="spent")
    assert (refused.value.code, refused.value.status) == ("unknown_column", 422)
    with pytest.raises(ServiceError, match="finite numbers") as failed:
        client.explain(model, table.assign(town=table.city), target="town")
    assert failed.value.code == "invalid_target"
    with pytest.raises(ServiceError, match="pass it as a Path"):
        client.explain(__file__, table, target="spend")
    for url, key, code in [
        (keyed.url, "wrong", "unauthorized"),
        (f"http://127.0.0.1:{free_port()}", KEY, "unreachable"),
    ]:
        with pytest.raises(ServiceError) as error, Client(url, key, retries=1) as other:
            other.explain(model, table, target="spend")
        assert error.value.code == code


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"method": "alee"}, "Did you mean 'ale'"),
        ({"topp": 1}, "topp: There is no such field"),
        ({"model": {}}, "dict cannot predict"),
        ({"dataset": [[1]]}, "Pass a DataFrame"),
        ({"dataset": pd.DataFrame({"a": [1, "b"]})}, "one type"),
    ],
)
def test_what_cannot_be_sent(client, change, cause):
    with pytest.raises(InputError, match=cause):
        client.submit(**{"model": "any", "dataset": "any"} | change)


def test_rows_are_explained_at_once_or_by_a_job(client, rivals, tmp_path):
    fitted, X = rivals[0], rivals[2].drop(columns="spend")
    expected = interpret_core.shapley(fitted, X[:3], reference=X).attributions[0].values
    model, reference = client.upload_model(fitted), client.upload_dataset(X)
    for rows in (X[:3], X.iloc[0], X.iloc[0].to_dict(), X[:3].to_dict("records")):
        found = client.explain_rows(model, rows, reference=reference).attributions[0].values
        assert found == [pytest.approx(row) for row in expected[: len(found)]]
    with pytest.raises(InputError, match="'age' holds inf"):
        client.explain_rows(model, X[:1].assign(age=float("inf")), reference=reference)

    job = client.submit(fitted, X[:3], method="shapley", reference=X, rows=1)
    assert client.rows(job)[list(X)].to_numpy().tolist() == list(map(pytest.approx, expected))
    client.save_rows(job, tmp_path / "rows.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "rows.parquet"), client.rows(job))
    with pytest.raises(ServiceError, match="no values for each row"):
        client.save_rows(client.submit(model, reference, method="ale"), tmp_path / "ale.csv")
    assert [file.name for file in tmp_path.iterdir()] == ["rows.parquet"]


def test_what_it_uploads_by_itself_goes_with_its_job(client, keyed, rivals):
    model, old, table = rivals
    kept = client.upload_model(old), client.upload_dataset(table)
    jobs = [
        client.submit(model, table, method="compare", against=old, target="spend"),
        client.submit(kept[0], kept[1], method="shapley", reference=table[:9], rows=1),
    ]
    own = [f"models/{jobs[0].model}", f"models/{jobs[0].against}", f"datasets/{jobs[0].dataset}"]
    own.append(f"datasets/{jobs[1].reference}")
    for job in jobs:
        client.result(job)
    assert {keyed.status(f"/v1/{path}") for path in own} == {200}
    for job in jobs:
        keyed.delete(f"/v1/jobs/{job.id}")
    assert {keyed.status(f"/v1/{path}") for path in own} == {404}
    assert {keyed.status(f"/v1/{one.kind}s/{one.id}") for one in kept} == {200}


def test_options_for_reading_a_table(client, tmp_path):
    (file := tmp_path / "towns.csv").write_text("zip,Łódź\n10115,01/02/2024\n", "cp1250")
    options = {"encoding": "cp1250", "date_order": "day_first", "types": {"zip": "text"}}
    columns = client.upload_dataset(file, **options).columns
    assert [(one.name, one.type) for one in columns] == [("zip", "text"), ("Łódź", "datetime")]
    with pytest.raises(InputError, match="encodng"):
        client.upload_dataset(file, encodng="cp1250")


def test_a_frame_reaches_the_model_as_it_is_written(client, rivals):
    model, _, table = rivals
    shouted = table.assign(city=table.city.str.upper())
    found = client.explain(model, shouted, method="performance", target="spend", metrics=["r2"])
    assert found.scores[0].value == pytest.approx(model.score(shouted, table.spend))
    assert found.scores[0].value < model.score(table, table.spend)
