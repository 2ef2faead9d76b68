"""Tests commit for real, since the engine's threads and promises depend on commits."""

import pytest
import time_machine
from django.apps import apps
from django.db import connection, transaction
from django.test.utils import setup_databases, teardown_databases
from django.utils import timezone

from tests.authority_control import AuthorityControl
from tests.browser import browser  # noqa: F401

KEPT_APPS = {"contenttypes", "auth"}


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    from accounts.database import close_pools

    with django_db_blocker.unblock():
        created = setup_databases(verbosity=0, interactive=False, serialized_aliases=[])
    yield
    with django_db_blocker.unblock():
        close_pools()
        teardown_databases(created, verbosity=0)


@pytest.fixture
def database(django_db_setup, django_db_blocker):
    """An empty database. Use this instead of pytest-django's `db`."""
    from accounts.work.jobs import finish_running
    from issuance.engine import cities, health

    with django_db_blocker.unblock():
        health.refresh()
        cities.forget()
        yield
        finish_running()
        with transaction.atomic(), connection.cursor() as cursor:
            for model in apps.get_models(include_auto_created=True):
                if model._meta.app_label not in KEPT_APPS and not model._meta.proxy:
                    cursor.execute(f'DELETE FROM "{model._meta.db_table}"')


@pytest.fixture(scope="session")
def running_simulator(tmp_path_factory):
    from fiscal_project.simulator import Simulator

    simulator = Simulator(tmp_path_factory.mktemp("authorities")).start()
    yield simulator
    simulator.stop()


@pytest.fixture
def authority(running_simulator, settings):
    """The simulator's control API, with Carimbo pointed at that simulator."""
    settings.SIMULATOR_URL = running_simulator.tls_url
    settings.SIMULATOR_CONTROL_URL = running_simulator.control_url
    settings.SIMULATOR_ROOT = str(running_simulator.root_path)
    control = AuthorityControl(running_simulator)
    defaults = control.get("/settings")
    yield control
    control.clear_faults()
    control.post("/settings", **defaults)


@pytest.fixture
def cast(authority, database):
    """Makes accounts and companies that are ready to issue."""
    from tests.cast import Cast

    return Cast(authority.simulator.root_path.parent)


@pytest.fixture
def shop(cast):
    """A Simples Nacional company in São Paulo, where there is no voiding."""
    return cast.company()


@pytest.fixture
def factory(cast, shop):
    """A normal-regime company in Curitiba, of the same account."""
    return cast.company(shop.account, state="PR", tax_regime=3)


@pytest.fixture
def outsider(cast):
    """Another account's company."""
    return cast.company()


@pytest.fixture
def clock(database):
    """Moves time for Carimbo and the simulator alike, doing the background work that falls due."""
    from tests.clock import Clock

    with time_machine.travel(timezone.now()) as traveller:
        clock = Clock(traveller)
        yield clock
        clock.finish()
