import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import requests
import time_machine
from lxml import etree

from fiscal_project.simulator import Simulator
from fiscal_project.simulator.identifiers import check_digit
from fiscal_project.simulator.nfse.layouts import LAYOUTS
from tests.authority_control import AuthorityControl
from tests.shared_files import reference_file

from .provider import MEI, REFORM, SIMPLES, Provider, iss, verdict
from .taxpayer import (
    DECLARATION,
    SHA1,
    SHA256,
    SHA256_WITH_COMMENTS,
    new_cnpj,
    unzipped,
    value,
    verify_signatures,
)


def amounts(note, path="infNFSe/valores"):
    group = note.find("{*}" + path.replace("/", "/{*}"))
    return {etree.QName(e).localname: e.text for e in group.iter() if not len(e)}


@pytest.mark.parametrize("profile", [SHA256, SHA256_WITH_COMMENTS, SHA1])
@pytest.mark.parametrize("layout", "AB")
def test_the_note_is_valid_signed_and_keeps_the_signature_of_its_dps(authority, provider, layout, profile):
    authority.post("/settings", nfse_layout=layout)
    key, note = provider.issue(profile=profile, layout=layout, nbs="115022000", reform=REFORM[layout])
    assert LAYOUTS[layout].nfse.error(note) is None
    assert verify_signatures(note) == 2
    assert (key[:23], key[49]) == (f"410690222{provider.cnpj}", check_digit(key[:49]))
    assert value(note, "emit/xNome") == "Oficina Modelo Ltda"


@pytest.mark.parametrize(("played", "sent"), ["AB", "BA"])
def test_the_other_layout_fails_the_schema(authority, provider, played, sent):
    authority.post("/settings", nfse_layout=played)
    [error] = provider.send(layout=sent).json()["erros"]
    assert error["Codigo"] == "E1235"
    assert "finNFSe" in error["Complemento"]


@pytest.mark.parametrize(
    "leftover",
    [
        {"reform": REFORM["A"], "nbs": "115022000"},
        {"adjustments": "<vDedRed><vDR>1.00</vDR></vDedRed>"},
        {"reform": REFORM["B"].replace("<CST>", "<gIBSCBS><CST>").replace("</trib>", "</gIBSCBS></trib>")},
    ],
)
def test_layout_b_refuses_groups_left_where_a_has_them(provider, leftover):
    assert verdict(provider.send(**leftover)) == "E1235"


def test_a_dps_once_authorized_in_restricted_production_is_authorized(authority):
    sample = reference_file("nfse/samples/dps-rio-ibscbs-federal-withholding.xml").read_bytes()
    authority.post("/settings", nfse_layout="A")
    provider = Provider(authority.simulator, "11905971000105")
    assert verdict(provider.post(DECLARATION + provider.sign(sample))) == "ok"


def test_an_alphanumeric_cnpj_issues_and_cancels(authority):
    provider = Provider(authority.simulator, new_cnpj("12ABC345", "01DZ"))
    key, note = provider.issue()
    assert LAYOUTS["B"].nfse.error(note) is None
    assert verdict(provider.event(key)) == "ok"


def test_the_normal_regime_pays_the_municipal_rate_less_discounts_and_withholdings(provider):
    _, note = provider.issue(
        adjustments="<vDescCondIncond><vDescIncond>100.00</vDescIncond><vDescCond>10.00</vDescCond>"
        "</vDescCondIncond><vAjusteBC><pAjusteBCISSQN>10.00</pAjusteBCISSQN></vAjusteBC>",
        iss=iss(withholder=2),
        federal="<tribFed><vRetIRRF>15.00</vRetIRRF></tribFed>",
    )
    assert LAYOUTS["B"].nfse.error(note) is None
    assert amounts(note) == {
        "vCalcAjusteBCISSQN": "90.00",
        "vBC": "810.00",
        "pAliqAplic": "5.00",
        "vISSQN": "40.50",
        "vTotalRet": "55.50",
        "vLiq": "834.50",
    }


@pytest.mark.parametrize(("regime", "status"), [(MEI, "107"), (SIMPLES, "100")])
def test_iss_paid_through_simples_is_not_computed(provider, regime, status):
    _, note = provider.issue(**regime)
    assert (value(note, "cStat"), amounts(note)) == (status, {"vLiq": "1000.00"})


@pytest.mark.parametrize(("competence", "total"), [("2026-12-31", "1000.00"), ("2027-01-01", "1077.34")])
def test_ibs_and_cbs_follow_the_settings_and_join_the_total_from_2027(authority, provider, competence, total):
    authority.post("/settings", nfse_rates={"cbs": "9.00"})
    reimbursement = (
        "<vAjusteBC><documentos><docAjusteBC><tpAjusteBC>102</tpAjusteBC><vTotDoc>100.00</vTotDoc>"
        "<vAjusteAplic>100.00</vAjusteAplic><docOutro><nDoc>1</nDoc><xDoc>Recibo</xDoc></docOutro>"
        "</docAjusteBC></documentos></vAjusteBC>"
    )
    with time_machine.travel(datetime(2027, 1, 5, tzinfo=UTC)):
        _, note = provider.issue(
            nbs="115022000", reform=REFORM["B"], adjustments=reimbursement, competence=competence
        )
    found = amounts(note, "infNFSe/IBSCBS")
    assert (found["vBC"], found["vIBSUF"], found["vCBS"]) == ("850.00", "0.42", "76.50")
    assert found["vTotNF"] == total


