"""Files from other releases predict what those releases predicted, or are refused with a cause."""

import io
import json
import re
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import sklearn
import skops.io
import xgboost
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import all_estimators

import interpret_core as core
from interpret_core.models.files import load_model
from interpret_core.models.lightgbm import versions as lightgbm_versions
from interpret_core.models.loading.versions import series
from interpret_core.models.scikit_learn.skops import versions as scikit_learn_versions
from interpret_core.models.xgboost import versions as xgboost_versions
from tests.interpret_core.models.files.versions import RELEASES, files_of
from tools.version_fixtures.table import GRID, N_ASKED, TARGETS, features

pytestmark = pytest.mark.filterwarnings("ignore")

MODULES = {"scikit-learn": sklearn, "xgboost": xgboost, "lightgbm": lightgbm}
CLOSE = {"rtol": 1e-5, "atol": 2e-6}


def may_refuse(library, writer, reader):
    """Patterns of the files that need not be read. Any other refusal fails the test."""

    def apart(change):
        return (writer < change) != (reader < change)

    rules = {
        "scikit-learn": {
            "AdaBoostClassifier*": writer < (1, 6),
            "IterativeImputer* NearestCentroid*": writer < (1, 6),
            "Logistic*-ovr* Logistic*-liblinear* Logistic*-multinomial*": writer < (1, 8),
            "Logistic*-newton-cholesky*": writer < (1, 6),
            "calibrated-*": apart((1, 10)),
            "PassiveAggressive*": writer < (1, 10) <= reader,
            "*Tree*-from_dtype-*": reader < (1, 10) <= writer,
        },
        "xgboost": {
            "*expectile* *vector-leaves-dart*": reader < (3, 3) <= writer,
            "*quantile3*": apart((3, 4)),
            "*categories*": reader < (3, 5) <= writer,
            "pipeline*": writer < (1, 7),  # Its scikit-learn is too old.
        },
        "lightgbm": {
            "*.skops": writer < (3, 3),  # A classifier holds an encoder of too old a scikit-learn.
        },
    }
    return " ".join(patterns for patterns, holds in rules[library].items() if holds).split()


def loaded(release, tmp_path, wanted=""):
    """Each model of the release that loads, after checking the refusal of each other one."""
    library, version = release.rsplit("-", 1)
    excused = may_refuse(library, series(version), series(MODULES[library].__version__))
    for name, (data, expected) in files_of(release).items():
        if not re.match(wanted, name):
            continue
        (tmp_path / "model").write_bytes(data)
        try:
            model = load_model(tmp_path / "model")
        except core.InputError as error:
            code, message = error.code, error.message
        else:
            yield name, model, expected
            continue
        assert code == "incompatible_version", (name, message)
        assert any(fnmatchcase(name, pattern) for pattern in excused), (name, message)
        assert re.search(r"saved with \S+ \d[\d.]+, and \d[\d.]+ is installed", message)


def ask(model, method, rows):
    if hasattr(model, "fit"):
        return getattr(model, method)(rows)
    booster = getattr(model, "booster_", model)
    if isinstance(booster, xgboost.Booster):
        rows = xgboost.DMatrix(rows, enable_categorical=True)
    return booster.predict(rows)


@pytest.mark.parametrize("release", RELEASES)
def test_every_file_predicts_as_under_its_own_release(release, tmp_path):
    n_read = 0
    for name, model, expected in loaded(release, tmp_path):
        n_read += 1
        rows = features(expected["rows"])[:N_ASKED]
        for method, values in expected["predictions"].items():
            if "logitraw" in name and method == "predict_proba":
                continue  # Margins, except since XGBoost 3.5. The bare boosters cover them.
            if release.startswith("lightgbm") and not hasattr(model, method) and method != "native":
                continue  # `decision_function` came with 4.7.
            got = np.ravel(ask(model, method, rows))
            np.testing.assert_allclose(got, np.ravel(values), err_msg=f"{name} {method}", **CLOSE)
    assert n_read > 0.75 * len(files_of(release))


# One model for each way in which an engine or a refit reads one.
EXPLAINED = (
    r"((RandomForest|GradientBoosting|HistGradientBoosting|MLP)(Classifier|Regressor)"
    r"|HistGradientBoostingRegressor-\[2\].*|LogisticRegression|PoissonRegressor|PLSRegression"
    r"|columns-(one-hot|passed)|forest-of-columns|calibrated-RandomForestClassifier-binary"
    r"|GridSearchCV-neg.*|Pipeline|pipeline|wrapper-(dart|gaps|plain|multi-softprob))\.skops"
    r"|(dart|dart-classes|binary-logistic|vector-leaves|gaps)\.ubj"
    r"|(dart|forest|binary|multiclass|linear-leaves|categories)\.txt"
)


@pytest.mark.parametrize("release", RELEASES)
def test_each_engine_explains_the_model_that_was_saved(release, tmp_path):
    engines = set()
    for name, model, expected in loaded(release, tmp_path, EXPLAINED):
        recorded = expected["dependence"]
        method = next(key for key in ("predict_proba", "predict", "native") if key in recorded)
        wanted = np.array(recorded[method]).reshape(len(GRID), -1)
        for engine in ("auto", "batched"):
            result = core.partial_dependence(
                model,
                features(expected["rows"])[:N_ASKED],
                features=["a"],
                grid_values={"a": GRID},
                engine=engine,
            )
            got = np.array([effect.values for effect in result.effects]).T
            if expected["target"] == "binary":
                got, wanted = got[:, -1:], wanted[:, -1:]
            np.testing.assert_allclose(got, wanted, err_msg=f"{name} {engine}", **CLOSE)
            engines.add(result.engine)
    assert len(engines) > 1


