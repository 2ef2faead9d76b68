import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.db import connection, transaction
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dfe_sync.documents.details import details_of
from dfe_sync.documents.importer import Effect, Incoming, documents_changed, import_documents
from dfe_sync.models import Origin, Piece, Received
from tests.dfe.feeds import records, summary
from tests.dfe.pieces import event, forged, summary_of, tampered


def official(xml, nsu=None):
    return Incoming(xml, Origin.DISTRIBUTION, nsu=nsu)


def mailed(xml):
    return Incoming(xml, Origin.IMAP, "nota.xml")


def put(company, *batch):
    return import_documents(company.profile, batch)[-1]


@pytest.fixture
def note(feeds, shop):
    return feeds.xml(*feeds.offer(shop))


def test_any_order_of_arrival_gives_the_same_record(cast, shop, note):
    pool = [
        official(note, 1),
        official(summary_of(note), 2),
        official(event(note, "110111", second=5), 3),
        official(event(note, "110110", 1, second=1), 4),
        official(event(note, "110110", 2, second=2), 5),
        official(event(note, "210210", second=6), 6),
        official(event(note, "210200", second=3), 7),
        official(event(note, "210220", second=4), 8),
        mailed(note),
        mailed(tampered(note)),
        mailed(forged(note, cast)),
        mailed(event(note, "110111", second=9)),
    ]

    def outcome(batches):
        with transaction.atomic():
            for batch in batches:
                put(shop, *batch)
            record = records(shop).get()
            seen = model_to_dict(record, exclude=["version", "updated_at", "piece"]), record.xml
            transaction.set_rollback(True)
        return seen

    @settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(range(len(pool))), min_size=1, max_size=7))
    def check(order):
        assert outcome([[pool[at]] for at in order]) == outcome([[pool[at] for at in sorted(set(order))]])

    check()


def test_any_damage_leaves_the_bytes_kept_or_a_reason_and_spares_the_neighbours(shop, note):
    pieces = [note, summary_of(note), event(note, "110110")]

    @settings(max_examples=100, deadline=None, derandomize=True)
    @given(st.sampled_from(pieces), st.data(), st.binary(max_size=4) | st.text(max_size=30).map(str.encode))
    def check(xml, data, noise):
        start, end = data.draw(st.sampled_from([found.span() for found in re.finditer(rb"[^<>]+", xml)]))
        damaged = xml[:start] + noise + xml[end:]
        with transaction.atomic():
            first, second = import_documents(shop.profile, [official(damaged, 1), official(note, 2)])
            assert first.piece or first.message
            assert second.record.complete
            transaction.set_rollback(True)

    check()


def test_a_cancellation_before_its_note_is_never_undone(shop, note):
    early = put(shop, official(event(note, "110111"))).record
    assert (early.status, early.complete) == ("cancelled", False)

    record = put(shop, official(summary_of(note)), official(note), mailed(note)).record

    assert (record.status, record.complete, record.roles) == ("cancelled", True, "carrier")
    assert record.cancellation_reason == "Texto do evento 1"


def test_the_latest_letter_and_the_latest_conclusion_prevail(shop, note):
    events = [("110110", 2, 1), ("110110", 1, 2), ("210200", 1, 4), ("210220", 1, 3), ("210210", 1, 5)]

    record = put(shop, *(official(event(note, *each)) for each in events)).record

    assert (record.letter_text, record.manifestation, record.event_count) == (
        "Texto do evento 2",
        "210200",
        5,
    )


def test_an_outside_copy_never_replaces_the_authoritys(cast, shop, note):
    put(shop, official(note))

    for copy in (tampered(note), forged(note, cast), note + b"\n"):
        result = put(shop, mailed(copy))
        assert (result.effect, result.record.xml, result.record.version) == (Effect.KNOWN, note, 1)


def test_a_summary_vouches_for_the_genuine_copy_and_for_no_other(cast, shop, note):
    record = put(shop, mailed(forged(note, cast)), mailed(tampered(note)), official(summary_of(note))).record
    assert (record.complete, record.xml) == (False, None)

    record = put(shop, mailed(note)).record

    assert (record.xml, record.confirmed, record.origin) == (note, True, "imap")


