"""Models of other releases, in the Pythons that saved them. These tests install packages."""

import io
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn
from uv import find_uv_bin

from interpret_core import InputError
from interpret_core.limits import Limits
from paribus.schemas.mlflow.folders import MlflowFolder
from paribus_worker.runtimes.sandbox import environments, pythons
from support.pickles import opened, predictions, worker_settings
from support.samples import as_task, customers

OLD = ["scikit-learn==1.3.2", "numpy==1.26.4", "scipy==1.11.4", "pandas==2.1.4", "skops==0.10"]
NEWER = ["scikit-learn==1.5.2", "numpy==1.26.4", "scipy==1.11.4", "pandas==2.1.4"]
# AdaBoost's algorithm of that time is gone, so no later release can stand in for this one.
TRAINING = """
import pickle, pandas, skops.io
from sklearn import compose, ensemble, impute, pipeline, preprocessing

rows = pandas.read_csv("rows.csv")
labels = rows.pop("label")
for name, kind in [("forest", "RandomForestClassifier"), ("boost", "AdaBoostClassifier")]:
    columns = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["city"]), remainder=impute.SimpleImputer()
    )
    model = pipeline.make_pipeline(columns, getattr(ensemble, kind)(n_estimators=5))
    pickle.dump(model.fit(rows, labels), open(name + ".pkl", "wb"))
    skops.io.dump(model, name + ".skops")
    pandas.DataFrame(model.predict_proba(rows)).to_csv(name + ".csv", index=False)
"""
X, Y, _ = customers()

pytestmark = pytest.mark.xdist_group("releases")
has_wheels = pytest.mark.skipif(sys.version_info >= (3, 13), reason="no wheels for this Python")


def train(folder, python, **variables):
    X.assign(label=as_task(Y, "multiclass")).to_csv(folder / "rows.csv", index=False)
    subprocess.run([*python, "-W", "ignore", "-c", TRAINING], cwd=folder, env=variables, check=True)


def assert_as_trained(model, folder, name):
    rows, own = (pd.read_csv(folder / f"{file}.csv") for file in ("rows", name))
    ours = predictions(model, rows.drop(columns="label"), "probability")
    np.testing.assert_allclose(ours, own, atol=1e-12)


def logged(requirements, pickled=b"\x80\x04N.", python=None):
    """The zip of a folder as MLflow's sklearn flavor writes it."""
    flavors = "sklearn: {pickled_model: model.pkl, serialization_format: cloudpickle}"
    flavors += f", python_function: {{python_version: '{python or platform.python_version()}'}}"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("model/MLmodel", f"flavors: {{{flavors}}}")
        archive.writestr("model/model.pkl", pickled)
        archive.writestr("model/requirements.txt", "\n".join(["mlflow==2.9.2", *requirements]))
    return file.getvalue()


def runtime_for(requirements, settings):
    (file := settings.data_dir.with_name("model.zip")).write_bytes(logged(requirements))
    with ExitStack() as held:
        return environments.for_folder(MlflowFolder.read(file, Limits()), settings, held)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    with pytest.MonkeyPatch.context() as patch:  # both environments have the same large wheels
        patch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", str(folder / "wheels")))
        yield folder


@has_wheels
def test_a_named_runtime_opens_what_scikit_learn_1_3_saved(home, tmp_path):
    python = home / "old/bin/python"
    for command in (["venv", "-p", sys.executable, home / "old"], ["pip", "install", "-p", python]):
        packages = OLD if "pip" in command else []
        subprocess.run([find_uv_bin(), "-q", *command, *packages], check=True)
    train(tmp_path, [python])
    settings = worker_settings(tmp_path, runtimes={"old": python})
    forest, boost = ((tmp_path / name).read_bytes() for name in ("forest.pkl", "boost.skops"))

    for content in (forest, boost):
        with pytest.raises(InputError, match=r"scikit-learn 1\.3\.2.*'runtime'.*'old'") as refusal:
            opened(content, settings)
        assert refusal.value.code == "incompatible_version"

    model, execution, _ = opened(forest, settings, runtime="old")
    assert execution == "converted"
    assert_as_trained(model, tmp_path, "forest")
    model, execution, _ = opened(boost, settings, runtime="old")
    assert (execution, model.versions) == ("sandbox", {"scikit-learn": "1.3.2"})
    assert_as_trained(model, tmp_path, "boost")


