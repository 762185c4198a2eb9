import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from interpret_core import performance
from interpret_core.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS
from interpret_core.metrics.words import metric_words
from support.samples import formula, normal, warned

X = normal(200)


@pytest.mark.parametrize("n_errors", [0, 1])
def test_intervals_stay_within_what_a_metric_can_be(n_errors):
    rows = X.assign(a=np.sign(X.a))
    model, y = LogisticRegression().fit(rows, X.a > 0), (X.a > 0) ^ (X.index < n_errors)
    metrics = ["accuracy", "roc_auc", "f1", "matthews_corrcoef", "neg_brier_score"]
    accuracy, *shares, brier = performance(model, rows, y, metrics=metrics).scores
    wilson = binomtest(len(X) - n_errors, len(X)).proportion_ci(method="wilson")
    assert accuracy.ci == pytest.approx(tuple(wilson))
    assert all(one.ci[0] <= one.value <= one.ci[1] == pytest.approx(1) for one in shares)
    assert brier.ci[0] < brier.value < brier.ci[1] <= 0


def test_one_row_that_decides_the_score_is_named():
    model, y = formula(lambda X: X.a, X), X.a + X.b / 2
    assert "one_row_decides" not in warned(performance(model, X, y))
    assert "one_row_decides" not in warned(performance(model, X, X.a + 1e-12 * (X.index == 7)))
    result = performance(model, X, y.mask(X.index == 7, 40).mask(X.index == 2))
    (notice,) = (one for one in result.warnings if one.code == "one_row_decides")
    without = model.score(X.drop([2, 7]), y.drop([2, 7]))
    assert f"{without:.3f} without row 7" in notice.message


def test_a_few_rows_with_a_probability_of_0_decide_a_log_loss():
    y = X.a > 0
    wrong = y ^ X.index.isin([3, 50, 120])
    result = performance(DecisionTreeClassifier().fit(X, y), X, wrong)
    (notice,) = (one for one in result.warnings if one.code == "one_row_decides")
    assert notice.message.startswith("3 rows decide the score: the log loss is 0.541")
    assert "without rows 3, 50 and 120" in notice.message
    # Here too they are most of the loss, but that loss is small.
    rows = X.assign(a=np.sign(X.a))
    modest = LogisticRegression().fit(rows, y)
    assert "one_row_decides" not in warned(performance(modest, rows, wrong))


def test_every_metric_has_words_of_its_own():
    names = [*CLASSIFICATION_METRICS, *REGRESSION_METRICS, "neg_mean_pinball_loss:0.9"]
    words = {metric_words(name) for name in names}
    assert len(words) == len(names)
    assert not any("_" in one or "neg " in one for one in words)
    assert {"log loss", "pinball loss (quantile 0.9)", "ROC AUC (one against one)"} <= words
