"""A table for examples/credit.py, which would otherwise download one."""

import shutil

import numpy as np
import pandas as pd
from scipy.special import expit

from support.public_data import ROOT

LEVELS = {
    "checking_status": ["<0 DM", "0-200 DM", ">=200 DM", "no account"],
    "savings": ["<100 DM", "100-500 DM", ">=500 DM"],
    "credit_history": ["past delay", "existing paid", "all paid"],
    "employment_since": ["<1 year", "1-4 years", ">=4 years"],
    "purpose": ["new car", "used car", "education"],
    "other_debtors": ["none", "guarantor"],
    "housing": ["rent", "own"],
    "personal_status": ["male single", "female single"],
}


def write_loans(folder):
    """Writes German credit where it is at hand, and else simulated loans with its columns."""
    file, real = folder / "german_credit.csv", ROOT / "data" / "german_credit.csv"
    if real.exists():
        return shutil.copy(real, file)
    draw, rows = np.random.default_rng(0), 1000
    loans = pd.DataFrame({name: draw.choice(levels, rows) for name, levels in LEVELS.items()})
    loans["credit_amount"] = draw.integers(250, 9000, rows)
    loans["duration"] = 6 * draw.integers(1, 9, rows)
    loans["installment_rate"] = draw.integers(1, 5, rows)
    loans["age"] = draw.integers(19, 70, rows)
    risk = (
        1
        - loans["checking_status"].map(LEVELS["checking_status"].index) / 2
        + (loans["credit_history"] == "past delay")
        + loans["duration"] / 25
        + loans["credit_amount"] / 5000
    )
    loans["credit_risk"] = np.where(draw.random(rows) < expit(risk - 3.6), "bad", "good")
    loans.to_csv(file, index=False)
    return file
