import pytest

from dfe_sync.streams import passes
from tests.dfe.feeds import Feeds


@pytest.fixture
def feeds(authority, database):
    yield Feeds(authority)
    passes.keep_figures()


@pytest.fixture
def carrier(cast):
    return cast.company(sync_nfe=True)
