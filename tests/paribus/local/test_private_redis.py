"""A cut or damaged file of the private Redis is named, with a remedy that works."""

import re
import shlex
import signal
import subprocess
from contextlib import contextmanager

import pytest

from paribus.config.startup import StartError
from paribus.local.private_redis import start_redis
from paribus.local.supervisor import Supervisor
from paribus.store.connection import open_redis
from support.stack import redis_program


@pytest.fixture
def started(tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers

    @contextmanager
    def start():
        with Supervisor(tmp_path / "pids") as supervisor:
            yield open_redis(start_redis(supervisor, redis_program(), tmp_path / "redis"))

    with start() as client:
        for name in "abc":
            client.set(name, "value")
    return start, next(tmp_path.rglob("*.aof"))


@pytest.mark.parametrize("is_between_records", [False, True])
def test_a_cut_file_is_refused_until_its_loss_is_accepted(started, is_between_records, caplog):
    start, file = started
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.rindex(b"*3") if is_between_records else -4])
    with pytest.raises(StartError, match="its last records are lost") as error, start():
        pass
    subprocess.run(["rm", re.search(r"delete (\S+)", str(error.value))[1]], check=True)
    with start() as client:
        assert sorted(client.keys()) == ["a", "b"]
    assert ("ended inside a record" in caplog.text) != is_between_records


def test_a_damaged_file_is_named_with_the_command_that_mends_it(started):
    start, file = started
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.rindex(b"*3")] + b"?" + whole[whole.rindex(b"*3") + 1 :])
    with pytest.raises(StartError, match=r"are damaged \(Bad file format") as error, start():
        pass
    subprocess.run(shlex.split(str(error.value).split("`")[1]), input=b"y\n", check=True)
    with start() as client:
        assert sorted(client.keys()) == ["a", "b"]
