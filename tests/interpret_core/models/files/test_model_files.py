import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

from interpret_core.models.files import detect_model_format, load_model, saved_with
from support.zoo import ZOO
from tests.interpret_core.models.files.older_versions.write import X, Y

OLDER = Path(__file__).with_name("older_versions")


@pytest.mark.parametrize("name", ZOO)
def test_the_zoo_predicts_as_for_its_owner(reload, name):
    model, features, _ = ZOO[name]()
    loaded = reload(model)
    assert saved_with(loaded) is None
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            expected = getattr(model, method)(features)
            np.testing.assert_array_equal(getattr(loaded, method)(features), expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("version", ["1.7.2", "1.8.0"])
def test_older_files_predict_as_they_did_and_refit(version):
    model = load_model(OLDER / f"{version}.skops")
    assert saved_with(model) == version
    np.testing.assert_allclose(model.predict_proba(X), model.expected_, rtol=1e-9)
    assert clone(model).fit(X, Y).score(X, Y) > 0.8


def test_an_older_file_that_fails_names_both_versions(file_of, refusal):
    buffer = io.BytesIO()
    with zipfile.ZipFile(OLDER / "1.7.2.skops") as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'"node_count"', b'"renamed"'))
    message = refusal(load_model, file_of(buffer.getvalue()))
    assert message.startswith("incompatible_version")
    assert f"scikit-learn 1.7.2, and {sklearn.__version__} is installed" in message


def test_an_untrusted_type_is_named_and_can_be_allowed(reload, refusal):
    model = FunctionTransformer(json.dumps)
    message = refusal(reload, model)
    assert message.startswith("untrusted_type")
    assert "'json.dumps'" in message
    assert "PARIBUS_TRUSTED_TYPES" in message
    assert reload(model, trusted_types=["json.dumps"]).func is json.dumps


def test_other_objects_come_back_as_they_are(reload):
    assert reload({"a": [1]}) == {"a": [1]}
    assert reload(Ridge(alpha=3)).alpha == 3
    assert reload(SimpleImputer(missing_values=pd.NA)).missing_values is pd.NA


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("form", [0, 2, 5, "plain", "zlib", "gzip", "bz2", "lzma", "xz"])
def test_a_pickle_is_recognised_without_being_loaded(tmp_path, refusal, form):
    path, tripwire = tmp_path / "upload", Tripwire(tmp_path / "loaded")
    if isinstance(form, int):
        path.write_bytes(pickle.dumps(tripwire, protocol=form))
    else:
        joblib.dump(tripwire, path, compress=0 if form == "plain" else (form, 3))
    message = refusal(load_model, path)
    assert message.startswith("pickled_model")
    assert "skops.io.dump(joblib.load(" in message
    assert not tripwire.path.exists()


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b'{"a": 1}', b"PK\x03\x04", b"\0" * 99])
def test_other_files_are_refused(file_of, refusal, content):
    assert refusal(detect_model_format, file_of(content)).startswith("unreadable_model")


@pytest.mark.parametrize(
    "schema", ["", "5", "[]", "{}", '{"protocol": 999}', pytest.param("[" * 100_000, id="deep")]
)
def test_a_broken_schema_is_refused(file_of, refusal, schema):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("schema.json", schema)
    assert refusal(load_model, file_of(buffer.getvalue())).startswith("unreadable_model")


def test_detection_imports_no_model_library(file_of):
    program = (
        "import pathlib, sys; from interpret_core.models.files import detect_model_format;"
        "print(detect_model_format(pathlib.Path(sys.argv[1])),"
        "{'skops', 'lightgbm', 'xgboost'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, file_of(skops.io.dumps(Ridge()))]
    assert subprocess.check_output(command, text=True) == "skops set()\n"
