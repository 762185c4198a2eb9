import pytest
from redis import Redis

from support.stack import redis_server


@pytest.fixture(scope="module")
def server():
    with redis_server() as (url, _), Redis.from_url(url, decode_responses=True) as client:
        client.url = url
        yield client
