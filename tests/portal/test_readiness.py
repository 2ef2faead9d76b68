import socket

import pytest

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.models import Profile
from fiscal_project.simulator.pki import CertificateAuthority
from issuance.engine import budgets
from tests.cast import shared_key
from tests.portal.visitor import url


@pytest.fixture(scope="module")
def unknown_authority(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unknown")
    return CertificateAuthority(folder), folder / "root.pem"


def findings(visitor, company):
    visitor.open(url("readiness", company.profile.pk)).submit("Check")
    return visitor.page.xpath("//@data-finding")


@pytest.mark.parametrize("disabled", [(), ("nfe", "nfce"), ("nfe", "nfce", "nfse")])
def test_a_passed_check_proves_the_certificate_and_issues_nothing(owner, shop, authority, disabled):
    shop.set(**{f"{kind}_enabled": False for kind in disabled})

    assert set(findings(owner, shop)) == {"reached"}
    assert Profile.objects.get(pk=shop.profile.pk).proven
    assert authority.documents(shop) == []


def test_a_certificate_from_an_unknown_authority_is_the_certificates_fault(owner, shop, unknown_authority):
    forged = unknown_authority[0].issue(shop.tax_id, "EMPRESA", key=shared_key())
    install_certificate(shop.profile, read_certificate(*forged))

    assert findings(owner, shop) == ["certificate"] * 3
    assert not Profile.objects.get(pk=shop.profile.pk).proven


def test_an_untrusted_server_is_a_tls_fault(owner, shop, settings, unknown_authority):
    settings.SIMULATOR_ROOT = str(unknown_authority[1])

    assert findings(owner, shop) == ["tls"] * 3


def test_a_closed_port_is_a_network_fault(owner, shop, settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.SIMULATOR_URL = f"https://127.0.0.1:{closed.getsockname()[1]}"

        assert findings(owner, shop) == ["network"] * 3


@pytest.mark.parametrize("fault", ["unavailable", "garbage"])
def test_an_outage_is_told_apart_for_each_service(owner, shop, authority, fault):
    authority.fault("status", fault)
    assert findings(owner, shop) == ["outage", "outage", "reached"]

    authority.clear_faults()
    authority.fault("nfse", fault)
    assert findings(owner, shop) == ["reached", "reached", "outage"]


def test_checking_over_and_over_earns_no_block(owner, shop, authority):
    shop.set(nfse_enabled=False)
    blocks = authority.answers(656)

    for _ in range(len(budgets.CALLER_STATUS) + 8):
        last = findings(owner, shop)

    assert last == ["too_soon"] * 2
    assert authority.answers(656) == blocks
