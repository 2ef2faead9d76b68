from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from fiscal_project.simulator import markup, signature

from .taxpayer import CPF, icms, now


def later(**offset):
    return time_machine.travel(datetime.now(UTC) + timedelta(**offset))


def test_a_cancellation_shows_in_the_ledger_and_in_the_key_query(firm):
    key, protocol = firm.authorize(firm.note())
    reply = firm.cancel(key, protocol)
    assert (reply.outer, reply.code) == (128, 135)
    assert firm.documents()[0]["status"] == "cancelled"
    assert firm.control("GET", f"/events?key={key}") == [{"type": "110111", "sequence": 1}]
    found = firm.query(key)
    assert found.all("cStat") == ["101", "100", "135"]
    assert found.all("nProt")[-1] == reply["nProt"]
    start, end = found.raw.index(b"<procEventoNFe"), found.raw.index(b"</retConsSitNFe>")
    assert signature.verify(markup.parse(found.raw[start:end])[0][0]).cnpj == firm.cnpj


def test_a_repeated_event_gets_573_without_a_protocol_until_it_is_blocked(firm):
    key, protocol = firm.authorize(firm.note())
    firm.cancel(key, protocol)
    replies = [firm.cancel(key, protocol) for _ in range(21)]
    assert [(reply.code, reply["nProt"]) for reply in replies] == [(573, None)] * 20 + [(656, None)]


def test_each_fault_of_a_cancellation_gets_its_code(firm, new_taxpayer):
    key, protocol = firm.authorize(firm.note({"ide/dhEmi": now(hours=-1)}))
    replies = {
        222: firm.cancel(key, "135000000000000"),
        493: firm.cancel(key, protocol, reason="curta"),
        494: firm.cancel(firm.note(number=2).key, protocol),
        572: firm.cancel(key, protocol, identifier=f"ID110111{key}02"),
        574: new_taxpayer().cancel(key, protocol),
        213: new_taxpayer().cancel(key, protocol, changes={"CNPJ": firm.cnpj}),
        577: firm.cancel(key, protocol, changes={"dhEvento": now(hours=-2)}),
        578: firm.cancel(key, protocol, changes={"dhEvento": now(minutes=6)}),
        579: firm.cancel(key, protocol, changes={"dhEvento": now(minutes=-6)}),
        594: firm.cancel(key, protocol, sequence=2),
        250: firm.cancel(key, protocol, changes={"cOrgao": "91"}),
        252: firm.cancel(key, protocol, changes={"tpAmb": 1}),
        492: firm.cancel(key, protocol, changes={"verEvento": "2.00"}),
        297: firm.cancel(key, protocol, edit=lambda xml: xml.replace("quinze", "trinta")),
        491: firm.cancel(key, protocol, at="AN"),
    }
    assert [reply.code for reply in replies.values()] == list(replies)
    assert firm.documents()[0]["status"] == "authorized"


@pytest.mark.parametrize(
    ("state", "model", "minutes", "code", "status"),
    [
        ("RS", "55", 23 * 60, 135, 101),
        ("RS", "55", 25 * 60, 501, 100),
        ("SP", "55", 25 * 60, 155, 151),
        ("SP", "55", 481 * 60, 501, 100),
        ("SP", "65", 29, 135, 101),
        ("SP", "65", 31, 501, 100),
    ],
)
def test_the_deadline_for_cancelling_counts_from_authorization(
    new_taxpayer, state, model, minutes, code, status
):
    company = new_taxpayer(state)
    key, protocol = company.authorize(company.note(model=model))
    with later(minutes=minutes):
        assert (company.cancel(key, protocol).code, company.query(key).code) == (code, status)


