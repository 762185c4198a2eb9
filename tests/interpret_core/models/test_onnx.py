"""An ONNX file is explained as the model that it was exported from, and loads nothing else."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, IsolationForest, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import interpret_core as core
from interpret_core.models.files import load_model, open_model, save_model
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.tables import read_table
from support.samples import answers, normal

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")

X = normal(200).astype(np.float32)
Y = X.a + X.b * (X.c > 0)
THREE = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]
ROWS = X.assign(zone=np.random.default_rng(0).choice(["north", "NA", "007"], len(X)))
GRID = [-1.0, 0.125, 1.25]


def exported(model, rows, folder, **options):
    graph = skl2onnx.to_onnx(model, rows[:1], target_opset={"": 18, "ai.onnx.ml": 3}, **options)
    return loaded(graph, folder)


def loaded(graph, folder):
    (folder / "model").write_bytes(graph.SerializeToString())
    return load_model(folder / "model")


def assert_same_curve(model, table, predict, rows):
    name = "b" if Model(model).info.features else "x1"
    result = core.partial_dependence(model, table, features=[name], grid_values={name: GRID})
    means = [predict(rows.assign(b=b)).reshape(len(rows), -1).mean(axis=0) for b in GRID]
    np.testing.assert_allclose([e.values for e in result.effects], np.transpose(means), atol=1e-5)
    return result


def graph_of(nodes, initializers=(), rows=None, opset=18):
    make, kind = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    graph = onnx.helper.make_graph(
        nodes, "g", [make("x", kind, [rows, X.shape[1]])], [make("y", kind, None)], initializers
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)


def dense(weights, *after, **options):
    names = ["y"] if not after else ["z", "y"]
    nodes = [onnx.helper.make_node("MatMul", ["x", "w"], names[:1])]
    nodes += [onnx.helper.make_node(name, ["z"], ["y"]) for name in after]
    return graph_of(nodes, [onnx.numpy_helper.from_array(np.float32(weights), "w")], **options)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    "final", [LogisticRegression(), RandomForestClassifier(5, random_state=0)], ids=str
)
def test_a_pipeline_with_text_columns_and_three_classes(final, zipmap, tmp_path):
    steps = make_column_transformer((StandardScaler(), list(X)), (OneHotEncoder(), ["zone"]))
    model = make_pipeline(steps, final).fit(ROWS, THREE)
    graph = exported(model, ROWS, tmp_path, options={"zipmap": zipmap})
    assert Model(graph).info.classes == list(model.classes_)
    ROWS[ROWS.columns[::-1]].to_csv(tmp_path / "rows.csv", index=False)
    from_file = answers(graph, read_table(tmp_path / "rows.csv"), "probability")
    np.testing.assert_allclose(from_file, model.predict_proba(ROWS), atol=1e-5)
    assert_same_curve(graph, ROWS, model.predict_proba, ROWS)


@pytest.mark.parametrize(
    ("model", "target"),
    [(GradientBoostingRegressor(n_estimators=5), Y), (LinearRegression(), np.c_[Y, X.c])],
    ids=["one target", "two targets"],
)
def test_a_regressor_of_one_matrix(model, target, tmp_path):
    graph = exported(model.fit(X, target), X.to_numpy(), tmp_path)
    assert_same_curve(graph, X.to_numpy(), model.predict, X)
    session = runtime.InferenceSession(graph.SerializeToString())
    assert_same_curve(session, X.to_numpy(), model.predict, X)
    assert save_model(session) == save_model(graph)


def test_scores_beside_labels_are_not_called_probabilities(tmp_path):
    model = SVC().fit(X, THREE)
    graph = exported(model, X.to_numpy(), tmp_path)
    assert "probability" not in Model(graph).info.abilities
    result = core.permutation_importance(graph, X.to_numpy(), THREE)
    assert result.baseline["accuracy"] == pytest.approx(model.score(X, THREE))


def test_a_detector_of_outliers_gives_its_score(tmp_path):
    model = IsolationForest(n_estimators=3, random_state=0).fit(X.to_numpy())
    graph = exported(model, X.to_numpy(), tmp_path)
    result = assert_same_curve(
        graph, X.to_numpy(), lambda rows: model.decision_function(rows.to_numpy()), X
    )
    assert "anomaly_score" in [warning.code for warning in result.warnings]


def test_a_network_takes_its_names_and_classes_from_the_options(tmp_path):
    weights = np.arange(X.shape[1])[:, None] - 0.5
    loaded(dense(weights, "Sigmoid", rows=7), tmp_path)
    model = open_model(tmp_path / "model", ModelOptions(features=list(X), classes=["no", "yes"]))
    assert (model.info.features, model.info.classes) == (list(X), ["no", "yes"])
    got = model.respond(model.inputs(X), ["probability"])["probability"]
    np.testing.assert_allclose(got[:, 1:], 1 / (1 + np.exp(-X @ weights)), atol=1e-5)


def test_data_in_other_files_is_never_read(tmp_path):
    graph = dense(np.ones((X.shape[1], 1)))
    onnx.save(graph, tmp_path / "model", save_as_external_data=True, size_threshold=0)
    with pytest.raises(core.InputError, match="'w' in another file"):
        load_model(tmp_path / "model")


def test_a_custom_operator_is_refused_even_inside_a_branch(tmp_path):
    custom = onnx.helper.make_node("Mine", ["x"], ["y"], domain="example")
    branch = graph_of([custom]).graph
    nested = onnx.helper.make_node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)
    for node in (custom, nested):
        with pytest.raises(core.InputError, match=r"custom operator 'example\.Mine'"):
            loaded(graph_of([node]), tmp_path)


def test_operators_of_an_unknown_version_and_cut_files_are_refused(tmp_path):
    with pytest.raises(core.InputError, match="version 99 of the operators"):
        loaded(dense(np.ones((X.shape[1], 1)), opset=99), tmp_path)
    (tmp_path / "cut").write_bytes(dense(np.ones((X.shape[1], 1))).SerializeToString()[:60])
    with pytest.raises(core.InputError, match="damaged or cut short"):
        load_model(tmp_path / "cut")


@pytest.mark.parametrize("target", [THREE, (Y > 0) * 7], ids=["three texts", "two numbers"])
@pytest.mark.parametrize("final", [LogisticRegression(), KNeighborsClassifier()], ids=str)
def test_an_output_for_each_class(final, target, tmp_path):
    rows = X.to_numpy()
    graph = exported(final.fit(rows, target), rows, tmp_path, options={"zipmap": "columns"})
    got = answers(graph, rows, "probability")
    np.testing.assert_allclose(got, final.predict_proba(rows), atol=1e-5)


def test_whole_numbers_make_no_classifier_of_a_regressor_or_of_clusters(tmp_path):
    rows, extras = X.to_numpy(), {"decision_leaf": True, "decision_path": True}
    tree = DecisionTreeRegressor(max_depth=2).fit(rows, Y)
    got = answers(exported(tree, rows, tmp_path, options=extras), rows)
    np.testing.assert_allclose(got, tree.predict(rows), atol=1e-5)
    for clusters in (KMeans(2), GaussianMixture(3)):
        with pytest.raises(core.InputError, match="finds clusters"):
            Model(exported(clusters.fit(rows), rows, tmp_path))


def test_respelt_names_are_matched_in_any_order(tmp_path):
    rows = X[["a", "b", "c"]].set_axis(["loan amount", "home.dest", "2nd job"], axis=1)
    steps = make_column_transformer((StandardScaler(), [0, 1, 2]))
    model = make_pipeline(steps, LinearRegression()).fit(rows, Y)
    graph, backwards = exported(model, rows, tmp_path), rows.iloc[:, ::-1]
    assert Model(graph).info.features == ["loan_amount", "home_dest", "_2nd_job"]
    np.testing.assert_allclose(answers(graph, backwards), model.predict(rows), atol=1e-5)
    for table in (backwards, backwards.rename(columns={"home.dest": "town"})):
        got = answers(graph, table, options=ModelOptions(features=list(table)))
        np.testing.assert_allclose(got, model.predict(rows), atol=1e-5)


@pytest.mark.parametrize("is_confidence", [False, True])
def test_labels_beside_one_score(is_confidence):
    node, kinds = onnx.helper.make_node, onnx.TensorProto
    weights = np.eye(X.shape[1], 1, dtype=np.float32)
    nodes = [node("MatMul", ["x", "w"], ["z"]), node("Greater", ["z", "cut"], ["label"])]
    nodes.append(node("Abs" if is_confidence else "Identity", ["z"], ["size"]))
    nodes.append(node("Sigmoid", ["size"], ["y"]))
    fixed = {"w": weights, "cut": np.float32([0.5])}
    graph = graph_of(nodes, [onnx.numpy_helper.from_array(v, k) for k, v in fixed.items()])
    graph.graph.output.append(onnx.helper.make_tensor_value_info("label", kinds.BOOL, None))
    assert np.array_equal(answers(graph, X.to_numpy(), "label"), X.a > 0.5)
    if is_confidence:
        with pytest.raises(core.InputError, match="does not rank its labels"):
            answers(graph, X.to_numpy(), "probability")
    else:
        got = answers(graph, X.to_numpy(), "probability")[:, 1]
        np.testing.assert_allclose(got, 1 / (1 + np.exp(-X.a)), atol=1e-6)
