"""A detector of outliers is explained on its score."""

import numpy as np
import pytest
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import interpret_core as core
from interpret_core.models.files import load_model, save_model
from support.samples import normal

X = normal(100)


@pytest.mark.parametrize(
    "model",
    [
        IsolationForest(n_estimators=5, max_features=0.7, random_state=0),
        make_pipeline(StandardScaler(), OneClassSVM()),
        LocalOutlierFactor(novelty=True),
        EllipticEnvelope(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_effects_are_those_of_the_score(model, tmp_path):
    (tmp_path / "model").write_bytes(save_model(model.fit(X)))
    grid = [-2.0, 0.0, 1.0]
    expected = [model.decision_function(X.assign(a=a)).mean() for a in grid]
    for form in (model, load_model(tmp_path / "model")):
        result = core.partial_dependence(form, X, features=["a"], grid_values={"a": grid})
        np.testing.assert_allclose(result.effects[0].values, expected)
        assert "anomaly_score" in [warning.code for warning in result.warnings]


def test_a_detector_that_cannot_score_new_rows_is_refused():
    with pytest.raises(core.InputError, match="novelty=True"):
        core.partial_dependence(LocalOutlierFactor().fit(X), X)
