"""Writes credit.skops and applicants.csv, the model and the table of docs/tutorial.md.

The data is German credit (Hofmann, 1994; UCI Statlog; CC BY 4.0). It is read from
german_credit.csv in the current folder. If that file is absent, it is downloaded from OpenML.
"""

from pathlib import Path

import pandas as pd
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.datasets import fetch_openml
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

TARGET = "credit_risk"
FEATURES = [
    "checking_status",
    "savings",
    "credit_history",
    "employment_since",
    "purpose",
    "credit_amount",
    "duration",
    "installment_rate",
    "other_debtors",
    "housing",
]
# The model does not see these. They stay in the table, so that its fairness can be measured.
PROTECTED = ["sex", "age"]
OPENML_NAMES = {
    "savings_status": "savings",
    "employment": "employment_since",
    "installment_commitment": "installment_rate",
    "other_parties": "other_debtors",
    "class": TARGET,
}


def read_loans(folder: Path) -> pd.DataFrame:
    file = folder / "german_credit.csv"
    if not file.exists():
        fetch_openml(data_id=31).frame.rename(columns=OPENML_NAMES).to_csv(file, index=False)
    loans = pd.read_csv(file)
    loans["sex"] = loans["personal_status"].str.split().str[0]
    return loans[[*FEATURES, *PROTECTED, TARGET]]


def write_files(folder: Path) -> tuple[Path, Path]:
    """Returns the paths of the model, and of the applicants that it was not trained on."""
    loans = read_loans(folder)
    train, held_out = train_test_split(loans, test_size=0.5, stratify=loans[TARGET], random_state=0)
    numbers = list(train[FEATURES].select_dtypes("number"))
    levels = [name for name in FEATURES if name not in numbers]
    model = make_pipeline(
        make_column_transformer(
            (StandardScaler(), numbers), (OneHotEncoder(handle_unknown="ignore"), levels)
        ),
        LogisticRegression(C=0.3),
    ).fit(train[FEATURES], train[TARGET])
    skops.io.dump(model, folder / "credit.skops")
    held_out.to_csv(folder / "applicants.csv", index=False)
    return folder / "credit.skops", folder / "applicants.csv"


if __name__ == "__main__":
    print("Wrote", *write_files(Path()))
