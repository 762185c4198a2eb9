"""Writes model.skops and patients.csv, from the diabetes study that ships with scikit-learn."""

from pathlib import Path

import skops.io
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

NAMES = {
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "cholesterol_to_hdl",
    "s5": "log_triglycerides",
    "s6": "glucose",
    "target": "progression",
}


def write_files(folder: Path) -> tuple[Path, Path]:
    """The model, and the patients that it was not trained on."""
    table = load_diabetes(as_frame=True, scaled=False).frame.rename(columns=NAMES)
    train, held_out = train_test_split(
        table.astype({"age": int, "sex": int}), test_size=0.5, random_state=0
    )
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough"),
        RandomForestRegressor(50, min_samples_leaf=5, max_features=0.5, random_state=0),
    ).fit(train.drop(columns="progression"), train["progression"])
    skops.io.dump(model, folder / "model.skops")
    held_out.to_csv(folder / "patients.csv", index=False)
    return folder / "model.skops", folder / "patients.csv"


if __name__ == "__main__":
    print("Wrote", *write_files(Path()))
