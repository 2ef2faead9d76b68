import re

import pytest

from .taxpayer import CPF, CSC, DROP, now

CONSUMER = {"dest": {"CPF": CPF, "indIEDest": 9}}


def worth(value, changes=None):
    paths = [f"det/prod/{tag}" for tag in ("vUnCom", "vProd", "vUnTrib")]
    paths += ["total/ICMSTot/vProd", "total/ICMSTot/vNF", "pag/detPag/vPag"]
    return dict.fromkeys(paths, value) | {"det/prod/qCom": 1, "det/prod/qTrib": 1} | (changes or {})


@pytest.fixture
def till(firm):
    firm.control("POST", "/settings", {"csc": {firm.cnpj: {"000001": CSC}}})
    return firm


@pytest.mark.parametrize("changes", [{}, CONSUMER])
@pytest.mark.parametrize("emission", ["1", "9"])
@pytest.mark.parametrize("version", [2, 3])
def test_each_form_of_the_qr_code_is_accepted(till, version, emission, changes):
    reply = till.send(till.nfce(changes, qr=version, emission=emission))
    assert (reply.code, len(reply["nProt"])) == (100, 17)
    assert till.documents()[0]["kind"] == "nfce"


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        (373, {"det/prod/xProd": "Caderno"}),
        (598, {"dest": {"CPF": CPF, "xNome": "Cliente", "indIEDest": 9}}),
        (705, {"ide/dhSaiEnt": "2027-01-01T10:00:00-03:00"}),
        (706, {"ide/tpNF": 0}),
        (707, {"ide/idDest": 2}),
        (709, {"ide/tpImp": 1}),
        (715, {"ide/finNFe": 4}),
        (716, {"ide/indFinal": 0}),
        (717, {"ide/indPres": 2}),
        (725, {"det/prod/CFOP": "5202"}),
        (750, worth("10000.01")),
        (100, worth("10000.01", CONSUMER)),
        (780, worth("200000.01", CONSUMER)),
        (865, {"pag/detPag/vPag": "19.99"}),
        (391, {"pag/detPag/tPag": "17"}),
        (100, {"pag/detPag/tPag": "03", "pag/detPag/card": {"tpIntegra": 2}}),
        (100, {"det/imposto/PIS": DROP, "det/imposto/COFINS": DROP}),
    ],
)
def test_the_rules_of_a_consumer_sale(firm, code, changes):
    assert firm.send(firm.nfce(changes)).code == code


@pytest.mark.parametrize(
    ("code", "options", "pattern", "replacement"),
    [
        (394, {}, ".+", ""),
        (395, {}, r"homologacao\.(?=.*qrcode)", ""),
        (878, {}, "/consulta", "/outra"),
        (397, {}, r"p=35", "p=41"),
        (397, {"qr": 3}, r"\|3\|2", "|3|1"),
        (462, {}, r"\|2\|2\|1\|", "|2|2|7|"),
        (464, {}, r"\|\w{40}<", f"|{'A' * 40}<"),
        (397, {"emission": "9"}, r"\|20\.00\|", "|21.00|"),
        (397, {"emission": "9"}, r"\|\w{56}\|", f"|{'a' * 56}|"),
        (397, {"emission": "9", "qr": 3}, r"\|\|\|", f"|2|{CPF}|"),
        (583, {"emission": "9", "qr": 3}, r"\|\|\|.{8}", "|||AAAAAAAA"),
    ],
)
def test_a_wrong_qr_code_gets_its_code(till, code, options, pattern, replacement):
    note = till.nfce(edit_qr=lambda supplement: re.sub(pattern, replacement, supplement), **options)
    assert till.send(note).code == code


def test_a_person_must_use_version_3(new_taxpayer):
    farmer = new_taxpayer(cnpj="52998224725")
    assert [farmer.send(farmer.nfce(qr=version)).code for version in (2, 3)] == [444, 100]


def test_only_an_offline_note_may_be_late(firm):
    assert firm.send(firm.nfce({"ide/dhEmi": now(minutes=-6)})).code == 704
    assert firm.send(firm.nfce({"ide/dhEmi": now(hours=-23)}, emission="9")).code == 100
    late = firm.nfce({"ide/dhEmi": now(hours=-25)}, emission="9", number=2)
    assert firm.send(late).code == firm.query(late.key).code == 150


def test_contingency_is_offline_and_justified(firm):
    assert firm.send(firm.nfce({"ide/dhCont": DROP, "ide/xJust": DROP}, emission="9")).code == 557
    assert firm.send(firm.nfce(emission="5", qr=None)).code == 714


def test_one_number_can_be_authorized_both_online_and_offline(firm):
    firm.authorize(firm.nfce(emission="9"))
    assert firm.query(firm.nfce().key).code == 217
    firm.authorize(firm.nfce())
    assert [row["number"] for row in firm.documents()] == [1, 1]
