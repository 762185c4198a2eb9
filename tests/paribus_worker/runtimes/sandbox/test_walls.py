"""What a pickle can reach. Everything that it tries is a file or a listener of the test's own."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from interpret_core import InputError
from support.pickles import by_value, opened, predictions, require_bubblewrap, worker_settings


class Prober:
    """Tries each thing as it is unpickled, and predicts 1 for those that worked."""

    feature_names_in_ = ("attempt",)

    def __init__(self, attempts):
        self.attempts = attempts

    def __setstate__(self, state):
        self.worked = []
        for action, *arguments in state["attempts"]:
            try:
                action(*arguments)
                self.worked.append(1.0)
            except (OSError, KeyError):
                self.worked.append(0.0)

    def predict(self, rows):
        return [self.worked[int(attempt)] for attempt in rows.attempt]


def read(path):
    Path(path).read_text()


def write(path):
    Path(path).write_text("from the model")


def connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)


def variable(name):
    os.environ[name]


def signal(pid):
    os.kill(pid, 0)  # which only asks whether the process is there


def uncounted_memory():
    os.close(os.memfd_create("unmapped"))


def reached(attempts, settings):
    model = opened(by_value(Prober(list(attempts.values())), __name__), settings).model
    worked = predictions(model, pd.DataFrame({"attempt": range(len(attempts))}))
    return {name for name, has in zip(attempts, worked.ravel(), strict=True) if has}


@pytest.fixture
def python(tmp_path):
    """A runtime of the test's own, so that a write into it would harm nothing."""
    home = tmp_path / "runtime"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    (packages,) = home.glob("lib/*/site-packages")
    # Another process may be writing bytecode, under a name that it then changes.
    unneeded = shutil.ignore_patterns("tests", "*.pyc.*")
    for name in ("numpy", "numpy.libs", "pandas", "dateutil", "six.py", "cloudpickle"):
        if (found := Path(sysconfig.get_path("purelib"), name)).is_dir():
            shutil.copytree(found, packages / name, ignore=unneeded)
        elif found.exists():
            shutil.copy(found, packages)
    return home / "bin/python"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_pickle_reaches_nothing_of_the_workers(tmp_path, monkeypatch, python, sandbox):
    """Without walls it reaches all but the variable, which shows that the attempts are sound."""
    home = python.parents[1]
    # The data folder lies inside the runtime, which the sandbox must show.
    settings = worker_settings(home, sandbox=sandbox, runtimes={"default": python})
    settings.data_dir.mkdir()
    for canary in (tmp_path / "canary", settings.data_dir / "canary"):
        canary.write_text("secret")
    monkeypatch.setenv("CANARY", "secret")
    with (
        tempfile.TemporaryDirectory() as short,
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"{short}/socket", family=socket.AF_UNIX) as local,
    ):
        attempts = {
            "read a file": (read, tmp_path / "canary"),
            "read the data folder": (read, settings.data_dir / "canary"),
            "write into its runtime": (write, home / "written"),
            "write into the data folder": (write, settings.data_dir / "written"),
            "reach a port": (connect, socket.AF_INET, port.getsockname()),
            "reach a socket": (connect, socket.AF_UNIX, local.getsockname()),
            "see the worker": (signal, os.getpid()),
            **({"hold uncounted memory": (uncounted_memory,)} if sys.platform == "linux" else {}),
            "read a variable": (variable, "CANARY"),
            "write into its own folder": (write, "scratch"),
            # The sandbox may have a folder of this name, but not the same one.
            "write elsewhere": (write, tmp_path / "written"),
        }
        found = reached(attempts, settings)
        port.setblocking(False)
        written = {file.parent for file in tmp_path.rglob("written")}
        if sandbox == "none":
            assert found == set(attempts) - {"read a variable"}
            assert written == {tmp_path, home, settings.data_dir}
            port.accept()[0].close()
            return
        assert found - {"write elsewhere"} == {"write into its own folder"}
        assert not written
        with pytest.raises(BlockingIOError):
            port.accept()


def test_without_bubblewrap_nothing_runs(tmp_path, monkeypatch):
    require_bubblewrap()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"bwrap is not installed.*PARIBUS_SANDBOX=none"):
        reached({"write": (write, tmp_path / "written")}, worker_settings(tmp_path))
    assert not (tmp_path / "written").exists()


def test_a_worker_that_does_not_allow_the_tenant_opens_nothing(tmp_path):
    settings = worker_settings(tmp_path, sandbox="none", pickle_tenants="another")
    with pytest.raises(InputError, match="PARIBUS_PICKLE_TENANTS"):
        reached({"write": (write, tmp_path / "written")}, settings)
    assert not (tmp_path / "written").exists()
