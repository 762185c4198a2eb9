"""Pickles for tests and benchmarks, and a worker's way of opening them."""

import hashlib
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from functools import cache

import cloudpickle
import pytest

from interpret_core.models.files import detect_model_format
from paribus.config.settings import Settings
from paribus.schemas import records
from paribus_worker.runtimes.opening import open_stored


def by_value(model, *modules):
    """With the code of these modules, which a sandbox cannot import."""
    for module in modules:
        cloudpickle.register_pickle_by_value(sys.modules[module])
    try:
        return cloudpickle.dumps(model)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(sys.modules[module])


@cache
def _has_bubblewrap():
    trial = ["bwrap", "--unshare-all", "--disable-userns", "--unshare-user", "--bind", "/", "/"]
    return shutil.which("bwrap") and subprocess.run([*trial, "true"]).returncode == 0


def require_bubblewrap():
    if not _has_bubblewrap():
        assert not os.environ.get("CI"), "CI must install bubblewrap"
        pytest.skip("bubblewrap is not installed, or may not make user namespaces")


def worker_settings(folder, **settings):
    return Settings(**{"data_dir": folder / "data", "pickle_tenants": "*"} | settings)


def opened(content, settings, **options):
    """As a worker opens an upload that it is to inspect."""
    if settings.sandbox == "bubblewrap":
        require_bubblewrap()
    sha256 = hashlib.sha256(content).hexdigest()
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    (file := settings.data_dir / sha256).write_bytes(content)
    record = records.Model(
        **dict.fromkeys(["name", "version", "info", "error"]),
        id=records.Model.new_id(),
        created_at=datetime.now(UTC),
        sha256=sha256,
        size=len(content),
        format=detect_model_format(file),
        options=options,
        status="inspecting",
    )
    return open_stored(file, record, "team", settings)


def predictions(model, rows, response="prediction"):
    return model.respond(model.inputs(rows), [response])[response]
