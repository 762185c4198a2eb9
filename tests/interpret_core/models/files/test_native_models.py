import json
import re
import sys

import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer

import interpret_core as core
from interpret_core.models.files import detect_model_format, load_model
from interpret_core.models.model import Model
from support.samples import answers
from support.zoo import ZOO

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

_, ACCENTED, Y = ZOO["xgboost_regressor"]()
X = ACCENTED.assign(city=ACCENTED.city.cat.rename_categories({"São Paulo": "Rome"}))
PLAIN = X.astype({"city": "str", "plan": "str"})
NUMBERS = X.select_dtypes("number")
ARRAY = NUMBERS.to_numpy()
TARGETS = {0: Y, 2: (Y.rank() > 60).astype(int), 3: (Y.rank() // 41).astype(int)}


def light(n_classes=0, features=X, **settings):
    kind = lightgbm.LGBMClassifier if n_classes else lightgbm.LGBMRegressor
    small = {"n_estimators": 6, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1}
    return kind(n_jobs=1, **small, **settings).fit(features, TARGETS[n_classes])


def extreme(n_classes=0, features=X, **settings):
    kind = xgboost.XGBClassifier if n_classes else xgboost.XGBRegressor
    model = kind(n_estimators=6, n_jobs=1, enable_categorical=features is not ARRAY, **settings)
    return model.fit(features, TARGETS[n_classes])


def saved(model, form):
    if form == "txt":
        return model.booster_.model_to_string().encode()
    return bytes(model.get_booster().save_raw(form))


@pytest.mark.parametrize("n_classes", TARGETS)
@pytest.mark.parametrize(("fit", "form"), [(light, "txt"), (extreme, "json"), (extreme, "ubj")])
def test_a_native_file_predicts_as_its_wrapper(file_of, fit, form, n_classes):
    owner = fit(n_classes)
    path = file_of(saved(owner, form))
    booster = load_model(path)
    info = Model(booster).info
    assert detect_model_format(path) == ("lightgbm" if fit is light else "xgboost")
    assert (info.task == "regression") == (n_classes == 0)
    assert (info.features, info.n_features) == (list(X), 6)
    assert "refit" not in info.abilities
    assert ("probability" in info.abilities) == (n_classes > 0)
    raw = {"raw_score" if fit is light else "output_margin": True}
    own = "label" if n_classes else "prediction"
    # Plain text, in another order of columns, and with one level absent.
    for rows, features in ((X, X), (X[X.city != "Lyon"], PLAIN[X.city != "Lyon"].iloc[:, ::-1])):
        assert_array_equal(answers(booster, features, own), owner.predict(rows))
        assert_array_equal(answers(booster, features, "raw"), owner.predict(rows, **raw))
    if n_classes:
        assert_array_equal(info.classes, range(n_classes))
        assert_allclose(answers(booster, X, "probability"), owner.predict_proba(X), atol=1e-7)
    metric, y = "accuracy" if n_classes else "r2", TARGETS[n_classes]
    scores = core.permutation_importance(booster, X, y, n_repeats=1).baseline
    assert scores[metric] == pytest.approx(get_scorer(metric)(owner, X, y))


@pytest.mark.parametrize(
    ("fit", "form", "settings"),
    [
        (light, "txt", {"objective": "poisson"}),
        (light, "txt", {"linear_tree": True}),
        (light, "txt", {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}),
        (extreme, "ubj", {"booster": "gblinear"}),
        (extreme, "ubj", {"booster": "dart"}),
        (extreme, "json", {"tree_method": "exact", "gamma": 2}),
        (extreme, "json", {"n_classes": 3, "objective": "multi:softmax"}),
        (extreme, "json", {"n_classes": 3, "multi_strategy": "multi_output_tree"}),
    ],
)
def test_other_kinds_of_booster_without_names(file_of, fit, form, settings):
    owner = fit(features=ARRAY, **settings)
    model = load_model(file_of(saved(owner, form)))
    assert Model(model).info.features is None
    own = "label" if "n_classes" in settings else "prediction"
    assert_allclose(answers(model, NUMBERS, own), owner.predict(ARRAY), rtol=1e-6)


def test_levels_beyond_ascii(file_of, refusal):
    owner = light(features=ACCENTED)
    model = load_model(file_of(saved(owner, "txt")))
    assert_array_equal(answers(model, ACCENTED.astype({"city": "str"})), owner.predict(ACCENTED))
    garbled = file_of(saved(extreme(features=ACCENTED), "ubj"))
    assert "unsupported_model: The feature 'city'" in refusal(Model, load_model(garbled))


def test_lightgbm_levels_are_matched_to_their_features(file_of, refusal):
    constant = X.assign(plan="basic").astype({"plan": "category"})
    owner = light(features=constant)
    model = load_model(file_of(saved(owner, "txt")))
    assert Model(model).for_table(None).columns.levels == {
        4: ["Lyon", "Oslo", "Rome"],
        5: ["basic"],
    }
    rows = X.assign(city=X.city.cat.as_ordered())
    ordered = light(features=rows)
    model = load_model(file_of(saved(ordered, "txt")))
    assert_array_equal(answers(model, PLAIN), ordered.predict(rows))


def test_a_file_stops_early_only_if_a_wrapper_saved_it(file_of, tmp_path):
    owner = xgboost.XGBRegressor(early_stopping_rounds=3, n_jobs=1)
    owner.fit(NUMBERS[:60], Y[:60], eval_set=[(NUMBERS[60:], Y[60:])], verbose=False)
    booster = owner.get_booster()
    assert owner.best_iteration + 1 < booster.num_boosted_rounds()
    owner.save_model(tmp_path / "wrapper.ubj")
    model = load_model(tmp_path / "wrapper.ubj")
    assert_array_equal(answers(model, NUMBERS), owner.predict(NUMBERS))
    model = load_model(file_of(saved(owner, "ubj")))
    assert_array_equal(answers(model, NUMBERS), booster.predict(xgboost.DMatrix(NUMBERS)))


def test_lightgbm_with_spaces_in_names_and_windows_line_ends(file_of):
    features = NUMBERS.add_prefix("the ")
    owner = light(features=features)
    model = load_model(file_of(saved(owner, "txt").replace(b"\n", b"\r\n")))
    assert_array_equal(answers(model, features), owner.predict(features))


def test_a_bare_booster_in_a_skops_file(reload):
    owner = light()
    assert_array_equal(answers(reload(owner.booster_), X), owner.predict(X))


@pytest.mark.parametrize("entry", ["left_child", "split_feature"])
def test_lightgbm_indices_are_checked(file_of, refusal, entry):
    text = re.sub(rf"{entry}=-?\d+", f"{entry}=9999", saved(light(), "txt").decode(), count=1)
    assert refusal(load_model, file_of(text)).startswith("unsafe_model")


@pytest.mark.parametrize("entry", ["left_children", "split_indices"])
def test_xgboost_indices_are_checked(file_of, refusal, entry):
    document = json.loads(saved(extreme(), "json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0][entry][0] = 9999
    assert refusal(load_model, file_of(json.dumps(document))).startswith("unsafe_model")


@pytest.mark.parametrize(("fit", "form"), [(light, "txt"), (extreme, "json"), (extreme, "ubj")])
def test_a_file_cut_short_is_refused(file_of, refusal, fit, form):
    content = saved(fit(), form)
    for size in range(1, len(content) - 100, 197):
        assert refusal(load_model, file_of(content[:size])).startswith("unreadable_model")


def test_a_missing_extra_is_named(file_of, refusal, monkeypatch):
    files = [file_of(saved(light(), "txt")), file_of(skops.io.dumps(light()))]
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    for path in files:
        message = refusal(load_model, path)
        assert message.startswith("missing_extra")
        assert "paribus[lightgbm]" in message
