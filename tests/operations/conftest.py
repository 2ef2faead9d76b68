import pytest

from accounts import holds
from accounts.models import Profile
from issuance.authority.endpoints import Target
from issuance.authority.transport import Trust
from issuance.engine import health, links
from tests.outbox.conftest import new_receiver, receiver, smtp  # noqa: F401


@pytest.fixture
def live(cast, settings, monkeypatch):
    """A production company whose authority is the simulator, which no setting of the product can arrange."""
    monkeypatch.setattr(links, "Target", lambda *_: Target(False, settings.SIMULATOR_URL))
    monkeypatch.setattr(links, "Trust", lambda *_: Trust(False, (settings.SIMULATOR_ROOT,)))
    monkeypatch.setattr(Profile, "production", False)  # the simulator takes only tpAmb 2
    company = cast.company(environment="production", state="PR", tax_regime=3)
    settings.SIMULATOR_ONLY = False
    company.profile.company.profiles.filter(environment="homologation").update(simulated=True)
    return company


@pytest.fixture
def hold(database):
    def put_on_hold():
        holds.hold("Teste.")
        health.refresh()

    yield put_on_hold
    holds.lift()
    health.refresh()
