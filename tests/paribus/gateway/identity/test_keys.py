"""The keys file, and the command that edits it."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from paribus.cli import main
from paribus.config.launch_settings import LaunchSettings
from paribus.config.startup import StartError
from paribus.gateway.http.access import Access
from paribus.local.stack import require_guard
from support.stack import assert_problem, eventually


@pytest.fixture
def keys(capsys):
    def run(action, file, *arguments):
        main(["keys", action, "--file", str(file), *arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture
def file(service):
    content = service.keys_file.read_bytes()
    yield service.keys_file
    service.keys_file.write_bytes(content)


def usage(service, key):
    with service.api.with_key(key) as api:
        return api.get("/v1/usage")


def test_a_key_is_added_and_removed_with_no_restart_and_both_are_logged(service, file, keys):
    who, bob = ("--tenant", "bob", "--name", "Zoë ci"), service.tenant("bob")
    key, end = keys("add", file, *who, "--role", "writer", "--expires", "2999-01-01").split("\n")
    assert (len(key), end) == (72, "")
    assert key not in file.read_text()
    assert hashlib.sha256(key.encode()).hexdigest() in file.read_text()
    found = usage(service, key).json()
    assert (found["tenant"], found["actor"], found["role"]) == ("bob", "Zoë ci", "writer")
    assert keys("list", file, "--tenant", "bob").splitlines() == [
        "Tenant  Name    Role    Expires",
        "bob     Zoë ci  writer  2999-01-01 00:00 UTC",
    ]

    def logged():
        return bob.get("/v1/audit", params={"subject": "Zoë ci"}).json()["items"]

    eventually(logged)
    assert keys("remove", file, *who) == ""
    assert_problem(usage(service, key), 401, "unauthorized", "missing or wrong")
    eventually(lambda: len(logged()) > 1)
    assert [(one["action"], one["details"]["role"]) for one in logged()] == [
        ("key.removed", "writer"),
        ("key.added", "writer"),
    ]


def test_an_expired_key_is_refused(service, file):
    content = json.loads(file.read_text())
    content["keys"][-1]["expires_at"] = "2020-01-01T00:00:00Z"
    file.write_text("\ufeff" + json.dumps(content, indent=1), newline="\r\n")  # as Notepad saves
    assert_problem(usage(service, "named-admin"), 401, "unauthorized", "expired")
    assert usage(service, "named-reader").is_success


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "Invalid JSON"),
        (lambda text: "", "Invalid JSON"),
        (lambda text: text.replace('"admin"', '"root"'), "/keys/3/role"),
        (lambda text: text.replace('"role"', '"expires": 1, "role"'), "/keys/0/expires"),
        (lambda text: text.replace("the admin", "the reader"), "the same name"),
        (None, "No such file"),
    ],
)
def test_a_damaged_file_leaves_the_last_good_keys(service, file, damage, cause):
    assert usage(service, "named-admin").is_success
    before = len(service.log.read_text())
    file.write_text(damage(file.read_text())) if damage else file.unlink()
    assert usage(service, "named-admin").json()["role"] == "admin"
    assert usage(service, "named-nobody").status_code == 401
    assert cause in service.log.read_text()[before:]
    with pytest.raises(StartError, match=f"PARIBUS_KEYS_FILE: .*{cause}"):
        require_guard("127.0.0.1", LaunchSettings(keys_file=file))


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_file_without_keys_admits_nobody(tmp_path, anyio_backend):
    (file := tmp_path / "keys.json").write_text('{"keys": []}')
    with pytest.raises(ValueError, match="missing or wrong"):
        await Access(LaunchSettings(keys_file=file), None).admit({"headers": []})


def test_keys_that_are_added_at_once_are_all_kept(tmp_path, keys):
    command = ["keys", "add", "--file", str(file := tmp_path / "keys.json"), "--role", "reader"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(main, ([*command, "--tenant", "a", "--name", f"n{n}"] for n in range(16))))
    listed = json.loads(keys("list", file, "--json").splitlines()[-1])
    assert {one["name"] for one in listed} == {f"n{n}" for n in range(16)}
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("add --tenant a --name first --role admin", "already has a key named 'first'"),
        ("add --tenant a:b --name n --role admin", "--tenant must be"),
        ("add --tenant a --name =1 --role admin", "--name must be"),
        ("add --tenant a --name n --role admin --expires 2020-01-01", "in the future"),
        ("remove --tenant b --name first", "b has no key named 'first'"),
    ],
)
def test_a_refused_edit_changes_nothing(tmp_path, keys, line, cause):
    keys("add", file := tmp_path / "keys.json", "--tenant=a", "--name=first", "--role=reader")
    before, (action, *arguments) = file.read_text(), line.split()
    with pytest.raises(SystemExit, match=cause):
        keys(action, file, *arguments)
    assert file.read_text() == before


def test_a_damaged_file_is_not_overwritten(tmp_path, keys):
    (file := tmp_path / "keys.json").write_text("{")
    with pytest.raises(SystemExit, match="is damaged"):
        keys("add", file, "--tenant=a", "--name=n", "--role=reader")
    assert file.read_text() == "{"
