import pytest

from issuance.dialects.acbr import issuing
from tests.acbr.client import Acbr


@pytest.fixture
def api(shop):
    return Acbr(shop)


@pytest.fixture
def impatient(monkeypatch):
    """For documents that are meant to stay pending."""
    monkeypatch.setattr(issuing, "WAIT_SECONDS", 0.3)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A busy machine must not turn an outcome into `pendente`."""
    monkeypatch.setattr(issuing, "WAIT_SECONDS", 60)
