import pytest

from .provider import Provider


@pytest.fixture
def provider(authority):
    return Provider(authority.simulator)


@pytest.fixture
def stranger(authority):
    return Provider(authority.simulator)
