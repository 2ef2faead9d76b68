from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.companies.certificates import install_certificate, read_certificate
from accounts.models import Alarm, Profile
from accounts.work.jobs import finish_running, run_until_idle
from accounts.work.leases import claim
from dfe_sync.documents import importer
from dfe_sync.models import Gap, Pass, Piece, Stream
from dfe_sync.streams import asking, passes, queue, turns
from dfe_sync.streams.subscriptions import SUBSCRIPTIONS
from tests.dfe.feeds import open_alarms, records, status, stored_keys, summary
from tests.dfe.workers import Killed, join_streams, one_turn


def minutes_until(moment):
    return (moment - timezone.now()) / timedelta(minutes=1)


def test_all_three_streams_are_drained_and_then_rest_for_the_hour(feeds, cast, clock):
    company = cast.company(sync_nfe=True, sync_cte=True, sync_nfse=True)
    keys = feeds.offer_summaries(company, 120) + feeds.offer(company, 2)
    keys += feeds.offer(company, 2, kind="cte") + feeds.offer(company, 2, "recipient", kind="nfse")

    clock.run(seconds=5)

    assert stored_keys(company) == sorted(keys)
    assert set(records(company).values_list("kind", "roles")) == {
        ("nfe", "recipient"),
        ("nfe", "carrier"),
        ("cte", "receiver"),
        ("nfse", "recipient"),
    }
    assert (status(company).cursor, status(company).max_nsu) == (122, 122)
    assert {status(company, service).state for service in ("nfe", "cte", "nfse")} == {"resting"}
    [later] = feeds.offer(company)
    clock.run(minutes=59)
    assert later not in stored_keys(company)
    clock.run(minutes=2)
    assert later in stored_keys(company)
    assert feeds.answers(656) == 0


def test_a_long_backlog_does_not_hold_up_a_short_one(feeds, cast):
    busy, quiet = cast.company(sync_nfe=True), cast.company(sync_nfe=True)
    feeds.offer_summaries(busy, 10_000)
    keys = feeds.offer_summaries(quiet, 5)
    join_streams()
    Stream.objects.filter(tax_id=quiet.tax_id).update(queued_at=timezone.now())

    assert (status(busy).position, status(quiet).position) == (1, 2)
    assert [one_turn().tax_id for _ in range(3)] == [busy.tax_id, quiet.tax_id, busy.tax_id]

    assert stored_keys(quiet) == sorted(keys)
    assert records(busy).count() == 100


def test_an_outage_is_tried_at_the_front_three_times_and_then_backs_off(feeds, authority, cast, clock):
    failing, other = cast.company(sync_nfe=True), cast.company(sync_nfe=True)
    keys = feeds.offer_summaries(failing, 1)
    join_streams()
    Stream.objects.filter(tax_id=other.tax_id).update(queued_at=timezone.now())
    authority.fault("distribution", "unavailable", cnpj=failing.tax_id, count=4)

    assert [one_turn().tax_id for _ in range(4)] == [failing.tax_id] * 3 + [other.tax_id]

    assert (status(failing).state, status(failing).failures, status(failing).code) == ("resting", 3, "108")
    clock.run(seconds=20)
    assert (stored_keys(failing), status(failing).failures) == (keys, 0)


@pytest.mark.parametrize("fault", ["lose_reply", "garbage", "drop_request"])
def test_a_lost_answer_with_nothing_pending_rests_for_the_hour(feeds, authority, carrier, clock, fault):
    authority.fault("distribution", fault, count=1)

    clock.run(minutes=1)

    assert status(carrier).stream.wait == "unanswered"
    assert 59 < minutes_until(status(carrier).next_at) < 60
    clock.run(minutes=61)
    assert (status(carrier).code, feeds.answers(656)) == ("137", 0)


def test_a_dropped_request_with_pages_pending_is_repeated_at_once(feeds, authority, carrier):
    keys = feeds.offer_summaries(carrier, 60)
    join_streams()
    one_turn()
    authority.fault("distribution", "drop_request", count=1)

    run_until_idle()

    assert (stored_keys(carrier), feeds.answers(656)) == (sorted(keys), 0)


def test_a_worker_that_dies_after_a_137_has_committed_the_wait(feeds, carrier, clock, monkeypatch):
    join_streams()
    with monkeypatch.context() as patch:
        patch.setattr(turns, "_settle", Killed.now)
        with pytest.raises(Killed):
            one_turn()

    clock.run(minutes=59)
    assert feeds.answers(137) == 1
    clock.run(minutes=3)
    assert (feeds.answers(137), feeds.answers(656)) == (2, 0)


def test_a_worker_that_wakes_late_still_commits_its_page(feeds, carrier, clock, monkeypatch):
    keys = feeds.offer_summaries(carrier, 3)
    join_streams()
    ask = asking.ask

    def freeze(*arguments):
        page = ask(*arguments)
        clock.skip(minutes=2)
        turns.take_turn(*claim(Stream.objects.all(), [arguments[0].pk]))
        return page

    monkeypatch.setattr(asking, "ask", freeze)
    one_turn()

    assert (stored_keys(carrier), status(carrier).cursor, feeds.answers(138, 137, 656)) == (
        sorted(keys),
        3,
        1,
    )


