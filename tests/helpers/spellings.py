"""A table whose levels a reader would take for something else, and a model that knows them."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

LEVELS = {
    "damage": ["None", "some", np.nan],
    "zip": ["01067", "80331"],
    "member": ["yes", "no", "no"],
    "month": ["2024-01-31", "2024-02-29"],
    "day": ["31/01/2024", "01/02/2024", "01/02/2024"],
    "version": ["1.10", "1.1", "2.0", "3"],
    "cars": ["None", "1", "2"],
    "floor": ["1", np.nan, "2", "2", "1"],
    "zone": [1, 2, 3, 3],
}
SAVED_AS = {
    "commas": lambda X: X.to_csv(index=False),
    "semicolons": lambda X: X.to_csv(index=False, sep=";"),
    "spaced": lambda X: X.to_csv(index=False).replace(",", ", ").replace(", ,", ",,"),
}


def spelt_table():
    """Return the rows and the model, which refuses any level that it has not seen."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: (levels * 60)[:60] for name, levels in LEVELS.items()})
    X["amount"] = random.integers(100, 900, 60) / 4
    columns = make_column_transformer((OneHotEncoder(), list(LEVELS)), remainder="passthrough")
    return X, make_pipeline(columns, Ridge()).fit(X, random.normal(size=60))
