import base64
from datetime import UTC, datetime, timedelta

import pytest

from accounts.companies.registry import change_registration
from accounts.models import AuditEntry, Company, Profile
from fiscal_project.console.portal.forms.service_defaults import IN_ENGLISH
from issuance.engine import numbers
from issuance.layouts.nfse.defaults import BY_KEY
from tests.cast import new_cnpj
from tests.portal.visitor import Visitor, member_of, upload, url

ADDRESS = {
    "tax_regime": "1",
    "state_registration": "110.042.490.114",
    "cnae": "4761-0/03",
    "postal_code": " 13450-000",
    "street": "Rua  de Teste",
    "street_number": "S/N",
    "district": "Centro",
    "city": "santa barbara d oeste",
    "state": "SP",
    "phone": "+55 (19) 3455-0000",
}


def profile_of(tax_id, environment="homologation"):
    return Profile.objects.get(company__tax_id=tax_id, environment=environment)


def issue_test_note(visitor, company, kind="NF-e"):
    return visitor.open(url("readiness", company.profile.pk)).submit("Check").submit(f"test {kind}")


def test_a_company_goes_from_its_certificate_to_authorized_notes(owner, cast, authority):
    tax_id = new_cnpj()
    pfx, password = cast.pfx(tax_id)

    owner.open(url("new-company")).submit(file=upload(pfx), password=password)
    assert owner.value("legal_name") == "EMPRESA DE TESTE LTDA"
    assert not owner.value("tax_regime")
    owner.submit(**ADDRESS).submit(
        nfe_enabled="on",
        nfe_series="2",
        nfe_next="000.001.250",
        nfe_contingency_series="3",
        nfce_enabled="on",
        nfse_enabled="on",
        codigo_tributacao_nacional="01.07.01",
        percentual_tributos_simples="6,5 %",
    )
    owner.submit(sync_nfe="on", nfe_nsu="000000000000120")

    profile = profile_of(tax_id)
    company = profile.company
    assert (company.city_code, company.postal_code, company.phone) == ("3545803", "13450000", "1934550000")
    assert (company.state_registration, company.cnae, company.street) == (
        "110042490114",
        "4761003",
        "Rua de Teste",
    )
    assert profile.service_defaults == {
        "codigo_tributacao_nacional": "010701",
        "percentual_tributos_simples": "6.50",
    }
    assert (profile.sync_nfe, profile.sync_cte, profile.starting_nsus) == (True, False, {"nfe": 120})
    assert not profile_of(tax_id, "production").active
    for kind in ("NF-e", "NFC-e", "NFS-e"):
        owner.open(url("readiness", profile.pk)).submit("Check").submit(f"test {kind}")
        assert owner.texts("//h1/span") == ["authorized"], owner.text
    held = {(row["kind"], row["series"], row["number"]) for row in authority.get("/documents", cnpj=tax_id)}
    assert held == {("nfe", 2, 1250), ("nfce", 1, 1), ("nfse", 1, 1)}
    assert AuditEntry.objects.filter(user=owner.user, action="company.added").count() == 1


def test_a_wrong_password_does_not_lose_the_file(owner, cast):
    tax_id = new_cnpj()
    pfx, password = cast.pfx(tax_id)

    owner.open(url("new-company")).submit(file=upload(pfx), password="errada")

    assert "password is wrong" in owner.errors["password"]
    assert "empresa.pfx is still attached" in owner.text
    assert pfx[100:130] not in base64.urlsafe_b64decode(owner.value("kept"))
    owner.submit(password=password)
    assert profile_of(tax_id).certificate.tax_id == tax_id


def test_a_kept_file_serves_only_that_person_and_only_for_an_hour(owner, cast, shop, clock):
    pfx, password = cast.pfx(new_cnpj())
    kept = owner.open(url("new-company")).submit(file=upload(pfx), password="errada").value("kept")

    colleague = Visitor(member_of(shop.account, "colega")).open(url("new-company"))
    assert list(colleague.submit(kept=kept, password=password).errors) == ["file"]
    clock.traveller.shift(timedelta(minutes=61))
    assert list(owner.submit(password=password).errors) == ["file"]


