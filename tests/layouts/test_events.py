from dataclasses import replace
from datetime import UTC, datetime

import pytest

from issuance.layouts.drafts import Kind
from issuance.layouts.nfe import events
from tests.authority.test_signing import verify
from tests.layouts.cast import KEY, REASON, SHOP, faults, plain, signer
from tests.shared_files import reference_file

CARRIER = replace(SHOP, tax_id="12ABC34501DE35", state="AM")
PROTOCOL = "1" * 17


def event(event_type, detail, issuer=CARRIER, sequence=1):
    at = datetime(2027, 1, 2, 15, tzinfo=UTC)
    return events.seal_event(
        signer(), issuer, key=KEY, event_type=event_type, sequence=sequence, detail=detail, at=at
    )


def voiding(issuer=CARRIER, **changes):
    request = {"kind": Kind.NFCE, "year": 2027, "series": 1, "first": 5, "last": 9, "justification": REASON}
    return events.seal_voiding(signer(), issuer, **request | changes)


@pytest.mark.parametrize(
    ("event_type", "detail", "organ", "tags"),
    [
        ("110111", {"xJust": REASON, "nProt": PROTOCOL}, "35", "nProt xJust"),
        ("110110", {"xCorrecao": REASON}, "35", "xCorrecao xCondUso"),
        (
            "110112",
            {"nProt": PROTOCOL, "xJust": REASON, "chNFeRef": KEY},
            "35",
            "cOrgaoAutor tpAutor verAplic nProt xJust chNFeRef",
        ),
        ("210200", {}, "91", ""),
        ("210210", {"xJust": None}, "91", ""),
        ("210220", {}, "91", ""),
        ("210240", {"xJust": REASON}, "91", "xJust"),
    ],
)
def test_each_event_is_signed_with_its_fixed_texts(event_type, detail, organ, tags):
    sealed = event(event_type, detail)
    verify(sealed.xml)
    content = plain(sealed.xml)[0]
    assert sealed.key == content.get("Id") == f"ID{event_type}{KEY}01"
    assert (content.findtext("cOrgao"), content.findtext("dhEvento")) == (organ, "2027-01-02T11:00:00-04:00")
    assert [child.tag for child in content.find("detEvento")] == ["descEvento", *tags.split()]


def test_bad_details_are_named():
    assert faults(event, "110111", {"xJust": "curta"}) == {"xJust": "format", "nProt": "required"}
    assert faults(event, "110110", {"xCorrecao": REASON + "🎂"}) == {"xCorrecao": "format"}
    assert faults(event, "210240", {}) == {"xJust": "required"}
    assert faults(event, "110140", {}) == {"tpEvento": "format"}


def test_a_correction_keeps_its_accents_unless_the_authorizer_refuses_them():
    detail = {"xCorrecao": "Correção do endereço de entrega"}
    assert "Correção do endereço".encode() in event("110110", detail, sequence=12).xml
    assert event("110110", detail, replace(CARRIER, fold_accents=True)).xml.isascii()


def test_an_event_and_its_receipt_are_read_back():
    receipt = b'<retEvento versao="1.00"><infEvento><cStat>135</cStat></infEvento></retEvento>'
    tree = events.read_event(events.event_with_receipt(event("210240", {"xJust": REASON}).xml, receipt))
    assert tree["evento"]["infEvento"]["detEvento"]["xJust"] == REASON
    assert tree["retEvento"]["infEvento"] == {"cStat": "135"}


def test_the_conditions_of_use_are_those_of_a_real_letter():
    real = events.read_event(reference_file("sefaz/samples/procEventoNFe-110110-signed.xml").read_bytes())
    ours = plain(event("110110", {"xCorrecao": REASON}).xml)
    assert ours.findtext(".//xCondUso") == real["evento"]["infEvento"]["detEvento"]["xCondUso"]


def test_a_voiding_is_signed_under_the_id_of_its_range():
    sealed = voiding()
    verify(sealed.xml)
    assert sealed.key == "ID132712ABC34501DE3565001000000005000000009"
    assert plain(events.voiding_with_receipt(sealed.xml, b"<retInutNFe/>"))[1].tag == "retInutNFe"


def test_a_voiding_that_sefaz_would_refuse_is_refused():
    assert faults(voiding, last=4, justification="curta") == {"nNFFin": "rule", "xJust": "format"}
    assert faults(voiding, last=10_005) == {"nNFFin": "rule"}
    assert faults(voiding, series=1000) == {"serie": "format"}
    assert faults(voiding, replace(SHOP, tax_id="11144477735")) == {"": "rule"}
