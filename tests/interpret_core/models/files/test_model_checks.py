import io
import json
import zipfile
from functools import partial

import numpy as np
import pytest
import skops.io
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from interpret_core.models.files import load_model
from support.zoo import ZOO


def set_node(estimator, field, value):
    state = estimator.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][0] = value
    estimator.tree_.__setstate__(state)


def set_hist_node(model, **fields):
    for field, value in fields.items():
        model._predictors[0][0].nodes[field][0] = value


def shorten(owner, name):
    setattr(owner, name, getattr(owner, name)[:-1])


DAMAGE = {
    "child out of range": ("tree", lambda model: set_node(model, "left_child", 10**6)),
    "negative child": ("tree", lambda model: set_node(model, "right_child", -5)),
    "loop": ("tree", lambda model: set_node(model, "right_child", 0)),
    "feature out of range": ("tree", lambda model: set_node(model, "feature", 4)),
    "input unchecked": ("tree", lambda model: delattr(model, "n_features_in_")),
    "deep in a pipeline": ("random_forest", lambda model: set_node(model[-1][3], "feature", 99)),
    "narrower forest": ("extra_trees", lambda model: setattr(model, "n_features_in_", 1)),
    "boosted tree": ("gradient_boosting", lambda model: set_node(model[1][0], "feature", 99)),
    "more trees than outputs": (
        "gradient_boosting",
        lambda model: setattr(model, "estimators_", np.tile(model.estimators_, 3)),
    ),
    "hist child": ("hist_boosting", lambda model: set_hist_node(model, left=10**6)),
    "hist feature": ("hist_boosting", lambda model: set_hist_node(model, feature_idx=4)),
    "hist bitset": (
        "hist_boosting_categories",
        lambda model: set_hist_node(model, feature_idx=0, is_categorical=1, bitset_idx=99),
    ),
    "support counts": ("svc", lambda model: model[-1]._n_support.fill(1000)),
    "support vectors": ("svr", lambda model: shorten(model[-1], "support_vectors_")),
    "intercepts": ("svc", lambda model: shorten(model[-1], "_intercept_")),
    "neighbour rows": ("neighbours", lambda model: model[-1]._tree.get_arrays()[1].fill(999)),
    "neighbour nodes": (
        "neighbours_ball_tree",
        lambda model: model._tree.get_arrays()[2]["is_leaf"].fill(0),
    ),
    "neighbour labels": ("neighbours", lambda model: model[-1]._y.fill(7)),
    "spline": ("splines", lambda model: setattr(model[0].bsplines_[0], "k", 50)),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_inconsistent_arrays_are_refused(reload, refusal, kind):
    name, damage = DAMAGE[kind]
    model = ZOO[name]().model
    damage(model)
    assert refusal(reload, model).startswith("unsafe_model")


def test_sparse_indices_are_checked(reload, refusal):
    matrix = sparse.csr_matrix(np.eye(3))
    assert (reload(matrix) != matrix).nnz == 0
    matrix.indices[0] = 10**6
    assert refusal(reload, matrix).startswith("unsafe_model")


def test_processes_and_caches_are_overridden(reload, tmp_path):
    steps = Pipeline([("forest", RandomForestRegressor(n_jobs=-1))], memory=str(tmp_path))
    grid = {"memory": [str(tmp_path)], "forest__n_jobs": [64], "forest__max_depth": range(2, 4)}
    search = reload(GridSearchCV(steps, grid, n_jobs=8))
    assert (search.n_jobs, search.estimator.memory, search.estimator[0].n_jobs) == (1, None, 1)
    assert search.param_grid == grid | {"memory": [None], "forest__n_jobs": [1]}


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(TfidfVectorizer(input="filename"), Ridge()),
        FunctionTransformer(partial(np.log1p, TfidfVectorizer(input="filename"))),
        GridSearchCV(make_pipeline(TfidfVectorizer()), {"tfidfvectorizer__input": ["filename"]}),
    ],
)
def test_a_vectorizer_may_not_read_files(reload, refusal, model):
    assert "input' could make it open files" in refusal(reload, model)
    assert reload(TfidfVectorizer()).input == "content"


@pytest.mark.parametrize(
    "settings",
    [{"forcedsplits_filename": "splits.json"}, {"num_machines": 2}, {"metric": "l2 fs=x"}],
)
def test_lightgbm_may_not_reach_out_when_refitted(reload, refusal, settings):
    model = pytest.importorskip("lightgbm").LGBMRegressor(**settings)
    assert refusal(reload, model).startswith("unsafe_model")


def edited(model, edit):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(model))) as source:
        schema = json.loads(source.read("schema.json"))
    edit(schema)
    with zipfile.ZipFile(buffer, "w") as target:
        target.writestr("schema.json", json.dumps(schema))
    return buffer.getvalue()


def test_allowed_functions_are_not_called_while_loading(file_of, refusal):
    function = {"__module__": "numpy", "__class__": "sum"}
    as_list = edited([1], lambda schema: schema.update(function))
    as_key = edited({"a": 1}, lambda schema: schema["key_types"]["content"][0].update(function))
    for content in (as_list, as_key):
        assert "its use of numpy.sum" in refusal(load_model, file_of(content))


def test_a_booster_class_is_no_function(reload, refusal):
    model = FunctionTransformer(pytest.importorskip("xgboost").Booster)
    assert "its use of xgboost.core.Booster" in refusal(reload, model)