@pytest.mark.parametrize("release", RELEASES)
def test_models_can_be_fitted_again(release, tmp_path):
    with_other_defaults = r"|(LassoCV|RidgeCV|BayesianRidge|RegressorChain|.*friedman.*)\.skops"
    refitted = 0
    for name, model, expected in loaded(release, tmp_path, EXPLAINED + with_other_defaults):
        if name.endswith(".skops") and not name.startswith("MLP"):
            X, y = features(expected["rows"]), TARGETS[expected["target"]]
            score = clone(model).fit(X, y).score(X, y)
            # XGBoost started from 0.5 before 2.0, and from the mean since, which only helps.
            assert score > model.score(X, y) - 0.15 * max(1, abs(score)), name
            refitted += 1
    assert refitted > 1


@pytest.mark.parametrize(
    ("library", "proved"),
    [("scikit-learn", scikit_learn_versions.PROVED), ("xgboost", xgboost_versions.PROVED)],
)
def test_the_accepted_releases_are_those_with_fixtures(library, proved):
    with_fixtures = {
        series(name.rsplit("-", 1)[1]) for name in RELEASES if name.startswith(library)
    }
    assert set(proved.writers) == with_fixtures
    assert series(MODULES[library].__version__) in proved.readers
    project = (Path(__file__).parents[4] / "pyproject.toml").read_text()
    assert series(re.search(rf'"{library}>=([\d.]+)', project)[1]) == min(proved.readers)


def test_the_accepted_formats_of_lightgbm_are_those_with_fixtures():
    texts = [files_of(name)["binary.txt"][0] for name in RELEASES if name.startswith("lightgbm")]
    formats = {re.search(r"version=(.*)", text.decode())[1] for text in texts}
    assert formats == set(lightgbm_versions.PROVED_FORMATS)


def test_the_accepted_estimators_are_those_in_fixtures():
    held = set()
    for data, _ in files_of("scikit-learn-1.9.1").values():
        schema = zipfile.ZipFile(io.BytesIO(data)).read("schema.json").decode()
        held.update(re.findall(r'"__class__": "(\w+)"', schema))
    usable = {name for name, kind in all_estimators() if {"predict", "transform"} & set(dir(kind))}
    assert usable - held == scikit_learn_versions.UNPROVED


def with_schema(data, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            member = source.read(name)
            target.writestr(name, change(member) if name == "schema.json" else member)
    return buffer.getvalue()


@pytest.mark.parametrize("version", ["1.2.2", "1.99.0", "2.0.0", "1.9.dev0", "1.10.0rc1", ""])
def test_an_unproved_scikit_learn_is_refused(file_of, refusal, version):
    data, _ = files_of("scikit-learn-1.8.0")["Ridge.skops"]
    data = with_schema(data, lambda text: text.replace(b"1.8.0", version.encode()))
    message = refusal(load_model, file_of(data))
    assert message.startswith("incompatible_version")
    assert f"scikit-learn {version}, and {sklearn.__version__} is installed" in message
    assert message.endswith(f"Fit and save it again with scikit-learn {sklearn.__version__}.")


def test_an_estimator_that_names_no_release_is_refused(file_of, refusal):
    data, _ = files_of("scikit-learn-1.8.0")["Ridge.skops"]
    data = with_schema(data, lambda text: text.replace(b"_sklearn_version", b"other"))
    assert refusal(load_model, file_of(data)).startswith("incompatible_version")


@pytest.mark.parametrize("version", [[1, 5, 2], [3, 99, 0], [4, 0, 0], None])
def test_an_unproved_xgboost_is_refused(file_of, refusal, version):
    model = json.loads(files_of("xgboost-3.2.0")["gaps.json"][0])
    del model["version"]
    message = refusal(
        load_model, file_of(json.dumps(model | {"version": version} if version else model))
    )
    assert message.startswith("incompatible_version")
    assert message.endswith(f"Fit and save it again with XGBoost {xgboost.__version__}.")


@pytest.mark.parametrize("version", ["v2", "v5"])
def test_an_unproved_lightgbm_is_refused(file_of, refusal, version):
    text = files_of("lightgbm-4.7.0")["binary.txt"][0].decode()
    message = refusal(load_model, file_of(text.replace("version=v4", f"version={version}")))
    assert message.startswith("incompatible_version")
    assert f"format {version}, and LightGBM {lightgbm.__version__} is installed" in message


def test_an_old_forest_that_was_only_saved_again_gives_probabilities(file_of):
    X = features("numbers")
    forest = RandomForestClassifier(3, max_depth=2).fit(X, TARGETS["classes"])
    expected = forest.predict_proba(X)
    for member in forest.estimators_:
        member.tree_.value[:] *= member.tree_.weighted_n_node_samples[:, None, None]
    model = load_model(file_of(skops.io.dumps(forest)))
    np.testing.assert_allclose(model.predict_proba(X), expected)