@has_wheels
def test_a_runtime_is_built_once_for_what_scikit_learn_1_5_saved(home, tmp_path, monkeypatch):
    settings = worker_settings(tmp_path, build_runtimes=True)
    built = runtime_for(NEWER, settings)
    assert not list(built.packages.glob("mlflow*"))
    train(tmp_path, [built.python, "-S"], PYTHONPATH=str(built.packages))
    folder = logged(NEWER[::-1], (tmp_path / "boost.pkl").read_bytes())
    monkeypatch.setattr(environments, "_build", lambda *_: pytest.fail("it was built"))
    model, execution, _ = opened(folder, settings)
    assert (execution, model.versions) == ("sandbox", {"scikit-learn": "1.5.2"})
    assert_as_trained(model, tmp_path, "boost")
    with pytest.raises(InputError, match=r"1\.5\.2.*PARIBUS_BUILD_RUNTIMES=true"):
        opened(folder, worker_settings(tmp_path))


@pytest.mark.parametrize(
    ("mlflow", "is_pyfunc", "added"),
    [
        ("mlflow==2.15.1", True, {"mlflow-skinny==2.15.1", "pandas<3", "setuptools<81"}),
        ("mlflow==2.16.0", True, {"mlflow-skinny==2.16.0", "pandas<3"}),
        ("mlflow<3,>=2.1", True, {"mlflow-skinny<3,>=2.1", "pandas<3"}),
        ("mlflow==3.0.0", True, {"mlflow-skinny==3.0.0", "pandas"}),
        ("mlflow==2.9.2", False, {"pandas<3"}),
    ],
)
def test_a_runtime_gets_what_the_models_mlflow_needs(
    tmp_path, monkeypatch, mlflow, is_pyfunc, added
):
    flavor = "python_function: {}" if is_pyfunc else "sklearn: {pickled_model: model.pkl}"
    with zipfile.ZipFile(file := tmp_path / "model.zip", "w") as archive:
        archive.writestr("MLmodel", f"flavors: {{{flavor}}}")
        archive.writestr("model.pkl", b"")
        archive.writestr("requirements.txt", f"{mlflow}\nown==1.0")
    installed, settings = [], worker_settings(tmp_path, build_runtimes=True)
    monkeypatch.setattr(environments, "_build", lambda _, lines, *rest: installed.extend(lines))
    with ExitStack() as held:
        environments.for_folder(MlflowFolder.read(file, Limits()), settings, held)
    assert set(installed) == {"own==1.0", "numpy", *added}


def test_nothing_is_built_for_what_the_default_runtime_has(tmp_path):
    settings = worker_settings(tmp_path, build_runtimes=True)
    wanted = [f"Scikit_Learn=={sklearn.__version__}  # a comment", "", "pandas"]
    assert runtime_for(wanted, settings) == pythons.own()


@pytest.mark.parametrize(
    "line",
    [
        "--index-url http://127.0.0.1:1/simple",
        "-r other.txt",
        "-e .",
        "./wheels/own-1.0-py3-none-any.whl",
        "own-1.0-py3-none-any.whl",
        "own @ http://127.0.0.1:1/own.whl",
        "own",
        "own>=1",
        "own==1.*",
    ],
)
def test_only_pinned_names_are_installed(tmp_path, monkeypatch, line):
    monkeypatch.setattr(environments, "_build", lambda *_: pytest.fail("it was built"))
    with pytest.raises(InputError, match=r"name==version.*'runtime'") as refusal:
        runtime_for([line], worker_settings(tmp_path, build_runtimes=True))
    assert (refusal.value.code, line in refusal.value.message) == ("unsupported_requirement", True)


def test_a_package_without_a_wheel_is_not_built(tmp_path, monkeypatch):
    (index := tmp_path / "index").mkdir()
    with zipfile.ZipFile(index / "own-1.0.zip", "w") as source:
        source.writestr("own-1.0/setup.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = [{str(index)!r}]")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setattr(environments, "_to_install", lambda wanted, _: list(map(str, wanted)))
    with pytest.raises(InputError, match=r"cannot be installed from wheels.*own==1.0.*wheel"):
        runtime_for(["own==1.0"], worker_settings(tmp_path, build_runtimes=True))
    assert not (tmp_path / "ran").exists()


def test_a_build_stops_at_the_disks_reserve_and_leaves_nothing(tmp_path, monkeypatch):
    (installer := tmp_path / "uv").write_text('#!/bin/sh\n: > "$TMPDIR/wheel"\nexec sleep 600')
    installer.chmod(0o755)
    monkeypatch.setattr(environments, "_uv", lambda: str(installer))

    def disk_usage(folder):
        return SimpleNamespace(free=2**20 if (folder / "wheel").exists() else 2**40)

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    with pytest.raises(InputError, match="disk is nearly full") as refusal:
        runtime_for(["own==1.0"], settings := worker_settings(tmp_path, build_runtimes=True))
    assert refusal.value.code == "runtime_unavailable"
    assert not [file for file in settings.runtime_folder.rglob("*") if file.is_file()]
