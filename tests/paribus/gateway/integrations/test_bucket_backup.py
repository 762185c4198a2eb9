"""A backup goes into a bucket, and comes back into another one."""

import subprocess

import redis

from paribus.store.blobs import open_blobs
from support.s3 import BUCKET
from support.stack import PARIBUS, redis_server


def test_a_backup_in_a_bucket_is_restored_into_a_bucket(
    world, ann, bucket, uploaded, rows, tmp_path
):
    def paribus(*words, **variables):
        env = world.env | {f"PARIBUS_{name.upper()}": text for name, text in variables.items()}
        return subprocess.run([*PARIBUS, *words], env=env, capture_output=True, text=True)

    ann.result(job := ann.start(uploaded, rows, "ale"))
    place, restored = f"s3://{BUCKET}/backups/first", f"s3://{BUCKET}/restored"
    made = paribus("backup", place, "--data-dir", world.api.data_dir)
    assert made.returncode == 0, made.stderr
    with redis_server() as (url, _), redis.Redis.from_url(url, decode_responses=True) as store:
        put = paribus("restore", place, "--data-dir", tmp_path, redis_url=url, blob_url=restored)
        assert put.returncode == 0, put.stderr
        assert store.hget(f"paribus:item:{job}", "status") == "succeeded"
        for record in (store.hgetall(f"paribus:item:{one}") for one in (uploaded, rows)):
            own = open_blobs(world.api.data_dir, None)
            with (
                open_blobs(tmp_path, restored).checked(record) as copy,
                own.checked(record) as file,
            ):
                assert copy.read_bytes() == file.read_bytes()
