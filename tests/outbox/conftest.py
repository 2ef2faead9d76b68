import pytest

from tests.mailing import mail_through
from tests.native.client import Native
from tests.outbox.servers import MailServer, Receiver


@pytest.fixture
def new_receiver():
    made = []

    def make(**options):
        made.append(Receiver(**options))
        return made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()


@pytest.fixture
def api(shop):
    return Native(shop)


@pytest.fixture
def smtp(settings):
    server = MailServer()
    server.controller.start()
    mail_through(settings, f"smtp://127.0.0.1:{server.port}")
    settings.DEFAULT_FROM_EMAIL = "Carimbo <notas@example.com>"
    yield server
    server.controller.stop()
