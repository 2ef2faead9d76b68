import base64
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from lxml import etree

from fiscal_project.simulator.identifiers import check_digit
from fiscal_project.simulator.nfse.layouts import EVENT

from .provider import SIMPLES, now, taker, verdict
from .taxpayer import unzipped, value, verify_signatures


def replacing(key, reason="01"):
    return f"<subst><chSubstda>{key}</chSubstda><cMotivo>{reason}</cMotivo></subst>"


def unknown_key(key):
    other = f"{key[:23]}{'9' * 13}{key[36:49]}"
    return other + check_digit(other)


def queried_event(provider, key, kind):
    [found] = provider.get(f"/SefinNacional/nfse/{key}/eventos/{kind}/1").json()["eventos"]
    return etree.fromstring(unzipped(base64.b64decode(found["arquivoXml"])))


def statuses(authority, provider):
    return [row["status"] for row in authority.get("/documents", cnpj=provider.cnpj)]


def test_a_cancellation_is_a_valid_signed_event_and_leaves_the_note_as_it_was(authority, provider):
    key, note = provider.issue()
    event = etree.fromstring(unzipped(provider.event(key).json()["eventoXmlGZipB64"]))
    assert EVENT.error(event) is None
    assert verify_signatures(event) == 2
    assert etree.tostring(queried_event(provider, key, "101101")) == etree.tostring(event)
    stored = unzipped(provider.get(f"/SefinNacional/nfse/{key}").json()["nfseXmlGZipB64"])
    assert etree.tostring(etree.fromstring(stored)) == etree.tostring(note)
    assert statuses(authority, provider) == ["cancelled"]
    assert verdict(provider.event(key)) == "E0840"


def test_a_wrong_request_cancels_nothing(authority, provider, stranger):
    key, _ = provider.issue()
    assert verdict(provider.event(unknown_key(key))) == "E1831"
    assert verdict(provider.event(key, at=now(5))) == "E1843"
    assert verdict(provider.event(key, environment=1)) == "E1845"
    assert verdict(stranger.event(key, author=provider.cnpj)) == "E0812"
    assert verdict(stranger.event(key)) == "E0813"
    assert statuses(authority, provider) == ["authorized"]


def test_the_takers_confirmation_blocks_the_cancellation(provider, stranger):
    key, _ = provider.issue(taker=taker(stranger.cnpj))
    assert verdict(stranger.event(key, "203202")) == "ok"
    assert verdict(provider.event(key)) == "E0840"
    assert provider.get(f"/SefinNacional/nfse/{key}/eventos/101101/1").status_code == 404


def test_past_the_deadline_only_a_review_can_be_requested(authority, provider):
    authority.post("/settings", nfse_cancellation_days=30)
    key, _ = provider.issue()
    with time_machine.travel(datetime.now(UTC) + timedelta(days=31)):
        assert verdict(provider.event(key)) == "E0822"
        assert verdict(provider.send(substitution=replacing(key))) == "E0050"
        assert [verdict(provider.event(key, "101103")) for _ in range(2)] == ["ok", "E0802"]
    assert verdict(provider.send(substitution=replacing(key))) == "E0068"
    assert statuses(authority, provider) == ["authorized"]


def test_a_substitution_voids_the_old_note_with_an_event_that_names_the_new(authority, provider):
    old, _ = provider.issue()
    new, _ = provider.issue(substitution=replacing(old), value="900.00")
    event = queried_event(provider, old, "105102")
    assert (EVENT.error(event), value(event, "chSubstituta")) == (None, new)
    assert statuses(authority, provider) == ["cancelled", "authorized"]
    assert verdict(provider.send(substitution=replacing(old))) == "E0046"


@pytest.mark.parametrize(
    ("regime", "change", "code"),
    [
        ({}, {"service": "010701"}, "E0060"),
        (SIMPLES, {"value": "900.00"}, "E0061"),
        (SIMPLES, {"taker": taker("11144477735")}, "E0061"),
        (SIMPLES, {"service": "010701"}, "ok"),
    ],
)
def test_what_a_substitution_may_change_depends_on_the_regime(provider, regime, change, code):
    old, _ = provider.issue(**regime)
    assert verdict(provider.send(**regime, **change, substitution=replacing(old))) == code


def test_a_substitution_needs_a_note_of_ones_own_and_a_reason(provider, stranger):
    old, _ = provider.issue()
    assert verdict(stranger.send(substitution=replacing(old))) == "E0042"
    assert verdict(provider.send(substitution=replacing(unknown_key(old)))) == "E0044"
    assert verdict(provider.send(substitution=replacing(old, "99"))) == "E0078"
