"""Saves a small store in today's format: python -m tests.paribus.store.write_store_fixture

Run it once for each format that is released, and never change a saved one. Redis's own files
would tie it to a release of Redis, so it is saved as commands.
"""

import json
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import redis
from sklearn.linear_model import LinearRegression

from paribus.store.scripts import FORMAT_VERSION
from support.cluster import Cluster, up
from support.samples import uniform

A_CENTURY = 100 * 365 * 24 * 3600


def commands(store: redis.Redis):
    for key in sorted(set(store.keys()) - {"paribus:workers"}):
        match store.type(key):
            case "string":
                value = store.execute_command("GET", key, NEVER_DECODE=True)
                yield ["SET", key, value.decode() if value.isascii() else {"hex": value.hex()}]
            case "list":
                yield ["RPUSH", key, *store.lrange(key, 0, -1)]
            case "set":
                yield ["SADD", key, *store.smembers(key)]
            case "hash":
                yield ["HSET", key, *(word for pair in store.hgetall(key).items() for word in pair)]
            case "zset":
                entries = store.zrange(key, 0, -1, withscores=True)
                yield ["ZADD", key, *(w for member, score in entries for w in (str(score), member))]


def main():
    target, X = Path(__file__).parent / f"store_v{FORMAT_VERSION}", uniform(12, "ab").round(2)
    target.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), result_ttl_seconds=A_CENTURY)
        api, worker = cluster.gateways[0].api, cluster.workers[0]
        with up([cluster.redis, cluster.gateways[0]]), ExitStack() as stack:
            api.add_model(LinearRegression().fit(X, 2 * X.a), name="line")
            api.add_table(X, name="points")
            # Once the model is inspected, this would be refused instead of failing.
            failing = api.start("line", "points", "ale", features=["aa"])
            stack.enter_context(up([worker]))
            api.ended(failing)
            api.explain("line", "points", "ale")
            worker.terminate()
            api.post(f"/v1/jobs/{api.start('line', 'points', 'ale')}/cancel")
            api.start("line", "points", "ale", headers={"Idempotency-Key": "queued"})
            lines = (json.dumps(command) + "\n" for command in commands(cluster.store))
            (target / "redis.jsonl").write_text("".join(lines))
            shutil.copytree(Path(folder, "data/blobs"), target / "blobs")


if __name__ == "__main__":
    main()