def test_a_lost_page_costs_one_block_and_no_document(feeds, authority, carrier, clock):
    keys = feeds.offer_summaries(carrier, 65)
    join_streams()
    one_turn()
    authority.fault("distribution", "lose_reply", count=1)

    clock.run(minutes=1)

    assert (status(carrier).state, status(carrier).cursor) == ("blocked", 65)
    assert minutes_until(status(carrier).next_at) > 60
    assert [(gap.first, gap.last) for gap in status(carrier).gaps] == [(51, 65)]
    assert open_alarms() == ["nsu_gap", "stream_blocked"]
    clock.run(hours=3)
    assert (stored_keys(carrier), feeds.answers(656), open_alarms()) == (sorted(keys), 1, [])


def test_a_worker_that_dies_holding_a_page_costs_one_block_and_no_document(
    feeds, carrier, clock, monkeypatch
):
    keys = feeds.offer_summaries(carrier, 53)
    join_streams()
    with monkeypatch.context() as patch:
        patch.setattr(turns, "_settle", Killed.now)
        with pytest.raises(Killed):
            one_turn()

    clock.run(hours=8)

    assert (stored_keys(carrier), feeds.answers(656), open_alarms()) == (sorted(keys), 1, [])


def test_a_gap_ends_once_the_authority_can_have_none_of_it(feeds, authority, carrier, clock):
    feeds.offer_summaries(carrier, 30)
    authority.post("/distribution/cursor", cnpj=carrier.tax_id, stream="nfe", pages=1)
    clock.run(minutes=135)
    fetched = records(carrier).count()
    clock.skip(days=93)

    clock.run(seconds=1)

    assert (Gap.objects.get().unavailable, open_alarms()) == (30 - fetched, ["nsu_lost"])
    assert status(carrier).lookups_left == 20


def test_a_moved_cursor_is_filled_within_half_the_quota(feeds, authority, carrier, clock):
    keys = feeds.offer(carrier)
    clock.run(minutes=1)
    keys += feeds.offer_summaries(carrier, 12)
    clock.skip(minutes=61)
    authority.post("/distribution/cursor", cnpj=carrier.tax_id, stream="nfe", pages=1)

    clock.run(minutes=70)

    assert (records(carrier).count(), status(carrier).lookups_left) == (11, 10)
    clock.run(minutes=62)
    assert (stored_keys(carrier), feeds.answers(656)) == (sorted(keys), 1)
    assert Gap.objects.get().closed_at


def test_a_page_that_cannot_be_stored_becomes_a_gap_and_earns_no_block(feeds, carrier, clock, monkeypatch):
    keys = feeds.offer_summaries(carrier, 3)
    join_streams()
    with monkeypatch.context() as patch:
        patch.setattr(importer, "_merge", lambda *arguments: 1 / 0)
        one_turn()
    assert (records(carrier).count(), open_alarms()) == (0, ["nsu_gap"])

    clock.run(minutes=1)

    assert (stored_keys(carrier), feeds.answers(656)) == (sorted(keys), 0)


def test_a_stop_is_announced_once(feeds, cast, clock):
    heard = []

    def listen(profile, service, **_):
        heard.append((profile, service))

    queue.download_stopped.connect(listen)
    refused, uncertified = cast.company(sync_nfe=True, starting_nsus={"nfe": 9}), cast.company(sync_cte=True)
    Profile.objects.filter(pk=uncertified.profile.pk).update(certificate=None)

    clock.run(minutes=35)

    assert sorted(heard, key=lambda each: each[1]) == [(uncertified.profile, "cte"), (refused.profile, "nfe")]


def test_an_unreadable_document_is_kept_and_stalls_nothing(feeds, authority, carrier):
    key, xml = summary(1)
    authority.post("/distribution", cnpj=carrier.tax_id, xml=["<nfeProc>cut sho", "<novidade/>", xml])

    run_until_idle()

    unreadable = Piece.objects.filter(form="unreadable").order_by("nsu")
    assert [(each.nsu, bytes(each.content)) for each in unreadable] == [
        (1, b"<nfeProc>cut sho"),
        (2, b"<novidade/>"),
    ]
    assert (stored_keys(carrier), status(carrier).cursor, open_alarms()) == ([key], 3, [])


def test_a_document_that_crashes_the_reader_spares_the_rest_of_its_page(feeds, carrier, monkeypatch):
    first, *others = feeds.offer_summaries(carrier, 3)
    read = importer.read
    monkeypatch.setattr(importer, "read", lambda xml: 1 / 0 if first.encode() in xml else read(xml))

    run_until_idle()

    assert (stored_keys(carrier), open_alarms()) == (others, [])
    assert first.encode() in bytes(Piece.objects.get(form="unreadable").content)


def test_a_missing_certificate_pauses_until_one_is_installed(feeds, cast, carrier):
    keys = feeds.offer(carrier)
    Profile.objects.update(certificate=None)
    run_until_idle()
    assert (status(carrier).state, status(carrier).reason) == (
        "paused",
        "A empresa não tem certificado digital A1.",
    )
    assert open_alarms() == ["download_paused"]

    install_certificate(carrier.profile, read_certificate(*cast.pfx(carrier.tax_id)))
    run_until_idle()

    assert (stored_keys(carrier), open_alarms()) == (keys, [])


