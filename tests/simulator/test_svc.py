from datetime import UTC, datetime, timedelta

import pytest
import time_machine

SVC = {"at": "SVC-AN"}


@pytest.fixture
def active(firm):
    firm.control("POST", "/settings", {"svc_active": True})


def test_the_svc_is_off_until_switched_on_and_still_authorizes_while_closing(firm):
    assert firm.status(**SVC).code == 114
    assert firm.send(firm.note(emission="6"), **SVC).outer == 114
    firm.control("POST", "/settings", {"svc_active": True})
    assert firm.status(**SVC).code == 107
    firm.control("POST", "/settings", {"svc_closing": True})
    assert firm.status(**SVC).code == 113
    assert firm.send(firm.note(emission="6"), **SVC).code == 100


def test_a_home_fault_hits_every_home_service_and_opens_the_svc(new_taxpayer):
    company = new_taxpayer("RS")
    key, protocol = company.authorize(company.note())
    company.fault("home", "unavailable")
    replies = [company.status(), company.send(company.nfce()), company.query(key)]
    replies += [company.cancel(key, protocol), company.void(7, 7)]
    assert [reply.outer for reply in replies] == [108] * 5
    assert company.status(**SVC).code == 107
    assert company.send(company.note(number=2, emission="6"), **SVC).code == 100
    assert company.event(key, "999999", {"descEvento": "Outro"}, at="AN").outer == 128
    company.control("DELETE", "/faults")
    assert (company.status().code, company.status(**SVC).code) == (107, 114)


@pytest.mark.usefixtures("active")
def test_the_svc_takes_only_its_own_states_mode_and_model(firm, new_taxpayer):
    assert firm.send(firm.note(), **SVC).code == 713
    assert firm.send(firm.note(emission="7"), **SVC).code == 713
    assert firm.send(firm.note(emission="7"), at="SVC-RS").code == 410
    assert firm.send(firm.nfce(), model="55", **SVC).code == 783
    assert firm.post_voiding(1, 1, **SVC).status == 404
    company = new_taxpayer("GO")
    assert company.send(company.note(emission="7"), at="SVC-RS").code == 100


@pytest.mark.usefixtures("active")
def test_home_and_svc_can_each_authorize_the_same_number(firm):
    home_key, protocol = firm.authorize(firm.note())
    assert firm.query(home_key, **SVC).code == 217
    assert firm.cancel(home_key, protocol, **SVC).code == 494
    firm.authorize(firm.note(emission="6"), **SVC)
    assert [row["number"] for row in firm.documents()] == [1, 1]


@pytest.mark.usefixtures("active")
def test_a_closed_svc_still_queries_and_cancels_its_notes_but_never_corrects(firm):
    key, protocol = firm.authorize(firm.note(emission="6"), **SVC)
    firm.control("POST", "/settings", {"svc_active": False})
    assert firm.correct(key, **SVC).code == 491
    assert firm.cancel(key, protocol, **SVC).code == 135
    assert firm.query(key, **SVC).code == 101


@pytest.mark.usefixtures("active")
def test_an_svc_note_reaches_its_home_state_after_a_delay(firm):
    firm.control("POST", "/settings", {"svc_sync_seconds": 600})
    key, _ = firm.authorize(firm.note(emission="6"), **SVC)
    assert firm.correct(key).code == 494
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=11)):
        assert firm.correct(key).code == 135
