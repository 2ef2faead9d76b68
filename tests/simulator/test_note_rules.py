import base64
import hashlib
from datetime import UTC, datetime

import pytest
import time_machine

from .taxpayer import DROP, REASON, icms, now

TOTAL = "total/ICMSTot"
SIMPLES = {"ICMSSN102": {"orig": 0, "CSOSN": "102"}}
NO_ICMS = {f"{TOTAL}/vBC": "0.00", f"{TOTAL}/vICMS": "0.00"}
INTERSTATE = {"ide/idDest": 2, "det/prod/CFOP": "6102", "dest/enderDest/UF": "RJ"}
CONTACT = {"CNPJ": "11222333000181", "xContato": "Suporte", "email": "ti@example.com", "fone": "1133334444"}

REJECTED = [
    (252, {"ide/tpAmb": 1}),
    (226, {"emit/enderEmit/UF": "RJ"}),
    (897, {"ide/cNF": "00000001"}),
    (897, {"ide/cNF": "77777777"}),
    (897, {"ide/cNF": "78901234"}),
    (244, {"ide/serie": 890}),
    (503, {"ide/serie": 920}),
    (209, {"emit/IE": "000000000"}),
    (166, {"emit/IE": DROP}),
    (208, {"dest/CPF": DROP, "dest/CNPJ": "11222333000182"}),
    (237, {"dest/CPF": "11144477736"}),
    (556, {"ide/dhCont": "2027-01-01T10:00:00-03:00", "ide/xJust": REASON}),
    (598, {"dest/xNome": "Cliente de verdade"}),
    (719, {"dest": DROP}),
    (726, {"dest/enderDest": DROP}),
    (728, {"dest/indIEDest": 1}),
    (696, {"ide/indFinal": 0}),
    (772, INTERSTATE | {"dest/enderDest/UF": "SP"}),
    (773, {"dest/enderDest/UF": "RJ", "ide/indFinal": 0, "dest/indIEDest": 2}),
    (694, INTERSTATE),
    (434, {"ide/indPres": 2}),
    (435, {"ide/indPres": 0, "ide/indIntermed": 0}),
    (731, {"det/prod/CFOP": "7102"}),
    (732, {"det/prod/CFOP": "6102"}),
    (733, INTERSTATE | {"det/prod/CFOP": "5102"}),
    (883, {"det/prod/cEAN": ""}),
    (888, {"det/prod/cEANTrib": ""}),
    (611, {"det/prod/cEAN": "7891000100104"}),
    (612, {"det/prod/cEANTrib": "7891000100104"}),
    (629, {"det/prod/vUnCom": "10.01"}),
    (630, {"det/prod/vUnTrib": "9.99"}),
    (528, {"det/imposto/ICMS": icms(value="3.62")}),
    (590, {"emit/CRT": 1}),
    (591, {"det/imposto/ICMS": SIMPLES}),
    (745, {"det/imposto/PIS": DROP}),
    (748, {"det/imposto/COFINS": DROP}),
    *(
        (code, {f"{TOTAL}/{tag}": "1.00"})
        for code, tag in {
            531: "vBC", 532: "vICMS", 533: "vBCST", 534: "vST", 535: "vFrete", 536: "vSeg", 537: "vDesc",
            538: "vIPI", 564: "vProd", 601: "vII", 602: "vPIS", 603: "vCOFINS", 604: "vOutro", 685: "vTotTrib",
            861: "vFCP", 862: "vFCPST",
        }.items()
    ),
    (685, {"det/imposto/vTotTrib": "5.00"}),
    (610, {f"{TOTAL}/vNF": "20.51"}),
    (866, {"pag/detPag/vPag": "50.00"}),
    (869, {"pag/detPag/vPag": "50.00", "pag/vTroco": "20.00"}),
    (904, {"pag/detPag/tPag": "90"}),
    (853, {"cobr": lambda key: {"dup": {"nDup": "001", "dVenc": now()[:10], "vDup": "20.00"}}}),
]  # fmt: skip

