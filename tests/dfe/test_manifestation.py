import pytest

from accounts.models import Account
from accounts.work.jobs import run_until_idle
from dfe_sync.lookups.by_key import look_up, look_up_many
from dfe_sync.lookups.manifestation import manifest, manifestations
from dfe_sync.models import Manifestation
from issuance.engine.refusals import WrongState
from issuance.layouts.problems import LayoutError
from tests.dfe.feeds import records

REASON = "A mercadoria nunca foi entregue"


@pytest.fixture
def key(feeds, carrier):
    return feeds.offer(carrier, role="recipient")[0]


@pytest.mark.parametrize("kind", list(Manifestation))
def test_each_event_is_registered_once_and_shown(carrier, key, kind):
    run_until_idle()

    first, again = (manifest(carrier.profile, key, kind, REASON) for _ in range(2))

    assert (first.state, again.pk) == ("registered", first.pk)
    assert (records(carrier).get().manifestation, records(carrier).get().version) == (kind, 2)
    assert look_up(carrier.profile, key).record.complete == (kind != Manifestation.UNKNOWN)


def test_a_recipient_can_change_its_mind_twice_for_each_event(carrier, key, clock):
    for kind in [Manifestation.CONFIRMATION, Manifestation.UNKNOWN] * 2:
        clock.skip(seconds=2)
        assert manifest(carrier.profile, key, kind).state == "registered"
        assert records(carrier).get().manifestation == kind

    with pytest.raises(WrongState):
        manifest(carrier.profile, key, Manifestation.CONFIRMATION)


def test_a_refused_or_invalid_event_leaves_no_mark(carrier, outsider, key):
    assert manifest(outsider.profile, key, Manifestation.CONFIRMATION).code == "575"
    with pytest.raises(LayoutError):
        manifest(carrier.profile, key, Manifestation.NOT_CARRIED_OUT, "curta")
    run_until_idle()

    assert (records(outsider).count(), records(carrier).get().manifestation) == (0, "")


def test_an_event_that_outlasts_its_request_reaches_the_record(authority, carrier, key, clock):
    authority.fault("event", "lose_reply", count=2)

    manifest(carrier.profile, key, Manifestation.AWARENESS, seconds=0)
    clock.run(minutes=2)

    assert records(carrier).get().manifestation == Manifestation.AWARENESS


@pytest.mark.parametrize("automatic", [False, True])
def test_automatic_awareness_brings_the_full_note(feeds, carrier, key, clock, automatic):
    carrier.set(automatic_awareness=automatic)
    feeds.offer(carrier)

    clock.run(minutes=62)

    assert records(carrier).get(key=key).complete == automatic
    assert [event.key for event in manifestations(carrier.profile)] == [key] * automatic


def test_a_note_that_was_looked_up_as_a_summary_is_complete_right_after_awareness(feeds, shop):
    [key] = feeds.offer(shop, role="recipient")
    assert not look_up(shop.profile, key).record.complete

    manifest(shop.profile, key, Manifestation.AWARENESS)

    assert look_up(shop.profile, key).record.complete


def test_a_suspended_accounts_queued_work_waits_until_it_is_active_again(feeds, shop, clock):
    shop.set(automatic_awareness=True)
    [summary] = feeds.offer(shop, role="recipient")
    [wanted] = feeds.offer(shop, by_key_only=True)
    look_up(shop.profile, summary)
    look_up_many(shop.profile, [wanted])

    for active in (False, True):
        Account.objects.update(active=active)
        clock.run(minutes=2)
        assert manifestations(shop.profile).exists() == active
        assert records(shop).filter(key=wanted).exists() == active
