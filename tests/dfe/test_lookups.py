from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from accounts.work.jobs import run_until_idle
from dfe_sync.lookups import by_key
from dfe_sync.lookups.by_key import look_up, look_up_many, look_up_nsu, lookup_finished, progress
from dfe_sync.models import Stream
from dfe_sync.streams import asking
from issuance.layouts import keys
from tests.dfe.feeds import made_up_key, records, status, stored_keys


def test_a_miss_is_fetched_once_and_then_answered_from_the_database(feeds, shop):
    [key] = feeds.offer(shop, by_key_only=True)

    fetched, stored = look_up(shop.profile, key), look_up(shop.profile, f"NFe{key[:4]} {key[4:]} ")

    assert (fetched.outcome, fetched.record.xml, fetched.record.origin) == ("found", feeds.xml(key), "lookup")
    assert (stored.record, feeds.answers(138)) == (fetched.record, 1)
    assert Stream.objects.get().due_at is None


@pytest.mark.parametrize("exists", [True, False])
def test_simultaneous_misses_make_one_request(feeds, authority, shop, exists):
    look_up(shop.profile, *feeds.offer(shop, by_key_only=True))
    [key] = feeds.offer(shop, by_key_only=True) if exists else [made_up_key(1)]
    authority.fault("distribution", "delay", seconds=0.3)

    def ask(_):
        try:
            return look_up(shop.profile, key).outcome
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(ask, range(6))) == {"found" if exists else "not_found"}
    assert feeds.answers(138, 137, 217) == 2


def test_not_found_is_remembered_for_a_while(feeds, shop, clock):
    for minutes, requests in ((0, 1), (9, 1), (2, 2)):
        clock.skip(minutes=minutes)
        assert look_up(shop.profile, made_up_key(1)).outcome == "not_found"
        assert feeds.answers(217) == requests


def test_each_kind_of_miss_has_its_own_outcome(feeds, authority, shop, outsider, clock):
    [old], [foreign], [freight] = feeds.offer(shop), feeds.offer(outsider), feeds.offer(shop, kind="cte")
    own = f"352701{shop.tax_id}55001000000001112345678"

    def outcome(key):
        return look_up(shop.profile, key).outcome

    assert outcome(old[:-1] + str((int(old[-1]) + 1) % 10)) == outcome("\0") == "invalid_key"
    assert outcome(foreign) == "not_a_party"
    assert outcome(freight) == "not_by_key"
    assert outcome(own + keys.check_digit(own)) == "issuer"
    authority.fault("distribution", "unavailable", count=1)
    assert outcome(old) == "unavailable"
    clock.skip(days=91)
    assert outcome(old) == "too_old"


def test_a_cancelled_note_is_recorded_although_no_xml_comes(feeds, shop):
    [key] = feeds.offer(shop, by_key_only=True)
    feeds.event(key, "cancellation")

    record = look_up(shop.profile, key).record

    assert (record.status, record.xml, record.confirmed) == ("cancelled", None, True)


def test_the_twenty_first_look_up_of_an_hour_is_refused_with_a_time(feeds, carrier, clock):
    run_until_idle()
    outcomes = [look_up(carrier.profile, made_up_key(number)) for number in range(1, 22)]

    assert [each.outcome for each in outcomes] == ["not_found"] * 20 + ["quota"]
    assert status(carrier).lookups_left == 0
    clock.skip(seconds=(outcomes[-1].retry_at - timezone.now()).total_seconds())
    assert (look_up(carrier.profile, made_up_key(21)).outcome, feeds.answers(656)) == ("not_found", 0)


def test_nothing_is_asked_during_a_block(feeds, authority, carrier, clock):
    [key] = feeds.offer(carrier, by_key_only=True)
    authority.fault("distribution", "reject", code=656, count=1)
    assert look_up(carrier.profile, key).outcome == "blocked"

    look_up_many(carrier.profile, [key])
    clock.run(minutes=60)
    result = look_up(carrier.profile, key)

    assert (result.outcome, feeds.answers(137, 138)) == ("blocked", 0)
    assert timedelta(0) < result.retry_at - timezone.now() < timedelta(minutes=10)
    clock.run(minutes=10)
    assert (stored_keys(carrier), feeds.answers(656)) == ([key], 1)


def test_a_look_up_and_a_turn_never_overlap(feeds, carrier, monkeypatch):
    [key] = feeds.offer(carrier, by_key_only=True)
    ask, meanwhile = asking.ask, []
    monkeypatch.setattr(by_key, "WAIT_SECONDS", 0.1)

    def ask_with_a_rival(*arguments):
        monkeypatch.setattr(asking, "ask", ask)
        meanwhile.append(look_up(carrier.profile, key).outcome)
        return ask(*arguments)

    monkeypatch.setattr(asking, "ask", ask_with_a_rival)
    run_until_idle()
    rests_until = status(carrier).stream.due_at

    assert (meanwhile, look_up(carrier.profile, key).outcome) == (["unavailable"], "found")
    assert status(carrier).stream.due_at == rests_until


def test_a_truckload_is_queued_within_the_quota_and_leaves_room_for_callers(feeds, shop, clock):
    stored, urgent, *load = feeds.offer(shop, 22, by_key_only=True)
    look_up(shop.profile, stored)
    ended = {}

    def listen(result, **_):
        ended[result.key] = result.outcome

    lookup_finished.connect(listen)
    results = look_up_many(shop.profile, [stored, "123", *load, made_up_key(1)])
    clock.run(minutes=1)

    assert [each.outcome for each in results] == ["found", "invalid_key", *["queued"] * 21]
    assert feeds.answers(138, 217) == 16
    assert [each.outcome for each in progress(shop.profile, [*load, made_up_key(1)])].count("queued") == 6
    assert look_up(shop.profile, urgent).outcome == "found"
    clock.run(minutes=65)
    assert ended == {**dict.fromkeys(load, "found"), made_up_key(1): "not_found"}
    assert [each.outcome for each in progress(shop.profile, list(ended))] == list(ended.values())
    assert (records(shop).count(), feeds.answers(656)) == (22, 0)


def test_one_nsu_can_be_looked_up(feeds, shop):
    _, second = feeds.offer(shop, 2)

    assert [look_up_nsu(shop.profile, 2).key for _ in range(2)] == [second, second]
    assert (look_up_nsu(shop.profile, 9).outcome, feeds.answers(138)) == ("not_found", 1)