def test_the_recipients_confirmation_blocks_cancellation(firm, new_taxpayer, own_simulator, monkeypatch):
    monkeypatch.setitem(own_simulator.host.national_events, "210200", lambda event: 135)
    buyer = new_taxpayer()
    key, protocol = firm.authorize(firm.note({"dest/CPF": None, "dest/CNPJ": buyer.cnpj}))
    reply = buyer.event(key, "210200", {"descEvento": "Confirmacao da Operacao"}, at="AN")
    assert reply.code == 135
    assert b"nfeRecepcaoEventoNFResult" in reply.raw
    assert firm.cancel(key, protocol).code == 221


def test_correction_letters_are_numbered_up_to_twenty_on_a_valid_nfe(firm):
    key, protocol = firm.authorize(firm.note())
    assert [firm.correct(key, sequence=number).code for number in (1, 1, 2, 21)] == [135, 573, 135, 594]
    assert firm.query(key).all("nSeqEvento") == ["1", "1", "2", "2"]
    firm.cancel(key, protocol)
    assert firm.correct(key, sequence=3).code == 580
    assert firm.correct(firm.authorize(firm.nfce())[0]).code == 784


@pytest.mark.parametrize(("hours", "code", "status"), [(167, 135, "cancelled"), (169, 501, "authorized")])
def test_an_nfce_replaced_offline_can_be_cancelled_for_a_week(firm, hours, code, status):
    key, protocol = firm.authorize(firm.nfce())
    substitute, _ = firm.authorize(firm.nfce(number=2, emission="9"))
    with later(hours=hours):
        assert firm.replace(key, protocol, substitute).code == code
    assert [row["status"] for row in firm.documents()] == [status, "authorized"]


@pytest.mark.parametrize(
    ("code", "changes"),
    [
        (915, {"total/ICMSTot/vNF": "20.10", "pag/detPag/vPag": "20.10"}),
        (916, {"det/imposto/ICMS": icms(rate="10.00", value="2.00"), "total/ICMSTot/vICMS": "2.00"}),
        (917, {"dest": {"CPF": CPF, "indIEDest": 9}}),
        (919, {"det/prod/cProd": "P2"}),
    ],
)
def test_the_substitute_must_be_the_same_sale(firm, code, changes):
    key, protocol = firm.authorize(firm.nfce())
    substitute, _ = firm.authorize(firm.nfce(changes, number=2, emission="9"))
    assert firm.replace(key, protocol, substitute).code == code


def test_the_substitute_must_have_as_many_items(firm):
    doubled = {"det/prod/qCom": 4, "det/prod/qTrib": 4, "det/imposto/ICMS": icms("40.00", value="7.20")}
    doubled |= dict.fromkeys(["det/prod/vProd", "pag/detPag/vPag"], "40.00")
    doubled |= {f"total/ICMSTot/{tag}": "40.00" for tag in ("vBC", "vProd", "vNF")}
    key, protocol = firm.authorize(firm.nfce(doubled | {"total/ICMSTot/vICMS": "7.20"}))
    substitute, _ = firm.authorize(firm.nfce(number=2, emission="9", items=2))
    assert firm.replace(key, protocol, substitute).code == 918


def test_the_substitute_must_be_a_valid_offline_note_of_the_same_hours(firm):
    key, protocol = firm.authorize(firm.nfce())
    online, _ = firm.authorize(firm.nfce(number=2))
    offline, offline_protocol = firm.authorize(firm.nfce(number=3, emission="9"))
    assert firm.replace(key, protocol, key[:43] + str((int(key[43]) + 1) % 10)).code == 910
    assert firm.replace(key, protocol, key).code == 911
    assert firm.replace(key, protocol, firm.nfce(number=9, emission="9").key).code == 912
    assert firm.replace(key, protocol, online).code == 921
    assert firm.replace(offline, offline_protocol, key).code == 920
    firm.cancel(offline, offline_protocol)
    assert firm.replace(key, protocol, offline).code == 913
    with later(minutes=121):
        belated, _ = firm.authorize(firm.nfce(number=4, emission="9"))
        assert firm.replace(key, protocol, belated).code == 914
