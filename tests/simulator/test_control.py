import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12
from urllib3.exceptions import ProtocolError, ReadTimeoutError

from fiscal_project.simulator.pki import read_holder


@pytest.mark.parametrize(("fault", "stored", "resent"), [("lose_reply", 1, 204), ("drop_request", 0, 100)])
def test_a_dropped_connection_may_or_may_not_have_acted(firm, fault, stored, resent):
    note = firm.note()
    firm.fault("authorization", fault, count=1)
    with pytest.raises(ProtocolError):
        firm.send(note)
    assert len(firm.documents()) == stored
    assert firm.send(note).code == resent


def test_garbage_hides_a_note_that_was_authorized(firm):
    firm.fault("authorization", "garbage")
    assert firm.post_notes(firm.note()).data.startswith(b"<html>")
    assert len(firm.documents()) == 1


def test_faults_are_spent_in_order_and_then_the_service_works(firm):
    firm.fault("authorization", "unavailable", count=2)
    firm.fault("authorization", "reject", count=1, code=203)
    firm.fault("authorization", "reject", count=1, code="656")
    replies = [firm.send(firm.note()) for _ in range(5)]
    assert [(reply.outer, reply.code) for reply in replies] == [
        (108, 108),
        (108, 108),
        (104, 203),
        (656, 656),
        (104, 100),
    ]


def test_a_fault_hits_only_its_service_company_and_authorizer(firm, new_taxpayer):
    neighbour, southerner = new_taxpayer(), new_taxpayer("RS")
    firm.fault("query", "unavailable", cnpj=firm.cnpj)
    firm.fault("status", "reject", code=109, authorizer="RS")
    key, _ = firm.authorize(firm.note())
    assert (firm.query(key).code, neighbour.query(neighbour.note().key).code) == (108, 217)
    assert (firm.status().code, southerner.status().code) == (107, 109)
    firm.control("DELETE", "/faults")
    assert firm.query(key).code == 100


def test_events_and_voiding_take_faults_too(new_taxpayer):
    company = new_taxpayer("RS")
    key, protocol = company.authorize(company.note())
    company.fault("event", "reject", code=690)
    company.fault("voiding", "lose_reply", count=1)
    reply = company.cancel(key, protocol)
    assert (reply.outer, reply.code) == (128, 690)
    with pytest.raises(ProtocolError):
        company.void(2, 2)
    assert company.void(2, 2).code == 563


def test_a_delayed_request_acts_even_after_its_sender_gave_up(firm, own_simulator):
    stored = threading.Event()
    own_simulator.host.on_note.append(lambda note: stored.set())
    firm.fault("authorization", "delay", seconds=0.3, count=1)
    firm.http.connection_pool_kw["timeout"] = 0.1
    with pytest.raises(ReadTimeoutError):
        firm.send(firm.note())
    assert stored.wait(10)


def test_two_hundred_requests_are_served_at_once(firm, own_simulator, monkeypatch):
    everyone = threading.Barrier(200, timeout=30)
    monkeypatch.setattr(own_simulator.host.stopping, "wait", lambda seconds: everyone.wait() < 0)
    firm.fault("query", "delay", seconds=1)
    firm.fault("query", "unavailable")
    key = firm.note().key
    with ThreadPoolExecutor(200) as pool:
        assert {reply.code for reply in pool.map(firm.query, [key] * 200)} == {108}


def test_stats_count_the_verdicts(firm):
    before = firm.control("GET", "/stats")["answers"]
    note = firm.note()
    for _ in range(3):
        firm.send(note)
    after = firm.control("GET", "/stats")["answers"]
    assert (after["100"] - before["100"], after["204"] - before.get("204", 0)) == (1, 2)
    assert after["656"] == before["656"]


@pytest.mark.parametrize("holder", ["12ABC34501DE35", "52998224725"])
def test_a_test_certificate_names_its_holder(firm, holder):
    issued = firm.control("POST", "/certificates", {"cnpj": holder, "name": "Ação & Cia " * 9})
    bundle = pkcs12.load_pkcs12(base64.b64decode(issued["pfx"]), issued["password"].encode())
    assert read_holder(bundle.cert.certificate.public_bytes(Encoding.DER)).cnpj == holder
    assert len(bundle.additional_certs) == 2


@pytest.mark.parametrize(
    ("method", "path", "body", "named"),
    [
        ("GET", "/documents", None, "cnpj"),
        ("GET", "/voided?cnpj=11222333000182", None, "check digits"),
        ("GET", "/events?key=1", None, "key"),
        ("POST", "/faults", None, "JSON"),
        ("POST", "/faults", [], "object"),
        ("POST", "/faults", {"service": "post", "fault": "delay"}, "service"),
        ("POST", "/faults", {"service": "home", "fault": ["delay"]}, "fault"),
        ("POST", "/faults", {"service": "home", "fault": "delay", "count": 0}, "count"),
        ("POST", "/faults", {"service": "home", "fault": "delay", "seconds": "1"}, "seconds"),
        ("POST", "/faults", {"service": "home", "fault": "delay", "seconds": float("nan")}, "JSON"),
        ("POST", "/faults", {"service": "home", "fault": "reject", "code": "abc"}, "code"),
        ("POST", "/faults", {"service": "home", "fault": "delay", "times": 1}, "times"),
        ("POST", "/certificates", {"cnpj": "11222333000181", "name": "a\0"}, "name"),
        ("POST", "/settings", {"svc": True}, "svc"),
        ("POST", "/settings", {"svc_active": "yes"}, "svc_active"),
        ("POST", "/settings", {"csc": {"11222333000181": "code"}}, "csc"),
    ],
)
def test_a_bad_call_gets_a_400_that_names_the_cause(firm, method, path, body, named):
    assert named in firm.control(method, path, body, status=400)["error"]
