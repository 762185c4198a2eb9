import hashlib
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from support.samples import uniform
from support.stack import assert_problem, eventually

X = uniform(20)
CSV = b"id,height,member,city,since\n1,1.5,true,Oslo,2024-01-31\n2,,false,,2024-02-01\n"


def test_a_dataset_says_how_it_was_read(api):
    reply = api.post("/v1/datasets?name=people", content=CSV)
    dataset = reply.json()
    assert api.get(reply.headers["location"]).json() == dataset
    assert (dataset["name"], dataset["version"], dataset["n_rows"]) == ("people", 1, 2)
    assert (dataset["sha256"], dataset["size"]) == (hashlib.sha256(CSV).hexdigest(), len(CSV))
    assert [tuple(column.values()) for column in dataset["columns"]] == [
        ("id", "integer", 0),
        ("height", "number", 1),
        ("member", "boolean", 0),
        ("city", "text", 1),
        ("since", "datetime", 0),
    ]
    assert api.get(f"/v1/datasets/{dataset['id']}/rows?spellings=false").json()["rows"][1] == {
        "id": 2, "height": None, "member": False, "city": None, "since": "2024-02-01T00:00:00",
    }  # fmt: skip


def test_raw_multipart_chunked_and_parquet_give_the_same_rows(api):
    table = uniform(30)
    text = table.to_csv(index=False).encode()
    ids = [
        api.add_table(table),
        api.add_parquet(table),
        api.post("/v1/datasets", files={"file": ("any.bin", text)}).json()["id"],
        api.post("/v1/datasets", content=iter([text[:100], text[100:]])).json()["id"],
    ]
    for dataset in ids:
        assert api.get(f"/v1/datasets/{dataset}/rows").json()["rows"] == table[:20].to_dict(
            "records"
        )
    assert len(api.get(f"/v1/datasets/{ids[0]}/rows?limit=25").json()["rows"]) == 25


def test_options_override_the_guesses(api):
    dataset = api.created(
        "/v1/datasets", "zip;size\n007;1.234\n", decimal=",", types='{"zip": "text"}'
    )
    assert api.get(f"/v1/datasets/{dataset['id']}/rows").json()["rows"] == [
        {"zip": "007", "size": 1234}
    ]


def test_a_model_is_inspected_by_a_worker(api):
    file = skops.io.dumps(LogisticRegression().fit(X, np.where(X.a > 0.5, "yes", "no")))
    created = api.post("/v1/models", files={"file": file}).json()
    assert (created["status"], created["name"], created["version"]) == ("inspecting", None, None)
    model = api.inspected(created["id"])
    assert (model["status"], model["error"]) == ("ready", None)
    info = model["info"]
    assert (info["task"], info["features"], info["classes"]) == (
        "binary",
        list("abc"),
        ["no", "yes"],
    )


def test_versions_count_up_and_are_never_used_again(api):
    first, second = (api.add_table(X, name="takings") for _ in range(2))
    assert api.get("/v1/datasets/takings").json()["id"] == second
    assert api.get("/v1/datasets/takings:1").json()["id"] == first
    assert_problem(api.delete("/v1/datasets/takings"), 422, "invalid_request", "name:version")
    assert api.delete("/v1/datasets/takings:2").status_code == 204
    assert api.get("/v1/datasets/takings").json()["id"] == first
    assert api.created("/v1/datasets", CSV, name="takings")["version"] == 3
    for gone in (second, "takings:2", "takings:x"):
        assert_problem(api.get(f"/v1/datasets/{gone}"), 404, "not_found", "no dataset")
    assert_problem(api.get(f"/v1/models/{first}"), 404, "not_found", "no model")


def test_pages_hold_every_item_once_while_others_arrive(api):
    ids = [api.add_table(X, name="paged") for _ in range(5)]
    seen, query = [], {"name": "paged", "limit": 2}
    for size in (2, 2, 1):
        page = api.get("/v1/datasets", params=query).json()
        assert len(page["items"]) == size
        seen += [item["id"] for item in page["items"]]
        query["cursor"] = page["next_cursor"]
        api.add_table(X, name="paged")
    assert (seen, query["cursor"]) == (ids[::-1], None)


def test_equal_files_share_a_blob_until_the_last_is_deleted(api):
    def blobs():
        return set((api.data_dir / "blobs").glob("*"))

    before, table = blobs(), uniform(5, seed=99)
    first, second, other = api.add_table(table), api.add_table(table), api.add_table(table[:4])
    own = blobs() - before
    assert len(own) == 2
    api.delete(f"/v1/datasets/{first}")
    api.delete(f"/v1/datasets/{other}")
    eventually(lambda: len(own & blobs()) == 1)
    assert len(api.get(f"/v1/datasets/{second}/rows").json()["rows"]) == 5
    api.delete(f"/v1/datasets/{second}")
    eventually(lambda: not own & blobs())


