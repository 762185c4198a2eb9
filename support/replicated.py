"""The service on a Redis with a replica and a Sentinel, on loopback or in network namespaces."""

import subprocess
from contextlib import ExitStack, contextmanager
from operator import itemgetter

import redis

from support.cluster import Part, RedisServer, bring_up, gateway, up, worker
from support.s3 import BUCKET, S3
from support.stack import PARIBUS, environment, eventually, free_port, redis_answers, redis_program

SERVICE = "paribus"
# An address in the namespace of Redis and the bucket.
HUB = "10.0.0.1"


class Replicated:
    """Two servers that change places. The Sentinel waits too long to fail over by itself."""

    def __init__(self, folder, host="127.0.0.1"):
        options = "--repl-diskless-sync-delay 0 --aof-disable-auto-gc yes"
        self.primary, self.replica = (RedisServer(folder / name, host, options) for name in "ab")
        self.replica.command = self._as_replica(self.replica)
        port = free_port()
        (folder / "sentinel.conf").write_text(f"bind {host}\nport {port}\nprotected-mode no\n")
        self.sentinel = redis.Redis(host, port, decode_responses=True)
        command = [redis_program(), str(folder / "sentinel.conf"), "--sentinel"]
        own = Part(
            command, folder / "sentinel.log", lambda: redis_answers(f"redis://{host}:{port}")
        )
        self.parts = [self.primary, self.replica, own]
        self.url = f"redis+sentinel://{host}:{port}/{SERVICE}"

    def _as_replica(self, server):
        return [*server.as_primary, "--replicaof", *map(str, self.primary.address)]

    def announce(self):
        if self.sentinel.sentinel_masters():
            self.sentinel.sentinel_remove(SERVICE)
        self.sentinel.sentinel_monitor(SERVICE, *self.primary.address, 1)
        self.sentinel.sentinel_set(SERVICE, "down-after-milliseconds", 600_000)

    def wait_for_replica(self):
        eventually(lambda: self.replica.client.info().get("master_link_status") == "up")
        offset = self.primary.client.info()["master_repl_offset"]
        eventually(lambda: self.replica.client.info()["master_repl_offset"] >= offset)
        # After a full copy Redis writes its log anew, and until then a crash takes it back.
        rewriting = itemgetter("aof_rewrite_in_progress", "aof_rewrite_scheduled")
        eventually(lambda: not any(rewriting(self.replica.client.info())))

    def fail_over(self, crash):
        """Without a crash, the old primary becomes a replica and keeps its clients' connections."""
        self.wait_for_replica()
        old = self.primary
        if crash:
            old.kill()
            eventually(lambda: self.replica.client.info()["master_link_status"] == "down")
        else:
            old.client.client_pause(60_000, all=False)
            self.wait_for_replica()
        self.primary, self.replica = self.replica, old
        self.primary.client.replicaof("NO", "ONE")
        self.primary.command, old.command = self.primary.as_primary, self._as_replica(old)
        self.announce()
        if not crash:
            old.client.replicaof(*self.primary.address)
            old.client.client_unpause()
        bring_up([old])


class ReplicatedCluster:
    """With `apart`, one gateway and two workers each get a network namespace and a data folder.

    They then share only Redis and a bucket. The caller must be in a new namespace itself.
    """

    def __init__(self, folder, apart=False, **settings):
        self.folder, self._apart, self._settings = folder, apart, settings
        self.servers = Replicated(folder, HUB if apart else "127.0.0.1")
        self._settings["redis_url"] = self.servers.url
        self.links = {}

    @property
    def redis(self):
        return self.servers.primary

    @property
    def store(self):
        return self.redis.client

    @contextmanager
    def running(self):
        with ExitStack() as stack:
            if self._apart:
                ip("link set lo up")
                ip(f"address add {HUB}/32 dev lo")
            stack.enter_context(up(self.servers.parts))
            self.servers.announce()
            (self._lay_out_apart if self._apart else self._lay_out_together)(stack)
            self.parts = [*self.servers.parts[:2], *self.gateways, *self.workers]
            stack.enter_context(up(self.parts))
            yield self

    def _lay_out_together(self, stack):
        env = environment(data_dir=self.folder / "data", **self._settings)
        self.gateways = [gateway(self.folder, [*PARIBUS, "gateway"], env) for _ in range(2)]
        self.workers = [worker(self.folder / f"worker-{n}.log", env) for n in range(2)]

    def _lay_out_apart(self, stack):
        stack.enter_context(up([s3 := S3(self.folder / "s3", HUB)]))
        s3.make_bucket()
        parts = []
        for number in (1, 2, 3):
            prefix = stack.enter_context(namespace(number))
            own = {"data_dir": self.folder / f"data-{number}", "blob_url": f"s3://{BUCKET}"}
            env = environment(allow_anonymous="true", **own, **self._settings)
            env |= {"AWS_ACCESS_KEY_ID": "writer-key-id", "AWS_SECRET_ACCESS_KEY": "writer-secret"}
            env |= {"AWS_ENDPOINT_URL": s3.url, "AWS_REGION": "us-east-1", "no_proxy": HUB}
            if number == 1:
                parts.append(gateway(self.folder, [*prefix, *PARIBUS, "gateway"], env, "10.0.1.2"))
            else:
                parts.append(worker(self.folder / f"worker-{number}.log", env, prefix))
            self.links[parts[-1]] = f"hub{number}"
        self.gateways, self.workers = parts[:1], parts[1:]


def ip(words, prefix=()):
    subprocess.run([*prefix, "ip", *words.split()], check=True)


@contextmanager
def namespace(number):
    """Gives a prefix for commands. Its only route leads to the hub, which forwards nothing."""
    holder = ["unshare", "--net", "sh", "-c", "echo; read _"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        prefix = ["nsenter", "--target", str(process.pid), "--net"]
        ip(f"link add hub{number} type veth peer name own netns {process.pid}")
        ip(f"address add 10.0.{number}.1/24 dev hub{number}")
        ip(f"link set hub{number} up")
        for words in (
            "link set lo up",
            f"address add 10.0.{number}.2/24 dev own",
            "link set own up",
        ):
            ip(words, prefix)
        ip(f"route add {HUB}/32 via 10.0.{number}.1", prefix)
        yield prefix
