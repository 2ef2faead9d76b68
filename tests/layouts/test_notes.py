import base64
import hashlib
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from issuance.layouts import keys, nfe, places
from issuance.layouts.drafts import Kind, Route
from issuance.layouts.nfe import qr_code
from issuance.layouts.nfe.preparation import TEST_PRODUCT, TEST_RECIPIENT
from issuance.layouts.parsing import MalformedXml
from tests.authority.test_signing import verify
from tests.layouts.cast import (
    CONTACT,
    OTHER_CNPJ,
    SHOP,
    content,
    contingency,
    faults,
    plain,
    sealed,
    signer,
)
from tests.shared_files import reference_file

WITH_CONTACT = replace(SHOP, technical_contact=CONTACT)
OWN_CONTACT = {"CNPJ": "12ABC34501DE35", "xContato": "TI", "email": "ti@example.com", "fone": "1133334444"}
VERSION_2 = replace(SHOP, qr_version=2, csc_id="000001", csc="SEU-CODIGO-CSC-CONTRIBUINTE-36-CARACTERES")


def csrt_hash(csrt, key):
    return base64.b64encode(hashlib.sha1((csrt + key).encode()).digest()).decode()


@pytest.mark.parametrize(("kind", "emission"), [(Kind.NFE, 1), (Kind.NFE, 6), (Kind.NFCE, 1), (Kind.NFCE, 9)])
def test_xmlsec_verifies_a_sealed_note(kind, emission):
    note = sealed(content(kind), kind, WITH_CONTACT, contingency(emission), number=77)
    verify(note.xml)
    assert note.xml.startswith(b'<NFe xmlns="http://www.portalfiscal.inf.br/nfe"><infNFe ')
    assert note.xml.count(b"xmlns") == 2
    assert f"<DigestValue>{note.digest}<".encode() in note.xml
    assert keys.parse(note.key)[3:8] == (SHOP.tax_id, "55" if kind == Kind.NFE else "65", 1, 77, emission)


def test_the_issuer_comes_from_its_record_and_the_callers_tree_is_left_alone():
    tree = content() | {"emit": {"xFant": "Loja", "enderEmit": {"nro": "7"}}}
    before = deepcopy(tree)
    emit = nfe.read(sealed(tree).xml)["infNFe"]["emit"]
    assert (emit["CNPJ"], emit["xNome"], emit["xFant"]) == (SHOP.tax_id, SHOP.legal_name, "Loja")
    assert (emit["enderEmit"]["xMun"], emit["enderEmit"]["nro"]) == ("São Paulo", "7")
    assert tree == before


def test_an_authorizer_that_wants_ascii_gets_it():
    assert sealed(content(), issuer=replace(SHOP, fold_accents=True), route=contingency(6)).xml.isascii()


def test_the_test_wording_is_supplied_only_in_homologation():
    draft = nfe.prepare(content(), Kind.NFE, SHOP)
    assert plain(nfe.preview(draft, 1, 1)).findtext(".//dest/xNome") == TEST_RECIPIENT
    assert draft.summary.recipient_name == "Cliente de Teste"
    sale = plain(sealed(content("nfce", items=2), Kind.NFCE).xml)
    assert [name.text for name in sale.iter("xProd")] == [TEST_PRODUCT, "Caderno"]
    assert b"HOMOLOGACAO" not in sealed(content(), issuer=replace(SHOP, production=True)).xml


def test_the_key_takes_its_month_from_the_states_clock():
    assert sealed(content(dhEmi="2027-02-01T01:00:00Z")).key[2:6] == "2701"


def test_what_sefaz_would_certainly_refuse_is_refused_at_once():
    tree = content(mod=65, tpAmb=1, cUF=41, serie=890, cNF="12345678", NFref=[{"refNFe": "3" * 44}], items=2)
    tree["emit"]["CNPJ"] = OTHER_CNPJ
    tree["dest"]["CPF"] = "11144477736"
    tree["det"][1] = tree["det"][1] | {"nItem": 1}
    tree["det"][1]["prod"]["cEAN"] = "7891000100104"
    assert set(faults(nfe.prepare, tree, Kind.NFE, SHOP)) == {
        *("ide/mod", "ide/tpAmb", "ide/cUF", "ide/serie", "ide/cNF", "ide/NFref/0/refNFe"),
        *("emit/CNPJ", "dest/CPF", "det/1/nItem", "det/1/prod/cEAN"),
    }


def test_a_wrong_sum_is_left_for_sefaz_to_judge():
    tree = content()
    tree["total"]["ICMSTot"]["vNF"] = 99
    assert nfe.prepare(tree, Kind.NFE, SHOP).summary.total == 99


def test_990_items_fit_until_they_pass_500_kb():
    tree = content(items=990)
    assert len(sealed(tree).xml) < 500 * 1024
    for item in tree["det"]:
        item["infAdProd"] = "x" * 20
    assert faults(nfe.prepare, tree, Kind.NFE, SHOP) == {"det": "rule"}