@pytest.mark.parametrize(
    ("path", "request_", "status", "code", "cause"),
    [
        (
            "models",
            {"content": pickle.dumps(LinearRegression())},
            422,
            "pickled_model",
            "skops.io.dump",
        ),
        ("models", {"content": b""}, 422, "unreadable_model", "empty"),
        ("models", {"content": CSV}, 422, "unreadable_model", "skops"),
        ("datasets", {"content": b""}, 422, "unreadable_table", "empty"),
        ("datasets", {"content": b"PAR1" + bytes(50)}, 422, "unreadable_table", "Parquet"),
        ("datasets", {"content": b"a,b\n1,2\n3,4,5\n6,7\n"}, 422, "unreadable_table", "3"),
        (
            "datasets",
            {"content": iter([bytes(2**20)] * 21)},
            413,
            "too_large",
            "PARIBUS_MAX_UPLOAD_BYTES",
        ),
        ("datasets", {"files": {"data": CSV}}, 422, "invalid_request", "field 'file'"),
        (
            "datasets",
            {"content": CSV, "headers": {"content-type": "multipart/form-data"}},
            422,
            "invalid_request",
            "boundary",
        ),
        ("datasets?name=a:b", {"content": CSV}, 422, "invalid_request", "name"),
        ("datasets?name=ds_1", {"content": CSV}, 422, "invalid_request", "may not start"),
        (
            "datasets?nmae=x",
            {"content": CSV},
            422,
            "invalid_request",
            "nmae: There is no such field",
        ),
        ("datasets?types=[", {"content": CSV}, 422, "invalid_request", "types: Invalid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_and_leaves_nothing(api, path, request_, status, code, cause):
    route = f"/v1/{path.partition('?')[0]}?limit=1"
    newest = [item["id"] for item in api.get(route).json()["items"]]
    assert_problem(api.post(f"/v1/{path}", **request_), status, code, cause)
    assert [item["id"] for item in api.get(route).json()["items"]] == newest
    assert not list((api.data_dir / "incoming").glob("*"))


def damaged():
    model = LinearRegression().fit(X, X.a)
    del model.intercept_
    return model


@pytest.mark.parametrize(
    ("estimator", "code", "cause"),
    [
        (LinearRegression(), "unfitted_model", "not fitted"),
        ({"weights": [1, 2]}, "unsupported_model", "is a dict"),
        (damaged(), "unreadable_model", "does not work.*intercept_"),
        (
            make_pipeline(FunctionTransformer(print), LinearRegression()),
            "untrusted_type",
            "print.*PARIBUS_TRUSTED_TYPES",
        ),
    ],
    ids=["unfitted", "dict", "damaged", "untrusted"],
)
def test_a_bad_model_fails_and_so_do_jobs_that_name_it(api, shop, estimator, code, cause):
    model = api.inspected(api.add_model(estimator))
    assert model["status"] == "failed"
    assert_problem(model["error"], 422, code, cause)
    assert_problem(api.submit(model["id"], shop[1], "ale"), 422, code, cause)
    assert api.explain(*shop, "ale")["effects"]


def test_levels_that_look_like_gaps_or_numbers_stay_levels(api):
    table = pd.DataFrame(
        {"damage": ["None", "NA", "some", None] * 9, "code": ["007", "7", "12"] * 12}
    )
    table["damage"] = table.damage.astype("str")
    y = table.damage.map({"None": 1, "NA": 2, "some": 4}).fillna(8) + table.code.map(
        {"007": 0, "7": 16, "12": 32}
    )
    columns = make_column_transformer((OneHotEncoder(sparse_output=False), ["damage", "code"]))
    model = api.add_model(make_pipeline(columns, LinearRegression()).fit(table, y))
    dataset = api.add_table(table.assign(y=y))
    assert api.explain(model, dataset, "permutation_importance", "y")["baseline"][
        "r2"
    ] == pytest.approx(1)
    damage, code = api.explain(model, dataset, "partial_dependence")["effects"]
    assert (damage["grid"], code["grid"]) == ([["NA", "None", "some"]], [["007", "12", "7"]])
    assert damage["missing"] == {"rows": 9, "value": pytest.approx(8 + 16)}


def test_labels_and_names_match_by_spelling_with_a_warning(api):
    labels = np.where(X.a > 0.5, "Café", "None")
    estimator = LogisticRegression().fit(X, labels)
    table = X.rename(columns=str.upper).assign(y=np.where(X.a > 0.5, "CAFE\u0301", "None"))
    result = api.explain(
        api.add_model(estimator), api.add_table(table), "permutation_importance", "Y"
    )
    assert result["baseline"]["accuracy"] == pytest.approx(estimator.score(X, labels))
    assert {warning["code"] for warning in result["warnings"]} == {"name_matched", "level_matched"}


def test_a_file_cut_short_fails_its_inspection(api):
    file = skops.io.dumps(LinearRegression().fit(X, X.a))
    reply = api.post("/v1/models", content=io.BytesIO(file[:-40]), headers={"Prefer": "wait=60"})
    assert_problem(reply.json().get("error", reply), 422, "unreadable_model", "damaged|cut short")


@pytest.mark.parametrize("kind", ["models", "datasets"])
def test_an_idempotency_key_stores_one_upload(api, kind):
    files = {
        "models": [skops.io.dumps(LinearRegression().fit(X, y)) for y in (X.a, X.b)],
        "datasets": ["a\n1\n", "a\n2\n"],
    }[kind]

    def sent(key, file=files[0], name="keyed"):
        return api.post(f"/v1/{kind}?name={name}", content=file, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor() as pool:
        (first,) = {reply.json()["id"] for reply in pool.map(sent, ['a"b', r'"a\"b"'] * 2)}
    assert api.get(f"/v1/{kind}/keyed").json()["version"] == 1
    for other in (sent('a"b', files[1]), sent('a"b', name="other")):
        assert_problem(other, 422, "idempotency_key_reused", "new key")
    assert api.delete(f"/v1/{kind}/{first}").status_code == 204
    assert sent('a"b', files[1]).json()["version"] == 2