def test_a_refused_certificate_pauses_and_is_tried_again(feeds, authority, carrier, clock):
    keys = feeds.offer(carrier)
    authority.fault("distribution", "reject", code=593, count=3)

    clock.run(minutes=1)
    assert status(carrier).state == "paused"
    assert status(carrier).reason
    assert open_alarms() == ["download_paused"]
    clock.run(minutes=31)

    assert (stored_keys(carrier), open_alarms(), Alarm.objects.count()) == (keys, [], 1)


def test_a_passing_refusal_of_the_authoritys_own_cursor_never_resets_it(feeds, authority, carrier, clock):
    feeds.offer_summaries(carrier, 3)
    clock.run(minutes=1)
    authority.fault("distribution", "reject", code=589, count=1)
    clock.run(minutes=61)
    assert status(carrier).code == "589"

    carrier.set(automatic_awareness=True)
    clock.run(minutes=15)

    assert (status(carrier).cursor, status(carrier).code, feeds.answers(656)) == (3, "137", 0)


def test_a_starting_nsu_is_honoured_and_a_wrong_one_can_be_mended(feeds, cast, clock):
    company = cast.company(sync_nfe=True, starting_nsus={"nfe": 900})
    keys = feeds.offer_summaries(company, 5)
    clock.run(minutes=1)
    assert (status(company).state, status(company).code) == ("paused", "589")

    company.set(starting_nsus={"nfe": 3})
    clock.run(seconds=1)

    assert (stored_keys(company), open_alarms()) == (sorted(keys[3:]), [])


def test_no_button_or_switch_overrides_the_wait(feeds, carrier, clock):
    clock.run(minutes=1)
    stream = status(carrier).stream

    queue.pause(stream)
    assert status(carrier).state == "held"
    queue.resume(stream)
    queue.put_back()
    for switch in (False, True):
        carrier.set(sync_nfe=switch, starting_nsus={"nfe": 7})
        clock.run(minutes=1)
    Stream.objects.update(due_at=timezone.now())
    clock.run(minutes=50)

    assert (feeds.answers(137, 138, 656, 589), status(carrier).cursor) == (1, 0)


def test_hours_of_downtime_are_followed_by_one_request_and_not_one_for_each(feeds, carrier, clock):
    clock.run(minutes=1)
    clock.skip(hours=5)

    for _ in range(30):
        queue.put_back()
        run_until_idle()

    assert (feeds.answers(137), feeds.answers(656)) == (2, 0)


def test_a_stream_that_is_paused_or_switched_off_asks_nothing(feeds, cast, carrier, clock):
    other = cast.company(sync_nfe=True)
    clock.run(minutes=1)
    queue.pause(status(carrier).stream)
    other.set(sync_nfe=False)

    clock.run(hours=3)
    assert feeds.answers(137) == 2
    queue.resume(status(carrier).stream)
    clock.run(seconds=1)

    assert feeds.answers(137) == 3


def test_the_national_service_is_paced_and_backed_off_from(feeds, authority, cast, clock):
    company = cast.company(sync_nfse=True)
    keys = feeds.offer(company, 1, "recipient", kind="nfse")
    authority.fault("distribution", "reject", code=429, count=1)

    run_until_idle()
    assert status(company, "nfse").stream.wait == "backing_off"
    clock.skip(seconds=6)
    join_streams()
    one_turn()

    assert (stored_keys(company), status(company, "nfse").stream.wait) == (keys, "pacing")


def test_a_pass_keeps_its_figures(feeds, authority, cast):
    for company in (cast.company(sync_nfe=True), cast.company(sync_nfe=True)):
        feeds.offer_summaries(company, 60)
    authority.fault("distribution", "unavailable", count=1)
    join_streams()
    Pass.objects.all().delete()

    run_until_idle()

    figures = Pass.objects.values_list("finished", "turns", "documents", "errors", "streams")
    assert list(figures) == [(True, 5, 120, 1, 2)]


@pytest.mark.parametrize(
    ("connections", "seconds", "streams", "errors", "expected"),
    [
        (24, 90, 1000, 0, 48),
        (96, 90, 1000, 0, 96),
        (24, 90, 1, 0, 24),
        (48, 30, 1000, 0, 48),
        (48, 2, 10, 0, 36),
        (24, 90, 1000, 300, 12),
        (2, 1, 10, 300, 2),
        (6, 1, 10, 0, 12),
    ],
)
def test_connections_follow_the_last_pass(feeds, connections, seconds, streams, errors, expected):
    now = timezone.now()
    Pass.objects.create(
        started_at=now - timedelta(seconds=seconds),
        last_turn_at=now,
        finished=True,
        connections=connections,
        turns=1000,
        streams=streams,
        errors=errors,
    )

    SUBSCRIPTIONS.start_due()
    finish_running()

    assert turns.TURNS.threads() == passes.connections() == expected
