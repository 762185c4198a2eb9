import pytest
import redis
from sklearn.linear_model import Ridge

from support.samples import customers, encoded
from tests.service.scripted import TRUSTED, Script
from tests.stack import redis_server, serve


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    settings = {
        "lease_seconds": 4,
        "max_attempts": 2,
        "trusted_types": TRUSTED,
        "max_upload_bytes": 20_000_000,
    }
    with (
        redis_server() as (url, _),
        serve(tmp_path_factory.mktemp("api") / "data", workers=2, redis_url=url, **settings) as api,
        redis.Redis.from_url(url, decode_responses=True) as api.redis,
    ):
        yield api


@pytest.fixture(scope="session")
def shop(api):
    """The ids of a ready model and its dataset, whose target is `spend`."""
    X, y, weights = customers()
    model = api.add_model(encoded(X, Ridge()).fit(X, y))
    assert api.inspected(model)["status"] == "ready"
    return model, api.add_table(X.assign(spend=y, weight=weights))


@pytest.fixture
def script(api, tmp_path):
    script = Script(api, tmp_path)
    yield script
    script.release()
