"""A model that misbehaves fails its own request, and the next one is answered."""

import gc
import os
import signal
import struct
import sys
import time
import zlib
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd
import psutil
import pytest

from interpret_core import InputError
from paribus_worker.runtimes.sandbox import process
from support.pickles import by_value, opened, predictions, worker_settings
from support.stack import eventually

pytestmark = pytest.mark.xdist_group("moods")

MEMORY = 2**30


class Moody:
    """Does what the first row's number says, and otherwise predicts its process's age."""

    feature_names_in_ = ("mood",)
    calls = 0

    def predict(self, rows):
        self.calls += 1
        mood = int(rows.mood.iloc[0])
        answers = MOODS[mood][0](len(rows)) if mood in MOODS else None
        return np.full(len(rows), self.calls) if answers is None else answers


def chatter(n_rows):
    print("x" * 10**6)
    os.write(1, b"\0" * 10**6)
    os.write(2, b"\0" * 10**6)
    sys.stdin.read()


def forge(n_rows):
    """Writes to its own end of the pipe, which is the second that it opened."""
    os.write(4, struct.pack("<QQ", 2, 2**60) + b"{}")


def share_out_memory(n_rows):
    """Each process stays within its own limit."""
    for _ in range(3):
        if not os.fork():
            held = np.ones(MEMORY // 20)
            time.sleep(60 + held[0])
            os._exit(0)
    time.sleep(60)


MOODS = {
    10: (chatter, None, None),
    11: (lambda n: 1 / 0, "prediction_failed", "could not predict: ZeroDivisionError"),
    12: (lambda n: np.ones(n + 1), "prediction_failed", r"shape \(3,\) for 2 rows"),
    13: (lambda n: np.ones((n, 4)), "prediction_failed", r"shape \(2, 4\), where \(2, 1\)"),
    14: (lambda n: ["high"] * n, "prediction_failed", "gave 'high' where a number was due"),
    15: (lambda n: np.full(n, np.nan), "prediction_failed", "(?i)not finite|nan|infinite"),
    16: (lambda n: os.kill(os.getpid(), signal.SIGSEGV), "prediction_failed", "crashed.*Segm"),
    17: (lambda n: sys.exit(3), "prediction_failed", "crashed while predicting .exit status 3"),
    18: (lambda n: np.ones(MEMORY), "out_of_memory", "PARIBUS_SANDBOX_MEMORY_BYTES"),
    19: (share_out_memory, "out_of_memory", "more than 1,073,741,824 bytes"),
    20: (forge, "prediction_failed", "malformed or far too large"),
    21: (lambda n: time.sleep(600), None, None),
}


def ask(model, mood):
    return predictions(model, pd.DataFrame({"mood": [mood, 0]}))[0, 0]


def children():
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # Another thread ends the idle ones.
            if "bwrap" in child.name():
                found.add(child)
    return found


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return worker_settings(tmp_path_factory.mktemp("moods"), sandbox_memory_bytes=MEMORY)


@pytest.fixture(scope="module")
def moody(settings):
    return opened(by_value(Moody(), __name__), settings).model


def test_the_child_stays_and_what_it_prints_is_dropped(moody, capfd):
    first = ask(moody, 0)
    assert (ask(moody, 10), ask(moody, 0)) == (first + 1, first + 2)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("mood", [mood for mood, (_, code, _) in MOODS.items() if code])
def test_a_fault_is_named_and_the_next_request_is_answered(moody, mood):
    with pytest.raises(InputError, match=MOODS[mood][2]) as refusal:
        ask(moody, mood)
    assert refusal.value.code == MOODS[mood][1]
    assert ask(moody, 0) > 0


def test_a_model_that_hangs_is_stopped(moody, settings, monkeypatch):
    ask(moody, 0)
    with monkeypatch.context() as patch:  # only now, since a start may take long on a busy machine
        patch.setitem(vars(settings), "sandbox_timeout_seconds", 0.5)
        with pytest.raises(InputError, match=r"0.5 seconds of predicting.*SANDBOX_TIMEOUT_SECONDS"):
            ask(moody, 21)
    assert ask(moody, 0) > 0


def test_a_child_ends_when_it_is_idle_or_its_model_is_dropped(settings, monkeypatch):
    before = children()
    model = opened(by_value(Moody(), __name__), settings).model
    assert len(children() - before) == 1
    with monkeypatch.context() as patch:
        patch.setattr(process, "IDLE_SECONDS", 0)
        patch.setattr(process, "_IDLE_WATCH_SECONDS", 0)
        eventually(lambda: not children() - before)
    for file in settings.data_dir.iterdir():  # as a copy from a bucket goes
        file.unlink()
    assert ask(model, 0) > 0
    del model
    gc.collect()
    assert not children() - before


class Spelling:
    """Predicts the checksum of how each row's values print, with their types."""

    def predict(self, rows):
        cells = [[f"{rows[name].dtype}:{value!r}" for value in rows[name]] for name in rows]
        return [zlib.crc32(str(row).encode()) for row in zip(*cells, strict=True)]


def test_every_type_of_column_arrives_as_it_was(settings):
    times = pd.to_datetime(["2024-03-31 01:30", None, "1969-01-01 00:00"])
    rows = pd.DataFrame(
        {
            "flag": [True, False, True],
            "float": [0.1, np.nan, -np.inf],
            "small": np.array([1, 2, 3], np.float32),
            "large": [2**62, -1, 0],
            "whole": pd.array([1, None, 3], "Int64"),
            "text": ["é", None, ""],
            "gaps": pd.Series([None, np.nan, "007"], dtype=object),
            "maybe": pd.Series([True, None, False], dtype=object),
            "level": pd.Categorical(["b", None, "a"], ["b", "a", "unused"], ordered=True),
            "time": times,
            "zoned": times.tz_localize("Europe/Oslo"),
            "span": times - times[0],
            "day": [date(2024, 2, 29), None, date(1999, 1, 1)],
        }
    )
    model = opened(by_value(Spelling(), __name__), settings, features=list(rows)).model
    assert predictions(model, rows).ravel().tolist() == Spelling().predict(rows)
