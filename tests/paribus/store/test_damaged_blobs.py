"""A blob that is not what was stored is never used, and a new upload mends it."""

import json

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import LinearRegression

from interpret_core import InputError
from interpret_core.tables import read_table
from paribus.store.blobs import FolderBlobs, blob_address, sha256_of
from support.samples import uniform
from support.stack import assert_problem


def flipped(content, bit):
    damaged = bytearray(content)
    damaged[bit // 8] ^= 1 << bit % 8
    return bytes(damaged)


def test_no_flipped_bit_of_a_stored_table_goes_unnoticed(tmp_path):
    uniform(100).to_csv(tmp_path / "rows.csv", index=False)
    read_table(tmp_path / "rows.csv").save(stored := tmp_path / "stored")
    content, blobs = stored.read_bytes(), FolderBlobs(tmp_path)
    blob = f"{blob_address('ann', sha256_of(stored))}-ds_1"
    record = {"blob": blob, "tenant": "ann", "kind": "dataset", "id": "ds_1"}
    blobs.put(blob, stored)
    with blobs.checked(record) as file:
        assert file.read_bytes() == content
    bits = np.random.default_rng(0).choice(8 * len(content), 200, replace=False)
    for damaged in (b"", content[:-1], content + b"\0", *(flipped(content, bit) for bit in bits)):
        file.write_bytes(damaged)
        with pytest.raises(InputError, match="ds_1 is damaged"), blobs.checked(record):
            pass


def spoil(api, record_id, fault):
    file = api.data_dir / "blobs" / api.redis.hget(f"paribus:item:{record_id}", "blob")
    if fault == "missing":
        file.unlink()
    else:
        file.write_bytes(flipped(file.read_bytes(), 4 * file.stat().st_size))


@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_a_table(api, fault):
    X = uniform(50, seed=[71, ord(fault[0])])
    model, dataset = api.add_model(LinearRegression().fit(X, X.a)), api.add_table(X)
    spoil(api, dataset, fault)
    told = (500, f"{fault}_blob", f"dataset {dataset} is {fault}.*Upload the file again")
    assert_problem(api.get(f"/v1/datasets/{dataset}/rows"), *told)
    assert_problem(api.ended(api.start(model, dataset, "ale"))["error"], *told)
    for mended in (api.add_table(X), dataset):
        assert api.get(f"/v1/datasets/{mended}/rows").json()["rows"] == X[:20].to_dict("records")
        assert api.explain(model, mended, "ale")["n_rows"] == 50


@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_a_model(api, fault):
    X = uniform(50, seed=[72, ord(fault[0])])
    file, dataset = skops.io.dumps(LinearRegression().fit(X, X.a)), api.add_table(X)
    model = api.created("/v1/models", file)["id"]
    assert api.inspected(model)["status"] == "ready"
    spoil(api, model, fault)
    # The worker that inspected it may hold a sound copy, so it is loaded under other options.
    key = f"paribus:item:{model}"
    record = json.loads(api.redis.hget(key, "record")) | {"options": {"features": list("abc")}}
    api.redis.hset(key, "record", json.dumps(record))
    error = api.ended(api.start(model, dataset, "ale"))["error"]
    assert_problem(error, 500, f"{fault}_blob", f"model {model} is {fault}")
    for mended in (api.created("/v1/models", file)["id"], model):
        assert api.explain(mended, dataset, "ale")["n_rows"] == 50