def test_a_branch_uses_its_head_offices_certificate_and_no_other(owner, cast, shop):
    pfx, password = cast.pfx(shop.tax_id)
    branch = new_cnpj(shop.tax_id[:8], "0002")

    owner.open(url("new-company")).submit(file=upload(pfx), password=password)
    assert "already in your account" in owner.errors["branch"]
    assert "belongs to" in owner.submit(branch=new_cnpj()).errors["branch"]
    owner.submit(branch=f"{branch[:8]}/{branch[8:12]}-{branch[12:]}")

    assert profile_of(branch).certificate.tax_id == shop.tax_id


@pytest.mark.parametrize("content", [b"", b"not a certificate", b"0" * 200_000])
def test_a_file_that_is_no_certificate_adds_nothing(owner, content):
    assert owner.open(url("new-company")).submit(file=upload(content), password="x").errors
    assert Company.objects.count() == 1


def test_an_expired_certificate_is_refused_with_its_date(owner, cast):
    pfx, password = cast.pfx(new_cnpj(), not_after=datetime(2024, 3, 5, 15, tzinfo=UTC))

    owner.open(url("new-company")).submit(file=upload(pfx), password=password)

    assert "expired on 05/03/2024" in owner.errors["file"]


def test_every_bad_value_is_named_at_once_and_comes_back_as_typed(owner, shop):
    typed = {"postal_code": "1345", "city": "Curitiba", "street": "Rua 🌻", "district": "a\0b", "cnae": "x"}

    owner.open(url("registration", shop.profile.pk)).submit(**ADDRESS | typed, trade_name='"><b>Loja')

    assert owner.errors.keys() == typed.keys()
    assert (owner.value("city"), owner.value("trade_name")) == ("Curitiba", '"><b>Loja')


def test_the_sandbox_needs_no_certificate_and_a_real_one_leaves_it(owner, cast, settings):
    settings.SIMULATOR_ONLY = False
    owner.open(url("sandbox")).submit(legal_name="Loja de Teste")
    profile = Profile.objects.get(company__legal_name="Loja de Teste", active=True)
    assert profile.simulated
    settings.SIMULATOR_ONLY = True
    owner.submit(**ADDRESS).submit(nfe_enabled="on").submit().submit("Check").submit("test NF-e")
    assert owner.texts("//h1/span") == ["authorized"]

    settings.SIMULATOR_ONLY = False
    pfx, password = cast.pfx(profile.company.tax_id)
    owner.open(url("certificate", profile.pk)).submit(file=upload(pfx), password=password)

    assert profile_of(profile.company.tax_id).realm == "homologation"
    assert owner.value("nfe_next") == "1"


def test_the_sandbox_gives_no_certificate_for_another_accounts_cnpj(owner, outsider):
    owner.open(url("sandbox")).submit(legal_name="Loja", tax_id=new_cnpj(outsider.tax_id[:8], "0002"))

    assert "taken in the sandbox" in owner.errors["tax_id"]


def test_there_is_no_sandbox_without_a_simulator(owner, settings):
    settings.SIMULATOR_CONTROL_URL = ""

    assert "sandbox" not in owner.open(url("new-company")).text
    assert owner.open(url("sandbox")).status == 404


def test_saving_a_stale_page_leaves_the_counter_alone_and_going_back_is_refused(owner, shop):
    stale = Visitor(owner.user).open(url("issuing", shop.profile.pk))
    issue_test_note(owner, shop)

    assert not stale.submit(mail_recipients="on").errors
    owner.open(url("issuing", shop.profile.pk)).submit(nfe_next="1", mail_recipients=None)

    assert "Its next one is 2" in owner.errors["nfe_next"]
    assert numbers.next_number(shop.profile, "nfe", 1) == 2
    assert profile_of(shop.tax_id).mail_recipients


