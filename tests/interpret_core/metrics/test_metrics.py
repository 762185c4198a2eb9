import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import get_scorer

from interpret_core.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS, Scorer, Truth
from interpret_core.models.model import Model

ONE_CLASS = {name for name, metric in CLASSIFICATION_METRICS.items() if metric.needs_positive_class}
CASES = [
    *((name, 0) for name in REGRESSION_METRICS),
    *((name, 2) for name in CLASSIFICATION_METRICS if name != "top_k_accuracy"),
    *((name, 3) for name in CLASSIFICATION_METRICS if name not in ONE_CLASS),
]


def case(n_classes):
    random = np.random.default_rng(0)
    X = random.integers(0, 4, (121, 3)).astype(float)  # few distinct rows, so that scores tie
    signal = X @ [1, -0.5, 0.2] + random.normal(size=121)
    if not n_classes:
        return PoissonRegressor().fit(X, np.exp(signal / 3)), X, np.exp(signal / 3)
    y = np.digitize(signal, np.quantile(signal, [0.6, 0.8][: n_classes - 1]))
    return LogisticRegression().fit(X, y), X, y


def score(name, estimator, X, y, shares):
    model = Model(estimator)
    n_classes = len(model.info.classes or ())
    scorer = Scorer([name], model.info, n_classes == 2)
    truth = Truth(
        y if n_classes else y.reshape(len(y), -1), shares, n_classes, 1 if n_classes == 2 else None
    )
    return scorer(truth, {k: v[None] for k, v in model.respond(X, scorer.responses).items()})[0]


@pytest.mark.parametrize(("name", "n_classes"), CASES)
def test_equals_scikit_learn_and_weights_equal_repeated_rows(name, n_classes):
    estimator, X, y = case(n_classes)
    for counts in (np.ones(len(y), int), np.random.default_rng(1).integers(1, 4, len(y))):
        expected = get_scorer(name)(estimator, X.repeat(counts, axis=0), y.repeat(counts))
        assert score(name, estimator, X, y, counts / counts.sum()).values[0] == pytest.approx(
            expected, abs=1e-12
        )


@pytest.mark.parametrize(("name", "n_classes"), CASES)
def test_influence_is_the_derivative_by_a_rows_share(name, n_classes):
    estimator, X, y = case(n_classes)
    shares = np.full(len(y), 1 / len(y))
    influence = score(name, estimator, X, y, shares).influence
    if name in ("neg_max_error", "neg_median_absolute_error"):
        assert influence is None
        return
    step = np.random.default_rng(2).normal(size=len(y)) * 1e-8
    step -= step.mean()
    up, down = (score(name, estimator, X, y, shares + sign * step).values[0] for sign in (1, -1))
    assert influence[0] @ step == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-15)


@pytest.mark.parametrize("name", ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"])
def test_several_targets_are_averaged(name):
    _, X, y = case(0)
    y = np.column_stack([y, X[:, 0] ** 2])
    estimator = Ridge().fit(X, y)
    found = score(name, estimator, X, y, np.full(len(y), 1 / len(y))).values[0]
    assert found == pytest.approx(get_scorer(name)(estimator, X, y))