def test_each_disagreement_in_an_outside_copy_is_recorded(cast, shop, note):
    def verdicts(xml):
        piece = put(shop, mailed(xml)).piece
        return piece.signature_valid, piece.digest_agrees, piece.key_agrees

    assert verdicts(note) == (True, True, True)
    assert verdicts(tampered(note)) == (False, True, True)
    assert verdicts(forged(note, cast, signer=shop.tax_id)) == (False, True, True)
    assert verdicts(re.sub(rb"<digVal>[^<]*", b"<digVal>AAAA", note)) == (True, False, True)
    assert verdicts(re.sub(rb"<nNF>", b"<nNF>9", note)) == (False, True, False)
    assert (records(shop).get().xml, records(shop).get().confirmed) == (note, False)


def test_an_outside_event_changes_no_status(shop, note):
    record = put(shop, official(note), mailed(event(note, "110111"))).record

    assert (record.status, record.event_count, record.unconfirmed_event_count) == ("authorized", 0, 1)


def test_a_note_that_does_not_name_the_company_is_imported_and_marked(shop, outsider, note):
    record = put(outsider, mailed(note)).record

    assert (record.roles, record.complete, records(shop).count()) == ("", True, 0)
    details = details_of(record)
    assert details.parties["carrier"].tax_id == shop.tax_id
    assert details.items
    assert details.gross_weight > 0


def test_a_note_of_the_other_environment_is_refused(cast, note):
    result = put(cast.company(environment="production"), mailed(note))

    assert (result.effect, Piece.objects.count()) == (Effect.REFUSED, 0)
    assert "homologação" in result.message


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [("latin-1", "ISO-8859-1"), ("latin-1", "UTF-8"), ("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16")],
)
def test_the_encoding_of_a_saved_file_makes_no_difference(shop, encoding, declared):
    text = summary(1)[1].replace("Fornecedor", "Açúcar")
    content = f'<?xml version="1.0" encoding="{declared}"?>\r\n{text}\r\n'.encode(encoding)

    result = put(shop, mailed(content))

    assert (result.record.issuer_name, bytes(result.piece.content)) == ("Açúcar de Teste", content)


@pytest.mark.parametrize(
    "junk",
    [b"", b"\0\xff", b"<a/>", b"<NFe/>", b"<evento/>", b'<!DOCTYPE a [<!ENTITY b "c">]><NFe>&b;</NFe>'],
)
def test_junk_is_kept_once_with_its_reason(shop, junk):
    first, again = put(shop, mailed(junk)), put(shop, mailed(junk))

    assert (first.effect, again.effect, Received.objects.count()) == (Effect.UNREADABLE, Effect.UNREADABLE, 0)
    assert Piece.objects.get().error == first.message != ""


@pytest.mark.parametrize("value", [b"", b"NaN", b"1e999999", b"9" * 300, b"0001-01-01T00:00:00+23:00"])
def test_absurd_values_in_any_field_are_no_crash(shop, note, value):
    spoilt = [
        re.sub(rb">[^<]+</(?!ch|tpEvento)", b">" + value + b"</", xml)
        for xml in (note, summary_of(note), event(note, "110110"))
    ]

    results = import_documents(shop.profile, [*map(mailed, spoilt), *map(official, spoilt)])

    assert {result.effect for result in results} == {Effect.NEW}
    assert details_of(records(shop).get()).gross_weight is None


def test_a_batch_is_announced_once_and_a_repeat_not_at_all(shop, note):
    heard = []

    def listen(new, changed, **_):
        heard.append((len(new), len(changed), connection.in_atomic_block))

    put(shop, official(summary_of(note)))
    batch = [official(note), *(official(summary(number)[1].encode()) for number in (1, 2))]
    documents_changed.connect(listen)
    try:
        put(shop, *batch)
        put(shop, *batch, replace(batch[0], nsu=9, origin=Origin.UPLOAD))
    finally:
        documents_changed.disconnect(listen)

    assert heard == [(2, 1, True)]


def test_a_page_takes_no_more_queries_than_one_document(shop):
    def queries(numbers):
        with CaptureQueriesContext(connection) as captured:
            put(shop, *(official(summary(number)[1].encode()) for number in numbers))
        return len(captured)

    queries([1])

    assert queries(range(10, 60)) == queries([2])


def test_a_reader_of_versions_misses_nothing_that_concurrent_writers_commit(shop):
    def write(number):
        try:
            put(shop, official(summary(number)[1].encode()))
        finally:
            connection.close()

    seen = []
    with ThreadPoolExecutor(6) as pool:
        writing, done = [pool.submit(write, number) for number in range(1, 61)], False
        while not done:
            done = all(each.done() for each in writing)
            newer = records(shop).filter(version__gt=seen[-1] if seen else 0)
            seen += newer.order_by("version").values_list("version", flat=True)

    assert seen == list(range(1, 61))