def test_a_person_issues_in_the_series_set_aside_for_people():
    tree = content() | {"emit": {}}
    draft = nfe.prepare(tree, Kind.NFE, replace(SHOP, tax_id="52998224725"))
    assert keys.parse(draft.seal(signer(), 920, 1, Route()).key).tax_id == "52998224725"
    assert faults(draft.seal, signer(), 1, 1, Route()) == {"ide/serie": "rule"}


def test_contingency_and_back_keeps_the_random_code_and_gives_the_same_bytes():
    first = sealed(content(), issuer=WITH_CONTACT)
    moved = nfe.reopen(first.xml, first.source, WITH_CONTACT).seal(signer(), 1, 2, contingency(6))
    assert (moved.key[34], moved.key[35:43]) == ("6", first.key[35:43])
    assert plain(moved.xml).findtext(".//hashCSRT") == csrt_hash("SEGREDO", moved.key)
    assert b"SEGREDO" not in moved.source
    reopened = nfe.reopen(moved.xml, moved.source, WITH_CONTACT)
    assert (reopened.route, reopened.summary.recipient_name) == (None, "Cliente de Teste")
    assert reopened.seal(signer(), 1, 1, Route()).xml == first.xml


def test_the_random_code_changes_only_when_it_equals_the_number():
    draft = nfe.prepare(content(cNF="00000123"), Kind.NFE, SHOP)
    assert draft.seal(signer(), 1, 123, Route()).key[35:43] != "00000123"
    assert draft.seal(signer(), 1, 124, Route()).key[35:43] == "00000123"


def test_a_callers_csrt_is_hashed_for_each_key_and_never_written():
    first = sealed(
        content() | {"infRespTec": OWN_CONTACT | {"idCSRT": 2, "CSRT": "MEU"}}, issuer=WITH_CONTACT
    )
    draft = nfe.reopen(first.xml, first.source, WITH_CONTACT)
    moved = draft.seal(signer(), 1, 2, contingency(7))
    assert draft.route is None
    assert nfe.read(moved.xml)["infNFe"]["infRespTec"] == OWN_CONTACT | {
        "idCSRT": "02",
        "hashCSRT": csrt_hash("MEU", moved.key),
    }


def test_a_hash_that_cannot_be_recomputed_binds_the_note_to_its_key():
    contact = {"infRespTec": OWN_CONTACT | {"idCSRT": 2, "hashCSRT": csrt_hash("X", "Y")}}
    assert set(faults(nfe.prepare, content() | contact, Kind.NFE, SHOP)) == {
        "ide/serie",
        "ide/nNF",
        "ide/cNF",
    }
    draft = nfe.prepare(content(serie=1, nNF=5, cNF="48271635") | contact, Kind.NFE, WITH_CONTACT)
    assert (draft.route, draft.series, draft.number) == (Route(), 1, 5)
    assert csrt_hash("X", "Y").encode() in draft.seal(signer(), 1, 5, draft.route).xml
    assert faults(draft.seal, signer(), 1, 5, contingency(6)) == {"": "conflict"}


def test_a_callers_own_key_is_kept_if_it_agrees_with_the_fields():
    tree = content(serie=1, nNF=1)
    key = sealed(tree).key
    draft = nfe.prepare(tree | {"Id": f"NFe{key}"}, Kind.NFE, SHOP)
    assert draft.seal(signer(), 1, 1, draft.route).key == key
    assert faults(nfe.prepare, content(serie=1, nNF=2) | {"Id": key}, Kind.NFE, SHOP) == {"Id": "conflict"}


def test_a_callers_own_contingency_is_the_drafts_route():
    tree = content("nfce", tpEmis=9, dhCont="2027-01-02T10:00:00", xJust="Sem internet na loja")
    route = nfe.prepare(tree, Kind.NFCE, SHOP).route
    assert (route.emission_type, route.justification) == (9, "Sem internet na loja")
    assert set(faults(nfe.prepare, content("nfce", tpEmis=6), Kind.NFCE, SHOP)) == {
        *("ide/tpEmis", "ide/dhCont", "ide/xJust")
    }


def test_a_departure_dated_the_day_of_issue_does_not_precede_it():
    note = plain(sealed(content(dhEmi="2026-05-04T15:00:00", dhSaiEnt="2026-05-04")).xml)
    assert note.findtext(".//dhSaiEnt") == "2026-05-04T15:00:00-03:00"


def test_qr_version_2_matches_the_manuals_examples():
    issuer = replace(VERSION_2, production=True)
    online = qr_code.online_parameters("28170800156225000131650110000151341562040824", issuer)
    assert online.endswith("4|2|1|1|DC6AE2C2B9A992BE59679AC365E29922DE6B7511")
    sale = {"ide": {"dhEmi": "2017-08-02T10:00:00-03:00"}, "total": {"ICMSTot": {"vNF": "60.90"}}}
    key, digest = "28170800156225000131650110000151349562040824", "yzGYhUx1/XYYzksWB+fPR3Qc50c="
    offline = qr_code.offline_parameters(key, issuer, sale, digest, signer())
    assert offline.endswith("|1|4615A93BB0D7C4E780F8D30EE77EDD5BA55C7D66")


