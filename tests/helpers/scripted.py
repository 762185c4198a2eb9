"""A model whose predictions a test can hold up, watch or make fail."""

import ctypes
import os
import signal
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.base import BaseEstimator, RegressorMixin

TRUSTED = "tests.helpers.scripted.Scripted"


class Scripted(RegressorMixin, BaseEstimator):
    """Predicts a weighted sum of its inputs. Only shuffled rows set off its behaviour.

    It writes its process id and the shuffled column to `folder/calls`, and waits for as long as
    `folder/hold-COLUMN` exists.
    """

    def __init__(self, folder, fault=None):
        self.folder = folder
        self.fault = fault

    def fit(self, X, y=None):
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        values = X.to_numpy(float)
        # In the table that goes with it, all the columns are equal.
        odd = (values != np.median(values, axis=1, keepdims=True)).any(axis=0)
        for column in X.columns[odd]:
            with Path(self.folder, "calls").open("a") as calls:
                print(os.getpid(), column, file=calls)
            if self.fault == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "memory":
                raise MemoryError
            if self.fault == "quote":
                print(values[1])
                warnings.warn(str(values[1]), stacklevel=1)
                raise RuntimeError(str(values[1]))
            if self.fault == "grow":
                self.ballast_ = b"x" * 600 * 2**20
            if self.fault == "lock":  # as compiled code that keeps the interpreter's lock
                ctypes.PyDLL(None).sleep(120)
            deadline = time.monotonic() + 120
            while Path(self.folder, f"hold-{column}").exists() and time.monotonic() < deadline:
                time.sleep(0.02)
        return values @ np.arange(1, values.shape[1] + 1)


def _takes_long_work(pid):
    with suppress(psutil.Error):
        words = psutil.Process(pid).cmdline()  # A process that is ending has none.
        return bool(words) and "--quick-only" not in words
    return False


class Script:
    """A permutation job on a `Scripted` model, with the columns a to f."""

    def __init__(self, api, folder, fault=None, start=0.0):
        self.api, self.folder = api, folder
        self.X = pd.DataFrame({name: start + np.arange(50.0) for name in "abcdef"})
        self.estimator = Scripted(str(folder), fault).fit(self.X)
        self.y = self.estimator.predict(self.X)
        self.model, self.dataset = (
            api.add_model(self.estimator),
            api.add_table(self.X.assign(y=self.y)),
        )

    def start(self, hold="", **params):
        for column in hold:
            (self.folder / f"hold-{column}").touch()
        return self.api.start(self.model, self.dataset, "permutation_importance", "y", **params)

    def release(self):
        for file in self.folder.glob("hold-*"):
            file.unlink()

    def calls(self, columns="abcdef"):
        """The process of each prediction with one of these columns shuffled."""
        file = self.folder / "calls"
        lines = file.read_text().splitlines() if file.exists() else []
        return [int(pid) for pid, column in map(str.split, lines) if column in columns]

    def lasting_calls(self, columns="abcdef"):
        """Leave out the quick worker, which passes a held job on after two seconds."""
        return list(filter(_takes_long_work, self.calls(columns)))
