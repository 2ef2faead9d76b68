import pytest

from dfe_sync.documents.importer import Incoming, import_documents
from dfe_sync.lookups import confirmation
from dfe_sync.models import Chore, Origin
from tests.dfe.feeds import made_up_key, records
from tests.dfe.pieces import event, field, forged


def upload(company, *files):
    import_documents(company.profile, [Incoming(xml, Origin.UPLOAD) for xml in files])


@pytest.fixture
def note(feeds, outsider):
    return feeds.xml(*feeds.offer(outsider))


def test_the_query_picks_the_genuine_copy(cast, shop, note, clock):
    upload(shop, forged(note, cast))
    clock.run(minutes=1)
    record = records(shop).get()
    assert (record.trust, record.status, record.xml) == ("refuted", "unknown", None)

    upload(shop, note)

    record = records(shop).get()
    assert (record.trust, record.status, record.xml) == ("confirmed", "authorized", note)


def test_a_forgery_does_not_hide_a_copy_that_was_merely_reformatted(cast, shop, note, clock):
    reformatted = note.replace(b"<ide>", b"\n  <ide>")
    upload(shop, reformatted, forged(note, cast))

    clock.run(minutes=1)

    assert (records(shop).get().trust, records(shop).get().xml) == ("unconfirmed", reformatted)


@pytest.mark.parametrize("real", [False, True])
def test_an_outside_cancellation_counts_only_if_the_authority_has_it(feeds, shop, note, clock, real):
    if real:
        feeds.event(field(note, "chNFe"), "cancellation")
    upload(shop, note, event(note, "110111"))
    assert (records(shop).get().status, records(shop).get().confirmed) == ("authorized", False)

    clock.run(minutes=1)

    record = records(shop).get()
    assert (record.status, record.confirmed) == ("cancelled" if real else "authorized", True)
    assert (record.unconfirmed_event_count, Chore.objects.count()) == (not real, 0)


def test_a_note_that_the_authority_never_hears_of_is_refuted(feeds, shop, note, clock):
    upload(shop, note.replace(field(note, "chNFe").encode(), made_up_key(7, shop.tax_id[:8]).encode()))

    clock.run(hours=12)
    assert records(shop).get().trust == "unconfirmed"
    clock.run(hours=24)

    assert (records(shop).get().trust, feeds.answers(217), feeds.answers(656)) == ("refuted", 6, 0)


def test_confirmations_keep_to_their_budget(feeds, shop, outsider, clock, monkeypatch):
    monkeypatch.setattr(confirmation, "COMPANY_PACE", (0, 0))
    upload(shop, *map(feeds.xml, feeds.offer(outsider, 4)))

    clock.run(minutes=30)
    assert records(shop).filter(trust="confirmed").count() == 2
    clock.run(minutes=35)
    assert records(shop).filter(trust="confirmed").count() == 4


def test_a_656_pauses_confirmations(shop, note, authority, clock):
    authority.fault("query", "reject", code=656, count=1)
    upload(shop, note)

    clock.run(minutes=60)
    assert records(shop).get().trust == "unconfirmed"
    clock.run(minutes=10)
    assert records(shop).get().trust == "confirmed"


def test_a_service_invoice_is_confirmed_by_the_national_system(feeds, shop, clock):
    [key] = feeds.offer(shop, 1, "recipient", kind="nfse")
    upload(shop, feeds.xml(key))
    piece = records(shop).get().piece
    assert (piece.signature_valid, piece.key_agrees, piece.confirmed) == (True, True, False)
    feeds.event(key, "cancellation")

    clock.run(minutes=1)

    assert (records(shop).get().trust, records(shop).get().status) == ("confirmed", "cancelled")


def test_a_freight_bill_is_confirmed_by_its_stream(feeds, shop, clock):
    [key] = feeds.offer(shop, kind="cte")
    upload(shop, feeds.xml(key))
    clock.run(minutes=1)
    piece = records(shop).get().piece
    assert (piece.signature_valid, piece.digest_agrees, piece.key_agrees, piece.confirmed) == (
        True,
        True,
        True,
        False,
    )
    feeds.event(key, "cancellation")

    shop.set(sync_cte=True)
    clock.run(minutes=1)

    assert (records(shop).get().trust, records(shop).get().status) == ("confirmed", "cancelled")
