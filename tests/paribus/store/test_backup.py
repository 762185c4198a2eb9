"""A backup is whole under load, and a restore checks it and overwrites nothing."""

import itertools
import shutil
import threading
import time

import pytest
import redis

from paribus.config.launch_settings import LaunchSettings
from paribus.config.startup import StartError
from paribus.local import backups
from paribus.store.backup import BackupError, back_up, restore
from paribus.store.blobs import FolderBlobs
from support.samples import uniform
from support.stack import eventually, redis_server


class SlowBlobs(FolderBlobs):
    """It is slower than the gateway's collector, which runs each second."""

    def put(self, blob, file):
        time.sleep(2.5 * (blob == "redis.parquet"))
        super().put(blob, file)


@pytest.fixture
def empty():
    with redis_server() as (url, _), redis.Redis.from_url(url) as client:
        yield client


@pytest.fixture
def live(service):
    with redis.Redis(unix_socket_path=str((service.data_dir / "redis/socket").resolve())) as client:
        yield client, FolderBlobs(service.data_dir)


def test_a_backup_under_load_has_the_file_of_every_record(ann, line, live, empty, tmp_path):
    job, held, is_over = ann.start(*line, "ale"), [ann.add_table(uniform(5))], threading.Event()
    ann.result(job)

    def churn():
        for size in itertools.takewhile(lambda _: not is_over.wait(0.1), itertools.count(6)):
            held.append(ann.add_table(uniform(size)))
            ann.delete(f"/v1/datasets/{held.pop(0)}")

    (thread := threading.Thread(target=churn)).start()
    try:
        manifest = back_up(*live, SlowBlobs(tmp_path / "backup"))
    finally:
        is_over.set()
        thread.join()
    restore(empty, blobs := FolderBlobs(tmp_path / "restored"), FolderBlobs(tmp_path / "backup"))
    records = [
        {name.decode(): value.decode() for name, value in empty.hgetall(key).items()}
        for key in empty.scan_iter("paribus:item:ds_*")
    ]
    assert not manifest.missing
    assert any(not live[0].exists(f"paribus:item:{one['id']}") for one in records)
    for record in records:
        with blobs.checked(record) as file:
            assert file.stat().st_size
    assert empty.get(f"paribus:result:{job}") == live[0].get(f"paribus:result:{job}") is not None
    assert not live[0].exists("paribus:backup")


def test_nothing_is_overwritten_and_damage_is_found(line, live, empty, tmp_path):
    backup, blobs = FolderBlobs(tmp_path / "backup"), FolderBlobs(tmp_path / "restored")
    with pytest.raises(BackupError, match="no finished backup"):
        restore(empty, blobs, backup)
    manifest = back_up(*live, backup)
    with pytest.raises(BackupError, match="a backup in that place already"):
        back_up(*live, backup)
    with pytest.raises(BackupError, match="not empty"):
        restore(*live, backup)
    file = tmp_path / "backup/blobs" / list(manifest.sha256)[-1]
    sound = shutil.copy(file, tmp_path / "sound")
    file.write_bytes(b"cut")
    with pytest.raises(BackupError, match=f"{file.name} is missing or damaged"):
        restore(empty, blobs, backup)
    assert not empty.dbsize()
    shutil.copy(sound, file)
    n_keys = restore(empty, blobs, backup).n_keys
    # The claim on polling may have had only a moment left.
    size, stats = empty.pipeline().dbsize().info("stats").execute()
    assert n_keys == size + stats["expired_keys"]


def test_a_key_that_expires_during_the_backup_is_not_restored_for_ever(
    empty, tmp_path, monkeypatch
):
    backup, blobs = FolderBlobs(tmp_path / "backup"), FolderBlobs(tmp_path / "live")
    empty.set("paribus:lasting", 1)
    dump = empty.dump("paribus:lasting")
    entries = [[b"paribus:lasting", -1, dump], [b"paribus:poll", 0, dump]]
    monkeypatch.setattr(empty, "eval", lambda *_: (entries, []))
    back_up(empty, blobs, backup)
    empty.flushall()
    restore(empty, blobs, backup)
    eventually(lambda: empty.keys() == [b"paribus:lasting"])


@pytest.mark.parametrize("command", [backups.back_up, backups.restore])
@pytest.mark.parametrize("bucket", [None, "s3://store/live"])
def test_a_store_is_not_its_own_backup(command, bucket, tmp_path):
    (tmp_path / "redis").mkdir()
    settings = LaunchSettings(data_dir=tmp_path, blob_url=bucket)
    with pytest.raises(StartError, match="the store's own place"):
        command(settings, f"{bucket or tmp_path / 'redis' / '..'}/")
