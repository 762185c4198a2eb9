"""A lender's table and model, and a reviewer's steps in a browser."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

_draw = np.random.default_rng(0)
X = pd.DataFrame({"debt": _draw.integers(0, 100, 600), "income": _draw.integers(0, 100, 600)})
LOANS = X.assign(
    customer=[f"C{number:04}" for number in range(600)],
    sex=_draw.choice(["f", "m"], 600),
    risk=np.where(X.debt - X.income + _draw.normal(0, 30, 600) > 20, "bad", "good"),
)
MODEL = LogisticRegression().fit(X, LOANS.risk)
RISKS = MODEL.predict_proba(X)[:, 0]
RULE = {"positive_class": "bad", "threshold": 0.3, "favourable": "good"}


def labelled(page, label):
    return page.get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
