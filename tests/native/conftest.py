from concurrent.futures import ThreadPoolExecutor

import pytest

from issuance.engine import cities
from tests.native.client import Native


@pytest.fixture(autouse=True)
def no_city_is_known():
    cities.forget()
    yield
    cities.forget()


@pytest.fixture
def api(shop):
    return Native(shop)


@pytest.fixture
def pool(database):
    with ThreadPoolExecutor(8) as threads:
        yield threads
