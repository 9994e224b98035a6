import os

import httpx
import pytest
from hypothesis import HealthCheck, settings

from tests.support import serving

pytest.register_assert_rewrite("tests.corpus")

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=150, **_COMMON)
settings.register_profile("long", max_examples=20_000, **_COMMON)
settings.load_profile("quick")

# A developer's own settings must not point the tests at another service.
for name in [name for name in os.environ if name.startswith("ASCEND_TILING_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def http(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client
