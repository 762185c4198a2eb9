"""Save a small model with the installed scikit-learn.

Run this under each older release that must load. The model carries its own predictions.
"""

import zipfile
from pathlib import Path

import numpy as np
import sklearn
import skops.io
from sklearn import compose, ensemble, impute, linear_model, pipeline, preprocessing, svm

X = np.sin(np.arange(60.0)).reshape(20, 3)
Y = (X[:, 0] > 0).astype(int)


def committee():
    """One model that holds each estimator whose saved form has changed since."""
    columns = compose.make_column_transformer(
        (impute.SimpleImputer(), [0]),
        (preprocessing.SplineTransformer(n_knots=2, degree=1), [1]),
        remainder="passthrough",
    )
    members = {
        "boosting": ensemble.GradientBoostingClassifier(n_estimators=2, max_depth=1),
        "hist": ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        "logistic": linear_model.LogisticRegression(),
        "ridge": linear_model.RidgeClassifier(),
        "sgd": linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0),
        "svc": svm.SVC(probability=True, random_state=0),
    }
    stack = ensemble.StackingClassifier(list(members.items()), cv=2)
    return pipeline.make_pipeline(columns, preprocessing.MaxAbsScaler(), stack)


if __name__ == "__main__":
    model = committee().fit(X, Y)
    model.expected_ = model.predict_proba(X)
    path = Path(__file__).with_name(f"{sklearn.__version__}.skops")
    skops.io.dump(model, path, compression=zipfile.ZIP_DEFLATED, compresslevel=9)
