import pytest
from django.utils import translation

from tests.portal.visitor import Visitor, member_of


@pytest.fixture(autouse=True)
def _forget_the_visitors_language():
    yield
    translation.deactivate()


@pytest.fixture
def owner(shop):
    """Signed in to the shop's account."""
    return Visitor(member_of(shop.account))
