"""Jobs with a `reference`, and the values of all their rows."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from interpret_core import drift
from support.samples import uniform
from support.stack import assert_problem, eventually

SLOPES = np.array([2.0, -3.0, 0.5])


def submit(api, model, dataset, reference, method="shapley", **fields):
    request = {"model": model, "dataset": dataset, "reference": reference, "method": method}
    return api.post("/v1/jobs", json=request | fields)


@pytest.mark.parametrize("n_rows", [1, 70_000])
def test_all_rows_come_as_parquet_and_csv(api, n_rows):
    names = ["=a", "row", "c"]
    X, earlier = uniform(n_rows, names), uniform(40, names, seed=1)
    model = api.add_model(LinearRegression().fit(earlier, earlier @ SLOPES))
    reference = api.add_parquet(earlier, name="earlier")
    job = submit(api, model, api.add_parquet(X.assign(y=1)), "earlier", target="y").json()
    assert job["reference"] == reference
    result = api.result(job["id"])
    assert result["reference_sha256"] == api.get(f"/v1/datasets/{reference}").json()["sha256"]

    found = pd.read_parquet(io.BytesIO(api.get(f"/v1/jobs/{job['id']}/rows").content))
    assert list(found.row_) == list(range(n_rows))
    np.testing.assert_allclose(found[names], (X - earlier.mean()) * SLOPES, atol=1e-9)
    assert found[names][:1000].to_numpy().tolist() == result["attributions"][0]["values"]
    if n_rows > 1000:
        sampled = result["sample"]["rows"]
        assert np.ptp(sampled) > 0.9 * n_rows
        assert [found[names].iloc[sampled].to_numpy().tolist()] == result["sample"]["values"]
    text = api.get(f"/v1/jobs/{job['id']}/rows?format=csv").text
    assert text.startswith("row_,output,base,prediction,'=a,row,c\r\n0,,")
    as_text = pd.read_csv(io.StringIO(text), float_precision="round_trip").drop(columns="output")
    np.testing.assert_allclose(as_text, found.drop(columns="output"), rtol=1e-12)
    assert set(api.redis.hkeys(f"paribus:files:{job['id']}")) - {"result"} == {"rows"}


def test_drift_scores_and_weighs_the_reference_by_the_jobs_own_columns(api):
    then, now = uniform(200, "abcyw", seed=1), uniform(150, "abcyw") + 0.5
    line = LinearRegression().fit(then[list("abc")], then.y)
    tables = api.add_parquet(now), api.add_parquet(then)
    job = submit(api, api.add_model(line), *tables, "drift", target="y", weight="w").json()
    given = {"reference": then, "reference_y": then.y, "reference_weight": then.w}
    expected = drift(line, now, now.y, now.w, **given).model_dump(mode="json")
    result = api.result(job["id"])
    assert [one["code"] for one in result["findings"]] == [
        "score_dropped",
        "drift",
        "outside_training_range",
    ]
    assert all(result[part] == expected[part] for part in ("scores", "change", "features"))
    api.inspected(job["model"])  # A job may end first, and only the model's facts refuse at once.
    refused = submit(api, job["model"], tables[0], None, "drift")
    assert_problem(refused, 422, "dataset_required", "'reference'")


def test_a_job_holds_its_reference_and_a_cancelled_one_leaves_no_file(api, script):
    (script.folder / "hold-a").touch()
    reference = api.add_table(script.X[:5])
    job = submit(api, script.model, script.dataset, reference).json()["id"]
    eventually(lambda: script.calls("a"))
    assert_problem(api.delete(f"/v1/datasets/{reference}"), 409, "in_use", job)
    assert_problem(api.get(f"/v1/jobs/{job}/rows"), 409, "result_not_ready", "Prefer")
    api.post(f"/v1/jobs/{job}/cancel")
    assert_problem(api.get(f"/v1/jobs/{job}/rows"), 409, "no_result", "cancelled")
    assert api.delete(f"/v1/datasets/{reference}").is_success
    assert not api.redis.exists(f"paribus:files:{job}")


def test_refusals(api, shop):
    lacking = api.add_table(pd.DataFrame({"age": [1], "spend": [1]}))
    about = "^For the rows in 'reference'.*"
    assert_problem(submit(api, *shop, lacking), 422, "missing_column", about + "'income'")
    reply = submit(api, *shop, lacking, target="spend", offset="weight")
    assert_problem(reply, 422, "unknown_column", about + "'offset'")
    assert_problem(submit(api, *shop, "nothing"), 404, "not_found", "no dataset 'nothing'")
    assert_problem(submit(api, *shop, shop[1], "ale"), 422, "invalid_request", "^reference")
    reply = api.get(f"/v1/jobs/{api.start(*shop, 'ale')}/rows")
    assert_problem(reply, 409, "no_result", "ale gives no values.*shapley")