def test_simultaneous_posts_of_one_dps_make_one_note(authority, provider):
    xml = DECLARATION + provider.sign(provider.dps(number=7, series="00003"))
    senders = [Provider(authority.simulator, provider.cnpj) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        verdicts = sorted(pool.map(lambda sender: verdict(sender.post(xml)), senders))
    assert verdicts == ["E0014"] * 5 + ["ok"]
    [row] = authority.get("/documents", cnpj=provider.cnpj)
    assert len(row.pop("key")) == 50
    assert row == {"kind": "nfse", "series": 3, "number": 7, "status": "authorized", "total": "1000.00"}


def test_a_rejected_dps_does_not_use_up_its_number(provider):
    assert verdict(provider.send(number=1, iss=iss(rate="2.00"))) == "E0617"
    assert verdict(provider.send(number=1)) == "ok"


def test_faults_of_form_and_signature_have_their_own_codes(authority, provider, stranger, tmp_path):
    dps = provider.dps()
    signed = provider.sign(dps)
    expired = Provider(authority.simulator, provider.cnpj, not_after=datetime(2020, 1, 1, tzinfo=UTC))
    foreign = Provider(Simulator(tmp_path), provider.cnpj)
    prefixed = signed.replace(b"<KeyInfo>", b'<ds:KeyInfo xmlns:ds="http://www.w3.org/2000/09/xmldsig#">')
    cases = [
        (signed, "E1229"),
        (b"\xef\xbb\xbf" + DECLARATION + signed, "E1229"),
        (DECLARATION + signed.decode().encode("latin-1"), "E1229"),
        (DECLARATION + signed[:-3], "E1235"),
        (DECLARATION + prefixed.replace(b"</KeyInfo>", b"</ds:KeyInfo>"), "E1228"),
        (DECLARATION + b"<NFe/>", "E1242"),
        (DECLARATION + dps.encode(), "E0717"),
        (DECLARATION + signed.replace(b"1000.00", b"1000.01"), "E0714"),
        (DECLARATION + provider.sign(dps, SHA1).replace(b"1000.00", b"1000.01"), "E0714"),
        (DECLARATION + signed.replace(b"<SignedInfo>", b"<SignedInfo> "), "E0714"),
        (DECLARATION + expired.sign(dps), "E0715"),
        (DECLARATION + foreign.sign(dps), "E0716"),
        (DECLARATION + stranger.sign(dps), "E0718"),
    ]
    assert [verdict(provider.post(xml)) for xml, _ in cases] == [code for _, code in cases]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({}, "E1225"),
        ([], "E1225"),
        ({"dpsXmlGZipB64": 1}, "E1225"),
        ({"dpsXmlGZipB64": "não"}, "E1225"),
        ({"dpsXmlGZipB64": base64.b64encode(b"<DPS/>").decode()}, "E1226"),
    ],
)
def test_a_body_that_cannot_be_unpacked_is_rejected(provider, body, code):
    assert verdict(provider.call("POST", "/SefinNacional/nfse", json=body)) == code


def test_a_lost_reply_leaves_a_note_that_its_dps_id_finds(authority, provider):
    authority.fault("nfse", "lose_reply", count=1, cnpj=provider.cnpj)
    with pytest.raises(requests.ConnectionError):
        provider.send(number=1)
    key = provider.get(f"/SefinNacional/dps/{provider.dps_id(1)}").json()["chaveAcesso"]
    note = etree.fromstring(unzipped(provider.get(f"/SefinNacional/nfse/{key}").json()["nfseXmlGZipB64"]))
    assert value(note, "nDPS") == "1"


def test_an_outage_covers_every_route_but_a_rejection_waits_for_a_post(authority, provider):
    look_up = f"/SefinNacional/dps/{provider.dps_id(1)}"
    authority.fault("nfse", "unavailable", count=2)
    assert (provider.send().status_code, provider.get(look_up).status_code) == (503, 503)
    authority.fault("nfse", "reject", count=1, code="E0312")
    assert provider.get(look_up).status_code == 404
    assert [verdict(provider.send()) for _ in range(2)] == ["E0312", "ok"]


def test_a_new_note_can_be_hidden_from_the_look_up_and_its_duplicate_given_409(authority, provider):
    authority.post("/settings", nfse_lookup_lag_seconds=30, nfse_duplicate_status=409)
    look_up = f"/SefinNacional/dps/{provider.dps_id(1)}"
    with time_machine.travel(datetime.now(UTC)) as clock:
        provider.issue(number=1)
        again = provider.send(number=1)
        assert (again.status_code, verdict(again)) == (409, "E0014")
        assert provider.get(look_up).json()["erro"]["codigo"] == "E2404"
        clock.shift(31)
        assert provider.get(look_up).status_code == 200


def test_notes_outlive_a_restart(tmp_path):
    cnpj, verdicts = new_cnpj(), []
    for _ in range(2):
        simulator = Simulator(tmp_path).start()
        try:
            verdicts.append(verdict(Provider(simulator, cnpj).send(number=1)))
            assert len(AuthorityControl(simulator).get("/documents", cnpj=cnpj)) == 1
        finally:
            simulator.stop()
    assert verdicts == ["ok", "E0014"]


@pytest.mark.parametrize(
    "setting",
    [
        {"nfse_layout": "C"},
        {"nfse_inactive": "4106902"},
        {"nfse_rates": {"iss": "6"}},
        {"nfse_rates": {"pis": "1"}},
        {"nfse_cancellation_days": -1},
        {"nfse_duplicate_status": 200},
    ],
)
def test_a_bad_setting_is_refused_by_name(authority, setting):
    with pytest.raises(AssertionError, match=f"{next(iter(setting))}.* must be"):
        authority.post("/settings", **setting)