EXTRAS = {"vFrete": "3.00", "vSeg": "2.00", "vDesc": "4.00", "vOutro": "1.50"}
ACCEPTED = {
    "a Simples issuer": {"emit/CRT": 1, "det/imposto/ICMS": SIMPLES, **NO_ICMS},
    "a Simples sale to another state": {"emit/CRT": 1, "det/imposto/ICMS": SIMPLES, **NO_ICMS, **INTERSTATE},
    "an unpaid shipment to a person in another state": {
        **INTERSTATE,
        **NO_ICMS,
        "emit/CRT": 1,
        "ide/indPres": 9,
        "det/prod/CFOP": "6923",
        "det/imposto/ICMS": {"ICMSSN102": {"orig": 0, "CSOSN": "400"}},
        "pag/detPag": {"tPag": "90", "vPag": "0.00"},
    },
    "a real GTIN": {"det/prod/cEAN": "7891000100103", "det/prod/cEANTrib": "7891000100103"},
    "a cent of rounding": {"det/prod/vUnCom": "10.005"},
    "a total within fifty cents": {f"{TOTAL}/vNF": "20.50"},
    "change": {"pag/detPag/vPag": "50.00", "pag/vTroco": "30.00"},
    "no payment": {"pag/detPag": {"tPag": "90", "vPag": "0.00"}},
    "an online sale": {"ide/indPres": 2, "ide/indIntermed": 0},
    "freight, insurance, discount, other costs and IPI": {
        **{f"{group}/{tag}": value for group in ("det/prod", TOTAL) for tag, value in EXTRAS.items()},
        "det/imposto/IPI": {
            "cEnq": 999,
            "IPITrib": {"CST": 50, "vBC": "20.00", "pIPI": "10.00", "vIPI": "2.00"},
        },
        f"{TOTAL}/vIPI": "2.00",
        f"{TOTAL}/vNF": "24.50",
    },
}


@pytest.mark.parametrize(("code", "changes"), REJECTED, ids=[str(code) for code, _ in REJECTED])
def test_a_note_that_breaks_one_rule_gets_its_code_and_is_not_stored(firm, code, changes):
    reply = firm.send(firm.note(changes))
    assert (reply.outer, reply.code, reply["nProt"]) == (104, code, None)
    assert "simulado" not in reply.all("xMotivo")[-1]
    assert firm.documents() == []


@pytest.mark.parametrize("changes", ACCEPTED.values(), ids=ACCEPTED)
def test_a_correct_variation_is_authorized(firm, changes):
    assert firm.send(firm.note(changes)).code == 100


def test_the_key_must_match_the_fields_and_its_check_digit(firm):
    assert firm.send(firm.note(key=lambda key: key[:33] + "7" + key[34:])).code == 502
    assert firm.send(firm.note(key=lambda key: key[:43] + str((int(key[43]) + 1) % 10))).code == 253


def test_the_issuers_check_digits_count(firm):
    wrong = firm.cnpj[:13] + str((int(firm.cnpj[13]) + 1) % 10)
    assert firm.send(firm.note({"emit/CNPJ": wrong})).code == 207


def test_a_person_issues_only_in_the_series_for_a_cpf(new_taxpayer):
    farmer = new_taxpayer(cnpj="52998224725")
    assert farmer.send(farmer.note({"ide/serie": 1})).code == 495
    key, _ = farmer.authorize(farmer.note())
    assert [row["key"] for row in farmer.documents()] == [key]


def test_an_issuer_without_state_registration_goes_to_the_svrs(firm):
    key, _ = firm.authorize(firm.note({"emit/IE": DROP}), at="SVRS")
    assert firm.query(key, at="SVRS").code == 100


@pytest.mark.parametrize(
    ("offset", "code"),
    [
        ({"minutes": 4}, 100),
        ({"minutes": 6}, 703),
        ({"days": -6}, 100),
        ({"days": -8}, 150),
        ({"days": -31}, 228),
    ],
)
def test_the_date_of_issue_decides_between_normal_late_and_refused(firm, offset, code):
    assert firm.send(firm.note({"ide/dhEmi": now(**offset)})).code == code


@pytest.mark.parametrize(("emission", "code"), [("6", 570), ("9", 711), ("4", 468)])
def test_the_home_authorizer_refuses_other_modes_of_issue(firm, emission, code):
    assert firm.send(firm.note(emission=emission)).code == code


def test_some_states_demand_the_technical_contact(new_taxpayer):
    carrier = new_taxpayer("AM")
    assert carrier.send(carrier.note()).code == 972
    assert carrier.send(carrier.note({"infRespTec": CONTACT})).code == 100


