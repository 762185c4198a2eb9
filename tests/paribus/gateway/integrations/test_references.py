"""Datasets by reference, labels, and the settings that allow things."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from obstore.store import S3Store
from pydantic import ValidationError

from paribus import Client
from paribus.config.launch_settings import LaunchSettings
from paribus.config.settings import Settings
from paribus.gateway.mlflow.addresses import require_access
from support.s3 import BUCKET
from support.stack import assert_problem
from tests.helpers.steps import MOST_BYTES, ROWS, fitted, listed, submitted

CSV = "zip;n\n007;1,5\n010;2,5\n"


def asked(api, uri, **query):
    return api.post("/v1/datasets", json={"uri": uri}, params=query)


def rows_of(api, reply):
    assert reply.status_code == 201, reply.text
    return api.get(f"/v1/datasets/{reply.json()['id']}/rows?limit=1000").json()["rows"]


@pytest.fixture(scope="module")
def lake(world):
    for name in ("ann/a b.csv", "ann/folder/x.csv", "anne/x.csv", "secret.csv"):
        (world.lake / name).parent.mkdir(parents=True, exist_ok=True)
        (world.lake / name).write_text(CSV)
    (world.lake / "ann/in.csv").symlink_to("folder/x.csv")
    (world.lake / "ann/out.csv").symlink_to("../secret.csv")
    (world.lake / "ann/up").symlink_to("..")
    (world.lake / "ann/large.csv").write_text("1\n" * MOST_BYTES)
    os.mkfifo(world.lake / "ann/pipe")
    return world.lake.as_uri()


def test_a_listed_file_is_copied_and_read_as_an_upload(ann, lake):
    reply = asked(ann, uri := f"{lake}/ann/a%20b.csv", types='{"zip": "text"}', name="zips")
    assert rows_of(ann, reply) == [{"zip": "007", "n": 1.5}, {"zip": "010", "n": 2.5}]
    assert (reply.json()["source"]["uri"], reply.json()["name"]) == (uri, "zips")
    assert reply.json()["sha256"] == ann.created("/v1/datasets", CSV)["sha256"]
    assert len(rows_of(ann, asked(ann, f"{lake}/ann/in.csv"))) == 2


@pytest.mark.parametrize(
    ("path", "status", "code", "cause"),
    [
        ("secret.csv", 403, "forbidden", "PARIBUS_DATASET_PREFIXES"),
        ("absent.csv", 403, "forbidden", "outside"),
        ("anne/x.csv", 403, "forbidden", "outside"),
        ("ann/out.csv", 403, "forbidden", "outside"),
        ("ann/up/secret.csv", 403, "forbidden", "outside"),
        ("ann/../secret.csv", 422, "invalid_request", "without"),
        ("ann/%2e%2e%2fsecret.csv", 422, "invalid_request", "without"),
        ("ann/x%00", 422, "invalid_request", "one file"),
        ("ann/absent.csv", 404, "not_found", "No such file"),
        ("ann/" + "x" * 300, 404, "not_found", "too long"),
        ("ann/folder", 422, "unreadable_table", "'x.csv' is no sound Parquet"),
        ("ann/pipe", 404, "not_found", "no plain file"),
        ("ann/large.csv", 413, "too_large", "PARIBUS_MAX_UPLOAD_BYTES"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_any_other_path_is_refused(ann, lake, path, status, code, cause):
    assert_problem(asked(ann, f"{lake}/{path}"), status, code, cause)


def test_prefixes_belong_to_tenants_and_never_reach_the_services_own_data(world, lake, rows):
    assert_problem(asked(world.eve, f"{lake}/ann/in.csv"), 403, "forbidden", r"\(none\)")
    assert asked(world.bob, f"{lake}/secret.csv").status_code == 201
    blob = next(world.api.data_dir.glob("blobs/*"))
    assert_problem(asked(world.bob, blob.as_uri()), 403, "forbidden", "outside")
    assert_problem(asked(world.bob, f"{world.receiver.url}/x"), 422, "invalid_request", "s3://")


def test_a_listed_object_is_read_from_its_bucket(world, ann, bucket):
    store, url = S3Store(BUCKET, client_options={"allow_http": True}), f"s3://{BUCKET}"
    ROWS.to_parquet(file := io.BytesIO())
    for name in ("ann/day=1/a b.parquet", "anne/x.parquet"):
        store.put(name, file.getvalue())
    store.put("ann/large.csv", b"1\n" * MOST_BYTES)
    with Client(world.url, "key-of-ann") as client:
        dataset = client.import_dataset(f"{url}/ann/day=1/a b.parquet")
    found = ann.get(f"/v1/datasets/{dataset.id}/rows?limit=1000").json()["rows"]
    pd.testing.assert_frame_equal(pd.DataFrame(found), ROWS.assign(day=1))
    assert_problem(asked(ann, f"{url}/ann/absent"), 404, "not_found", "no such object")
    assert_problem(asked(ann, f"{url}/ann/large.csv"), 413, "too_large", "500,000")
    world.storage.is_cut = True
    try:
        assert_problem(asked(ann, f"{url}/ann/large.csv"), 503, "unavailable", "bucket")
        # A 403 and not a 503, so the bucket was not asked.
        assert_problem(asked(ann, f"{url}/anne/x.parquet"), 403, "forbidden", "outside")
    finally:
        world.storage.is_cut = False


@pytest.mark.parametrize("storage", ["disk", "bucket"])
def test_a_folder_is_read_with_its_partitions_columns_and_filter(
    world, ann, lake, storage, request
):
    table = ROWS.assign(year=2023 + ROWS.index % 2, kind=np.where(ROWS.index % 3, "a b", "c"))
    table.to_parquet(folder := world.lake / "ann" / storage, partition_cols=["year"], index=False)
    (folder / "_SUCCESS").write_text("done")
    uri = f"{folder.as_uri()}/"
    if storage == "bucket":
        request.getfixturevalue("bucket")
        store, uri = S3Store(BUCKET, client_options={"allow_http": True}), f"s3://{BUCKET}/ann/t"
        for file in filter(Path.is_file, folder.rglob("*")):
            store.put(f"ann/t/{file.relative_to(folder)}", file)
        store.put("ann/t2/x.parquet", b"a neighbour")
    columns, where = ["year", ROWS.columns[0]], {"year": [2024], "kind": ["c"]}
    with Client(world.url, "key-of-ann") as client:
        assert client.import_dataset(uri).n_rows == len(table)
        dataset = client.import_dataset(uri, columns=columns, where=where)
    assert (dataset.source.columns, dataset.source.where) == (columns, where)
    found = ann.get(f"/v1/datasets/{dataset.id}/rows?limit=1000").json()["rows"]
    assert found == table.query("year == 2024 and kind == 'c'")[columns].to_dict("records")


@pytest.mark.parametrize(
    ("leads_to", "status"), [("../../secret.csv", 403), ("../..", 403), (".", 422)]
)
def test_a_link_in_a_folder_leads_neither_out_nor_in_circles(world, ann, lake, leads_to, status):
    (folder := world.lake / "ann" / f"linked{len(leads_to)}").mkdir()
    (folder / "link").symlink_to(leads_to)
    assert asked(ann, folder.as_uri()).status_code == status


def test_a_json_table_with_a_column_named_uri_is_still_a_table(ann):
    reply = ann.post("/v1/datasets", json={"uri": ["a", "b"], "n": [1, 2]})
    assert rows_of(ann, reply) == [{"uri": "a", "n": 1}, {"uri": "b", "n": 2}]
    slip = ann.post("/v1/datasets", json={"url": "s3://a/b"})
    assert_problem(slip, 422, "invalid_request", "uri: Field required.*url: There is no such")


def test_labels_filter_every_list(world, ann):
    labels = {"ticket": "a=b, é", "platform/id": "7"}
    pairs = [f"{key}={value}" for key, value in labels.items()]
    with Client(world.url, "key-of-ann") as client:
        model = client.upload_model(fitted(), labels=labels)
        dataset = client.upload_dataset(ROWS, labels=labels)
        job = client.submit(model, dataset, method="ale", labels=labels)
        other = submitted(ann, model.id, dataset.id, labels={"platform/id": "7"})
        assert [one.id for one in client.jobs(labels={"platform/id": "7"})] == [other, job.id]
    for kind, record in (("models", model), ("datasets", dataset), ("jobs", job)):
        assert [(one["id"], one["labels"]) for one in listed(ann, kind, *pairs)] == [
            (record.id, labels)
        ]
        assert listed(ann, kind, "platform/id=8") == listed(world.bob, kind, *pairs) == []


def test_bad_labels_are_refused(ann, uploaded):
    for pairs in (["no-value"], ["a b=1"], ["a=1", "a=2"], [f"k{n}=" for n in range(33)]):
        reply = ann.post("/v1/datasets", content=CSV, params={"label": pairs})
        assert_problem(reply, 422, "invalid_request", "label")
    for labels in ({"a": 1}, {"": "1"}, {"a": "line\nbreak"}, {"a": "x" * 257}):
        job = {"model": uploaded, "method": "tree_importance", "labels": labels}
        assert_problem(ann.post("/v1/jobs", json=job), 422, "invalid_request", "labels")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("mlflow_url", "http://me:hunter2@127.0.0.1", "credentials go in MLFLOW_"),
        ("mlflow_models", "churn", "entry 1 must be tenant:name"),
        ("callback_hosts", "hooks.example:443", "must be tenant:host"),
        ("callback_hosts", "a:https://hooks.example", "must be tenant:host"),
        ("callback_secrets", "a:whsec_hunter2", "at least 24 bytes"),
        ("dataset_prefixes", "s3://lake/risk", "must be tenant:s3://"),
        ("dataset_prefixes", "a:file:///data/../etc", "must be tenant:s3://"),
    ],
)
def test_a_bad_setting_is_refused_without_its_secret(name, value, cause):
    with pytest.raises(ValidationError, match=cause) as caught:
        LaunchSettings(**{name: value})
    assert "hunter2" not in str(caught.value)


def test_the_whole_registry_is_open_only_without_keys_and_a_list():
    url = "http://127.0.0.1:5000"
    require_access(Settings(mlflow_url=url), "default", None)
    for settings, cause in [
        (Settings(), "PARIBUS_MLFLOW_URL"),
        (Settings(mlflow_url=url, api_keys="default:key"), "PARIBUS_MLFLOW_MODELS"),
        (Settings(mlflow_url=url, mlflow_models="default:c.urn"), "PARIBUS_MLFLOW_MODELS"),
    ]:
        with pytest.raises(ValueError, match=cause):
            require_access(settings, "default", "churn")
