"""The service follows Redis's primary, takes any URL that redis-py does, and checks its rights."""

import pytest
import redis
from sklearn.dummy import DummyRegressor

from paribus.config.redis_url import RedisUrl
from paribus.config.startup import StartError
from paribus.store.checks import require_fit
from paribus.store.connection import open_redis
from paribus.store.work.queues import Queues
from support.cluster import gateway, up, worker
from support.replicated import SERVICE, Replicated
from support.stack import PARIBUS, environment, eventually, free_port, redis_server
from tests.helpers.relay import relay

USER = "ann on >p@ss/word ~paribus* ~_kombu* &paribus:* +@all -@admin -flushall -flushdb"


@pytest.fixture(scope="module")
def server():
    with redis_server() as (url, _), redis.Redis.from_url(url) as admin:
        yield url.removeprefix("redis://").removesuffix("/0"), admin


def inspects(api, number):
    model = api.add_model(DummyRegressor().fit([[0]], [number]))
    return api.inspected(model)["status"] == "ready"


def test_the_service_follows_a_primary_that_moves_behind_one_address(tmp_path):
    servers = Replicated(tmp_path)
    with up(servers.parts), relay(servers.primary.address[1]) as address:
        url = address.url.replace("http", "redis") + "?db=2&health_check_interval=30&protocol=2"
        env = environment(redis_url=url, data_dir=tmp_path / "data")
        env["CELERY_BROKER_URL"] = f"redis+socket://{tmp_path}/nothing"
        parts = [gateway(tmp_path, [*PARIBUS, "gateway"], env), worker(tmp_path / "log", env)]
        with up(parts):
            assert inspects(parts[0].api, 0)
            address.target = servers.replica.address[1]
            servers.fail_over(crash=False)
            assert inspects(parts[0].api, 1)  # with no 503 on the way

            alive = tmp_path / "data/worker-alive"
            servers.primary.kill()
            eventually(lambda: "Waiting for Redis" in parts[1].log.read_text())
            alive.unlink()
            eventually(alive.exists)
    assert "CELERY_BROKER_URL is ignored" in parts[1].log.read_text()


def test_clients_follow_a_failover_that_sentinel_makes_by_itself(tmp_path):
    servers = Replicated(tmp_path)
    with up(servers.parts):
        servers.wait_for_replica()
        servers.announce()
        eventually(lambda: servers.sentinel.sentinel_slaves(SERVICE))
        url = servers.url.replace("//", f"//127.0.0.1:{servers.primary.address[1]},") + "/3"
        client, queues = open_redis(servers.url + "/3"), Queues(servers.url + "/3")
        assert queues.wake("quick")
        client.set("kept", "yes")
        servers.wait_for_replica()
        # Any earlier, a pause would start a failover. One that a pause spoils is soon tried again.
        for name, milliseconds in {
            "failover-timeout": 5000,
            "down-after-milliseconds": 1000,
        }.items():
            servers.sentinel.sentinel_set(SERVICE, name, milliseconds)
        servers.primary.kill()
        eventually(lambda: queues.wake("long"))
        with open_redis(url) as past_a_dead_sentinel:
            assert past_a_dead_sentinel.mget("kept") == ["yes"]
        assert client.llen("paribus.long") == 1


@pytest.mark.parametrize(
    "rest", ["/1?protocol=3", "?db=1&client_name=x&socket_keepalive=true&decode_responses=false"]
)
def test_options_and_odd_passwords_reach_both_the_store_and_the_broker(server, rest):
    place, admin = server
    admin.execute_command("ACL SETUSER", *USER.split())
    url = f"redis://ann:p%40ss%2Fword@{place}{rest}"
    require_fit(url)
    with open_redis(url) as client:
        assert Queues(url).wake("quick")
        assert "take_work" in client.rpop("paribus.quick")
        assert client.client_info()["db"] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("resetchannels", "lacks a right.*&paribus:"),
        ("-zadd", "may not run ZADD"),
        ("resetkeys ~paribus:*", "may not run LPUSH on paribus.quick"),
        ("resetpass >another", "refuses the user or the password"),
    ],
)
def test_a_user_without_a_needed_right_is_refused_at_the_start(server, change, cause):
    place, admin = server
    admin.execute_command("ACL SETUSER", *USER.split(), *change.split())
    with pytest.raises(StartError, match=cause):
        require_fit(f"redis://ann:p%40ss%2Fword@{place}")


def test_a_redis_that_would_evict_records_is_refused_at_the_start():
    with redis_server("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru") as (url, _):
        with pytest.raises(StartError, match=r"allkeys-lru.*noeviction"):
            require_fit(url)
        with open_redis(url) as client:
            client.config_set("maxmemory-policy", "noeviction")
        require_fit(url)


@pytest.mark.parametrize("name", ["redis_mode", "server_mode"])
def test_a_cluster_is_refused_whether_redis_or_valkey_names_its_mode(name, monkeypatch):
    def renamed(client, info=redis.Redis.info):
        return {name if key.endswith("_mode") else key: one for key, one in info(client).items()}

    monkeypatch.setattr(redis.Redis, "info", renamed)
    options = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
    with redis_server(*options) as (url, _), pytest.raises(StartError, match="in cluster mode"):
        require_fit(url)


def test_a_sentinel_that_is_named_as_a_plain_server_is_refused(tmp_path):
    servers = Replicated(tmp_path)
    with up(servers.parts[2:]), pytest.raises(StartError, match="in sentinel mode"):
        require_fit(servers.url.replace("+sentinel", "").removesuffix(SERVICE))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://:secret@host?databse=2", "the option 'databse'"),
        ("redis://:secret@host?ssl_ca_certs=file", "the option 'ssl_ca_certs'"),
        ("redis+sentinel://:secret@host", "redis\\+sentinel://HOST,HOST/NAME"),
        ("http://:secret@host", "must be a redis://"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(url, cause):
    with pytest.raises(ValueError, match=cause) as error:
        RedisUrl.parse(url)
    assert "secret" not in str(error.value)