def test_only_qr_version_2_needs_a_csc():
    assert faults(nfe.prepare, content("nfce"), Kind.NFCE, replace(VERSION_2, csc="")) == {"": "rule"}
    note = sealed(content("nfce"), Kind.NFCE)
    assert plain(note.xml).findtext(".//qrCode").endswith(f"?p={note.key}|3|2")


@pytest.mark.parametrize(
    ("recipient", "parameters"),
    [
        (None, "|"),
        ({"CNPJ": "12ABC34501DE35"}, "1|12ABC34501DE35"),
        ({"CPF": "11144477735"}, "2|11144477735"),
        ({"idEstrangeiro": "AB12345"}, "3|"),
    ],
)
def test_an_offline_qr_version_3_names_the_buyer_and_is_signed(recipient, parameters):
    tree = content("nfce", dhEmi="2027-01-09T10:00:00") | {"dest": recipient and recipient | {"indIEDest": 9}}
    note = sealed(tree, Kind.NFCE, route=contingency(9))
    signed, _, signature = plain(note.xml).findtext(".//qrCode").partition("?p=")[2].rpartition("|")
    assert signed == f"{note.key}|3|2|09|21.00|{parameters}"
    public_key = signer().key.public_key()
    public_key.verify(base64.b64decode(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA1())


@pytest.mark.parametrize("production", [True, False])
def test_every_state_has_addresses_that_the_schema_takes(production):
    for state, code in places.STATE_CODES.items():
        note = sealed(content("nfce", cUF=code), Kind.NFCE, replace(SHOP, state=state, production=production))
        assert note.key in plain(note.xml).findtext(".//qrCode")


def test_a_company_may_override_its_states_addresses():
    issuer = replace(SHOP, qr_url="https://example.com/qr?", key_url="https://example.com/consulta")
    note = sealed(content("nfce"), Kind.NFCE, issuer)
    assert nfe.read(note.xml)["infNFeSupl"] == {
        "qrCode": f"https://example.com/qr?p={note.key}|3|2",
        "urlChave": "https://example.com/consulta",
    }


def test_a_corrected_offline_note_keeps_its_key_date_and_route():
    old = sealed(content("nfce", dhEmi="2027-01-01T10:00:00"), Kind.NFCE, route=contingency(9), number=8)
    tree = content("nfce")
    tree["det"][0]["prod"]["NCM"] = "48201000"
    tree["det"][0]["imposto"]["ICMS"] = {"ICMSSN500": {"orig": 0, "CSOSN": 500}}
    draft = nfe.correct(old.xml, old.source, tree, SHOP)
    new = draft.seal(signer(), draft.series, draft.number, draft.route)
    assert (new.key, new.digest == old.digest) == (old.key, False)
    assert nfe.read(new.xml)["infNFe"]["ide"] == nfe.read(old.xml)["infNFe"]["ide"]


def test_a_correction_may_not_change_the_buyer_or_the_amounts():
    old = sealed(content("nfce"), Kind.NFCE, route=contingency(9))
    tree = content("nfce") | {"dest": {"CPF": "11144477735", "indIEDest": 9}}
    tree["det"][0]["prod"]["vDesc"] = 1
    tree["total"]["ICMSTot"]["vNF"] = 5
    assert set(faults(nfe.correct, old.xml, old.source, tree, SHOP)) == {
        *("dest/CPF", "det/0/prod/vDesc", "total/ICMSTot/vNF")
    }
    assert "det" in faults(nfe.correct, old.xml, old.source, content("nfce", items=2), SHOP)


def test_a_correction_may_mend_a_total_that_was_added_up_wrongly():
    wrong = content("nfce")
    wrong["total"]["ICMSTot"]["vNF"] = 22
    old = sealed(wrong, Kind.NFCE, route=contingency(9))
    assert nfe.correct(old.xml, old.source, content("nfce"), SHOP).summary.total == 21


def test_the_protocol_is_attached_without_touching_the_signed_bytes():
    note = sealed(content())
    whole = nfe.with_protocol(note.xml, b'<protNFe versao="4.00"/>')
    assert whole.startswith(b"<?xml")
    assert note.xml + b"<protNFe" in whole
    summary = nfe.summarize(whole)
    assert (summary.total, summary.recipient_tax_id) == (Decimal("21.00"), "11144477735")


def test_a_real_note_is_summarized():
    xml = reference_file("sefaz/samples/nfeProc-55-signed-2.xml").read_bytes()
    assert nfe.summarize(xml).total == Decimal(plain(xml).findtext(".//vNF"))


@pytest.mark.parametrize(
    "xml", [b"<a/>", b'<NFe xmlns="http://www.portalfiscal.inf.br/nfe"><infNFe><ide/></infNFe></NFe>']
)
def test_what_is_not_a_whole_note_is_refused(xml):
    with pytest.raises(MalformedXml):
        nfe.summarize(xml)
