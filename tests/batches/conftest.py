import pytest

from tests.batches.office import Office


@pytest.fixture
def office(shop, clock):
    return Office(shop, clock)