def test_parana_demands_a_csrt_and_checks_the_hash_of_a_known_one(new_taxpayer):
    company = new_taxpayer("PR")

    def send(number, identifier, csrt):
        def contact(key):
            digest = base64.b64encode(hashlib.sha1((csrt + key).encode()).digest()).decode()
            return CONTACT | {"CNPJ": company.cnpj, "idCSRT": identifier, "hashCSRT": digest}

        return company.send(company.note({"infRespTec": contact}, number=number)).code

    assert company.send(company.note({"infRespTec": CONTACT})).code == 975
    assert send(1, "01", "anything") == 100
    company.control("POST", "/settings", {"csrt": {company.cnpj: {"01": "SEGREDO"}}})
    assert [send(2, "02", "SEGREDO"), send(2, "01", "OUTRO"), send(2, "01", "SEGREDO")] == [976, 978, 100]


ITEM, VALUES, SUMS = "det/imposto/IBSCBS", "det/imposto/IBSCBS/gIBSCBS", "total/IBSCBSTot"


def with_ibs_cbs():
    nothing = {"vDif": "0.00", "vDevTrib": "0.00"}
    credits = {"vCredPres": "0.00", "vCredPresCondSus": "0.00"}
    return {
        ITEM: {"CST": "000", "cClassTrib": "000001"},
        VALUES: {
            "vBC": "1000.00",
            "gIBSUF": {"pIBSUF": "0.05", "vIBSUF": "0.50"},
            "gIBSMun": {"pIBSMun": "0.05", "vIBSMun": "0.50"},
            "vIBS": "1.00",
            "gCBS": {"pCBS": "10.00", "gRed": None, "vCBS": "100.00"},
        },
        SUMS: {"vBCIBSCBS": "1000.00"},
        f"{SUMS}/gIBS": {
            "gIBSUF": nothing | {"vIBSUF": "0.50"},
            "gIBSMun": nothing | {"vIBSMun": "0.50"},
            "vIBS": "1.00",
            **credits,
        },
        f"{SUMS}/gCBS": nothing | {"vCBS": "100.00"} | credits,
    }


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        (100, {}),
        (
            100,
            {
                f"{VALUES}/gCBS/pCBS": "20.00",
                f"{VALUES}/gCBS/gRed": {"pRedAliq": "50.00", "pAliqEfet": "10.00"},
            },
        ),
        (1020, {f"{ITEM}/CST": "123"}),
        (1024, {f"{ITEM}/cClassTrib": "200001"}),
        (1026, {f"{VALUES}/gIBSUF/pIBSUF": "0.10"}),
        (1036, {f"{VALUES}/gIBSMun/pIBSMun": "0.00"}),
        (1041, {f"{VALUES}/gIBSUF/vIBSUF": "0.55"}),
        (1052, {f"{VALUES}/gIBSMun/vIBSMun": "0.55"}),
        (1069, {f"{VALUES}/gCBS/vCBS": "99.00"}),
        (1076, {f"{SUMS}/vBCIBSCBS": "9.00"}),
        (1080, {f"{SUMS}/gIBS/gIBSUF/vIBSUF": "9.00"}),
        (1084, {f"{SUMS}/gIBS/gIBSMun/vIBSMun": "9.00"}),
        (1085, {f"{SUMS}/gIBS/vIBS": "9.00"}),
        (1091, {f"{SUMS}/gCBS/vCBS": "9.00"}),
    ],
)
def test_an_ibs_cbs_group_is_checked_when_present(firm, code, changes):
    with time_machine.travel(datetime(2027, 3, 1, 15, tzinfo=UTC)):
        assert firm.send(firm.note(with_ibs_cbs() | changes)).code == code


@pytest.mark.parametrize(("code", "kept"), [(1118, SUMS), (1119, ITEM)])
def test_ibs_cbs_totals_and_items_come_together(firm, code, kept):
    half = {path: value for path, value in with_ibs_cbs().items() if path.startswith(kept)}
    with time_machine.travel(datetime(2027, 3, 1, 15, tzinfo=UTC)):
        assert firm.send(firm.note(half)).code == code


def test_the_cbs_rate_of_2026_is_fixed(firm):
    rates = {
        f"{VALUES}/gIBSUF": {"pIBSUF": "0.10", "vIBSUF": "1.00"},
        f"{VALUES}/gIBSMun": {"pIBSMun": "0", "vIBSMun": "0"},
    }
    with time_machine.travel(datetime(2026, 3, 1, 15, tzinfo=UTC)):
        assert firm.send(firm.note(with_ibs_cbs() | rates)).code == 1037


def test_a_switch_makes_ibs_cbs_mandatory_for_the_normal_regime(firm):
    firm.control("POST", "/settings", {"require_ibscbs": True})
    assert firm.send(firm.note()).code == 1115
    assert firm.send(firm.note(ACCEPTED["a Simples issuer"])).code == 100
