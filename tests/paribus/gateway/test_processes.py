"""The gateway's pool of processes, called as drawing and MLflow call it."""

import os

import anyio
import psutil
import pytest

from paribus.gateway.processes import call_in_process

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend(monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    return "asyncio"


async def test_a_process_is_reused_until_it_is_killed_at_a_deadline():
    pid = await call_in_process(60, "os:getpid")
    assert await call_in_process(60, "os:getpid") == pid != os.getpid()
    with pytest.raises(TimeoutError):
        await call_in_process(0.2, "time:sleep", 120)
    assert not psutil.pid_exists(pid)
    assert await call_in_process(60, "math:sqrt", 9) == 3


async def test_neither_output_nor_an_errors_text_gets_out(capfd):
    for descriptor in (1, 2):
        assert await call_in_process(60, "os:write", descriptor, b"secret\n") == 7
    with pytest.raises(anyio.BrokenWorkerProcess, match="ValueError") as caught:
        await call_in_process(60, "builtins:int", "secret")
    assert "secret" not in f"{caught.value!r} {capfd.readouterr()}"


async def test_it_has_no_settings_and_no_modules_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "anyio.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARIBUS_API_KEYS", "ann:key")
    assert await call_in_process(60, "os:getenv", "PARIBUS_API_KEYS") is None
