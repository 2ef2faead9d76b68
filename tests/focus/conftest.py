import pytest

from tests.focus.client import Focus


@pytest.fixture
def focus(shop):
    return Focus(shop.focus_token)
