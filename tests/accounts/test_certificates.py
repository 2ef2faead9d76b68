import subprocess
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from django.core.exceptions import ValidationError
from django.db import connection
from django.utils import timezone

from accounts.companies.certificates import install_certificate, read_certificate
from issuance.authority.signing import Signer
from tests.cast import new_cnpj
from tests.engine.issuing import issue

CNPJ = "12ABC34501DE35"


def code_of(action, *arguments):
    with pytest.raises(ValidationError) as caught:
        action(*arguments)
    return caught.value.code


@pytest.mark.parametrize("options", [{}, {"printable": True}, {"chain": False}, {"password": "senha ação"}])
def test_the_holder_is_read_however_the_issuer_wrote_the_file(cast, options):
    certificate = read_certificate(*cast.pfx(CNPJ, **options))

    assert (certificate.tax_id, certificate.holder_name) == (CNPJ, "EMPRESA DE TESTE LTDA")


def test_a_persons_certificate_gives_the_cpf(cast):
    assert read_certificate(*cast.pfx("11144477735")).tax_id == "11144477735"


def test_a_trailing_byte_is_tolerated(cast):
    pfx, password = cast.pfx(CNPJ)

    assert read_certificate(pfx + b"\0", password).tax_id == CNPJ


def test_a_file_encrypted_with_rc2_and_3des_opens(cast, tmp_path):
    (tmp_path / "all.pem").write_bytes(read_certificate(*cast.pfx(CNPJ)).pem)
    command = [
        "openssl",
        "pkcs12",
        "-export",
        "-legacy",
        "-in",
        tmp_path / "all.pem",
        "-passout",
        "pass:1234",
    ]
    try:
        legacy = subprocess.run(command, capture_output=True, check=True).stdout
    except OSError, subprocess.CalledProcessError:
        pytest.skip("needs the openssl command with its legacy ciphers")

    assert read_certificate(legacy, "1234").tax_id == CNPJ


def test_the_chain_is_put_in_order(cast):
    signer = Signer.from_pem(read_certificate(*cast.pfx(CNPJ)).pem)
    leaf, *others = signer.chain
    protection = serialization.BestAvailableEncryption(b"1234")
    reversed_file = pkcs12.serialize_key_and_certificates(None, signer.key, leaf, others[::-1], protection)

    assert len(signer.chain) > 1
    assert Signer.from_pem(read_certificate(reversed_file, "1234").pem).chain == signer.chain


def test_each_fault_of_a_file_has_its_own_error(cast):
    pfx, password = cast.pfx(CNPJ)
    day = timedelta(days=1)
    leaf = Signer.from_pem(read_certificate(pfx, password).pem).chain[0]
    keyless = pkcs12.serialize_key_and_certificates(None, None, leaf, None, serialization.NoEncryption())

    assert code_of(read_certificate, pfx, "wrong") == "unreadable"
    assert code_of(read_certificate, b"not a file", password) == "unreadable"
    assert code_of(read_certificate, keyless, "") == "unreadable"
    assert code_of(read_certificate, *cast.pfx(CNPJ, not_after=timezone.now() - day)) == "expired"
    assert code_of(read_certificate, *cast.pfx(CNPJ, not_before=timezone.now() + day)) == "not_yet_valid"


def test_another_companys_certificate_is_refused(cast, shop):
    assert (
        code_of(install_certificate, shop.profile, read_certificate(*cast.pfx(new_cnpj()))) == "other_holder"
    )


def test_a_head_offices_certificate_serves_its_branch(cast, shop):
    branch = cast.company(shop.account, tax_id=new_cnpj(shop.tax_id[:8], "0002"))
    install_certificate(branch.profile, shop.profile.certificate)

    assert issue(branch).status == "authorized"


def test_an_alphanumeric_cnpj_issues(cast):
    company = cast.company(tax_id=new_cnpj("A1B2C3D4", "00E1"), state="AM")

    document = issue(company)

    assert (document.status, document.attempt.key[6:20]) == ("authorized", company.tax_id)


def test_the_private_key_is_not_stored_in_the_clear(shop):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pem FROM accounts_certificate")
        [(stored,)] = cursor.fetchall()

    assert b"PRIVATE KEY" in shop.profile.certificate.pem
    assert "PRIVATE KEY" not in stored
