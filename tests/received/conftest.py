from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.outbox.servers import Receiver
from tests.received.inbox import Inbox


@pytest.fixture
def inbox(authority, shop, clock):
    return Inbox(authority, shop, clock)


@pytest.fixture
def pool(database):
    with ThreadPoolExecutor(8) as threads:
        yield threads


@pytest.fixture
def receiver():
    server = Receiver()
    yield server
    server.stop()