def test_bad_numbering_and_defaults_are_named_beside_their_fields(owner, shop):
    typed = {"nfe_next": "1,5", "nfe_series": "900", "nfce_contingency_series": "1", "aliquota_iss": "NaN"}

    owner.open(url("issuing", shop.profile.pk))
    owner.submit(**typed, qr_version="2", csc="SEGREDO", percentual_tributos_simples="", contact_name="")

    assert owner.errors.keys() == {*typed, "csc_id", "percentual_tributos_simples", "contact_name"}
    assert owner.value("csc") == "SEGREDO"


def test_stored_secrets_are_never_shown_and_survive_a_save(owner, shop):
    shop.set(
        csc="CSCGUARDADO",
        csc_id="1",
        service_defaults=shop.profile.service_defaults | {"enviar_inscricao_municipal": False},
    )
    before = profile_of(shop.tax_id)

    owner.open(url("issuing", shop.profile.pk))
    assert "CSCGUARDADO" not in owner.source
    assert before.technical_contact["csrt"] not in owner.source
    assert not owner.submit().errors

    after = profile_of(shop.tax_id)
    assert (after.csc, after.technical_contact) == (before.csc, before.technical_contact)
    assert after.service_defaults == before.service_defaults | {"regime_apuracao_simples": "1"}


def test_every_service_default_has_english_words():
    assert IN_ENGLISH.keys() == BY_KEY.keys()


def test_production_needs_a_real_certificate_its_own_numbers_and_a_confirmation(owner, shop, cast):
    shop.set(
        nfce_enabled=False,
        nfse_enabled=False,
        nfe_series=4,
        csc="DETESTE",
        csc_id="1",
        sync_nfe=True,
        technical_contact={},
    )
    numbers.set_next_number(shop.profile, "nfe", 4, 77, "teste")
    pfx, password = cast.pfx(shop.tax_id)

    owner.open(url("production", shop.profile.pk)).submit(confirmation="sim")
    assert owner.errors.keys() == {"file", "nfe_next", "confirmation"}
    owner.submit(file=upload(pfx), password=password, nfe_next="5.001")
    assert not profile_of(shop.tax_id, "production").active
    owner.submit(confirmation=shop.profile.company.formatted_tax_id)

    live = profile_of(shop.tax_id, "production")
    assert (live.active, live.nfe_series, live.nfce_enabled, live.csc, live.sync_nfe) == (
        True,
        4,
        False,
        "",
        False,
    )
    assert live.certificate_id != shop.profile.certificate_id
    assert (numbers.next_number(live, "nfe", 4), numbers.next_number(shop.profile, "nfe", 4)) == (5001, 77)
    owner.last_post = (url("issue-test", live.pk), owner.last_post[1] | {"kind": "nfe"})
    assert owner.reload().status == 404


def test_a_renewal_reaches_everywhere_that_the_old_certificate_is_used(owner, shop, cast, outsider):
    live = profile_of(shop.tax_id, "production")
    Profile.objects.filter(pk=live.pk).update(active=True, certificate=shop.profile.certificate)
    strangers, strangers_password = cast.pfx(outsider.tax_id)
    pfx, password = cast.pfx(shop.tax_id)

    owner.open(url("certificate", live.pk)).submit(file=upload(strangers), password=strangers_password)
    assert "belongs to" in owner.errors["file"]
    owner.submit(file=upload(pfx), password=password)

    renewed = {profile_of(shop.tax_id, each).certificate_id for each in ("production", "homologation")}
    assert len(renewed) == 1
    assert renewed != {shop.profile.certificate_id}


def test_the_check_links_each_lack_to_its_step(owner, shop):
    change_registration(shop.profile.company, "homologation", state_registration="")

    owner.open(url("readiness", shop.profile.pk)).submit("Check")

    assert owner.page.xpath("//*[@id='nfe']//li/a/@href") == [url("registration", shop.profile.pk)]
    assert owner.texts("//section//button") == ["Issue a test NFS-e"]
