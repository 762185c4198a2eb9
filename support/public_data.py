"""Public tables and reference values, which are not part of the repository."""

import os
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(os.environ.get("PARIBUS_TEST_DATA", Path(__file__).parents[2] / "shared"))


def public_file(name):
    path = ROOT / name
    if not path.exists():
        pytest.skip(f"{name} is absent; set PARIBUS_TEST_DATA to the folder that holds it")
    return path


def public_table(name, **options):
    return pd.read_csv(public_file(f"data/{name}"), **options)
