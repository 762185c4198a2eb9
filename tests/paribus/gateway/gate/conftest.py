import hashlib
import json

import pytest

from support.stack import serve
from tests.helpers.gating import LOANS, lender


@pytest.fixture(scope="package")
def lenders(tmp_path_factory):
    """A stack of its own, since decisions cannot be deleted and would use up a shared quota."""
    folder = tmp_path_factory.mktemp("lenders")
    keys = [
        {"tenant": "lender", "name": role, "role": role}
        | {"sha256": hashlib.sha256(f"{role}-key".encode()).hexdigest()}
        for role in ("writer", "admin")
    ]
    (file := folder / "keys.json").write_text(json.dumps({"keys": keys}))
    settings = {"keys_file": file, "api_keys": "other:stranger-key", "explainers": 0}
    with serve(folder / "data", **settings) as api:
        yield api


@pytest.fixture
def admin(lenders):
    with lenders.with_key("admin-key") as api:
        yield api


@pytest.fixture
def writer(lenders):
    with lenders.with_key("writer-key") as api:
        yield api


@pytest.fixture
def stranger(lenders):
    with lenders.with_key("stranger-key") as api:
        yield api


@pytest.fixture
def loans(writer):
    return writer.add_table(LOANS)


@pytest.fixture
def model(writer):
    return writer.inspected(writer.add_model(lender()))["id"]
