import shutil

import pytest

from fiscal_project.simulator import Simulator
from fiscal_project.simulator.pki import CertificateAuthority

from .taxpayer import Taxpayer


@pytest.fixture(scope="session")
def test_ca_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ca")
    CertificateAuthority(folder)
    return folder


@pytest.fixture
def authority_folder(test_ca_folder, tmp_path):
    return shutil.copytree(test_ca_folder, tmp_path / "authority")


@pytest.fixture(scope="module")
def own_simulator(test_ca_folder, tmp_path_factory):
    simulator = Simulator(
        shutil.copytree(test_ca_folder, tmp_path_factory.mktemp("run") / "authority")
    ).start()
    yield simulator
    simulator.stop()


@pytest.fixture
def new_taxpayer(own_simulator):
    """Each has a CNPJ of its own, so tests share a simulator without seeing each other's notes."""
    made = []

    def make(state="SP", **options):
        made.append(Taxpayer(own_simulator, state, **options))
        return made[-1]

    yield make
    for taxpayer in made:
        taxpayer.close()
    own_simulator.host.faults.clear()
    own_simulator.host.settings.update(
        {"svc_active": False, "svc_closing": False, "require_ibscbs": False, "svc_sync_seconds": 0}
    )


@pytest.fixture
def firm(new_taxpayer):
    return new_taxpayer("SP")
