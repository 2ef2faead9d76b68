"""The simulator against work that is not Carimbo's: another library, real documents, published vectors."""

import csv
from types import SimpleNamespace

import pytest

from fiscal_project.simulator import identifiers, markup, signature, states
from fiscal_project.simulator.codes import Rejection
from fiscal_project.simulator.sefaz import amounts, nfce, rules
from fiscal_project.simulator.sefaz.invoice import Invoice
from tests.shared_files import reference_file

from .pynfe_client import PyNFeClient
from .taxpayer import NFE, shared_key

NOTES = ["nfeProc-55-signed-1.xml", "nfeProc-55-signed-2.xml"]
SIGNED = [*NOTES, "procEventoNFe-110110-signed.xml", "procEventoNFe-210210-signed.xml"]


def sample(name):
    return markup.parse(reference_file(f"sefaz/samples/{name}").read_bytes())[0]


def test_pynfe_gets_a_note_authorized(own_simulator, firm, tmp_path):
    pfx, password = own_simulator.ca.issue(firm.cnpj, "Papelaria", key=shared_key())
    (tmp_path / "a1.pfx").write_bytes(pfx)
    url = firm.control("GET", "/endpoints")["authorization"]
    client = PyNFeClient(tmp_path / "a1.pfx", password, url, firm.cnpj)
    key = client.issue(number=1, items=5)
    assert [(row["key"], row["total"]) for row in firm.documents()] == [(key, "105.00")]
    with pytest.raises(RuntimeError, match="<cStat>539<"):
        client.issue(number=1)


@pytest.mark.parametrize("name", SIGNED)
def test_a_real_signature_verifies_and_names_the_author(name):
    info = sample(name)[0]
    assert identifiers.same_owner(signature.verify(info).cnpj, info.findtext(".//{*}CNPJ"))


@pytest.mark.parametrize("tampered", [("tpAmb",), ("SignatureValue",), ("tpAmb", "DigestValue")])
@pytest.mark.parametrize("name", SIGNED)
def test_a_tampered_real_document_is_refused(name, tampered):
    document = sample(name)
    for tag in tampered:
        element = document.find(f".//{{*}}{tag}")
        element.text = signature.digest(document[0]) if tag == "DigestValue" else "AAAA" + element.text[4:]
    with pytest.raises(Rejection) as refusal:
        signature.verify(document[0])
    assert refusal.value.code == 297


@pytest.mark.parametrize("name", NOTES)
def test_a_really_authorized_note_passes_the_rules_until_its_total_changes(name):
    note = Invoice(sample(name))
    for check in (rules.check_identity, amounts.check_items, amounts.check_totals, amounts.check_payments):
        check(note)
    note["total/ICMSTot/vNF"] = "0.01"
    with pytest.raises(Rejection, match="610"):
        amounts.check_totals(note)


def test_what_the_simulator_signs_equals_what_xmlsec_signs(firm):
    xml = f'<evento xmlns="{NFE}"><infEvento Id="ID1"><xJust>Ação &amp; reação</xJust></infEvento></evento>'
    ours = markup.parse(signature.sign(markup.parse(xml.encode())[0], firm.identity).encode())
    theirs = markup.parse(firm.sign(xml).encode())
    assert markup.text(ours, "SignatureValue") == markup.text(theirs, "Signature/SignatureValue")


@pytest.mark.parametrize(
    "key", ["35200309091076000144550010001807401003642343", "35270112ABC34501DE35550010000001231482716353"]
)
def test_a_known_key_is_rebuilt_from_its_parts(key):
    parts = identifiers.KeyParts.of(key)
    assert parts.key == key
    assert identifiers.is_cnpj(parts.issuer)


@pytest.mark.parametrize(
    "query",
    [
        "28170800156225000131650110000151341562040824|2|1|1|DC6AE2C2B9A992BE59679AC365E29922DE6B7511",
        "28170800156225000131650110000151349562040824|2|1|02|60.90"
        "|797a4759685578312f5859597a6b7357422b6650523351633530633d|1|4615A93BB0D7C4E780F8D30EE77EDD5BA55C7D66",
    ],
)
def test_the_qr_code_manuals_hashes_pass_only_with_their_csc(query):
    note = SimpleNamespace(issuer="00156225000131")
    nfce.check_hash(note, query.split("|"), {note.issuer: {"1": "SEU-CODIGO-CSC-CONTRIBUINTE-36-CARACTERES"}})
    with pytest.raises(Rejection, match="464"):
        nfce.check_hash(note, query.split("|"), {note.issuer: {"1": "OUTRO"}})


def test_states_are_routed_as_the_published_lists_say():
    with reference_file("sefaz/endpoints.tsv").open(encoding="utf-8") as file:
        rows = [
            row for row in csv.reader(file, delimiter="\t") if row[0] == "map" and row[3] == "homologation"
        ]
    assert len(rows) == 81
    for _, state, model, _, role, expected, *_ in rows:
        assert (
            states.svc_authorizer(state) if role == "svc" else states.home_authorizer(state, model)
        ) == expected
