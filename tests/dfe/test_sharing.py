"""Two accounts with one CNPJ."""

import pytest

from accounts.companies.certificates import install_certificate, read_certificate
from dfe_sync.lookups.by_key import look_up
from dfe_sync.models import Stream, Subscription
from dfe_sync.streams import asking
from fiscal_project.simulator.pki import CertificateAuthority
from tests.cast import shared_key
from tests.dfe.feeds import made_up_key, records, status, stored_keys
from tests.dfe.workers import join_streams, one_turn


@pytest.fixture
def accountant(cast, carrier):
    return cast.company(tax_id=carrier.tax_id)


def test_they_share_one_cursor_and_each_gets_every_document(feeds, carrier, accountant, clock):
    accountant.set(sync_nfe=True)
    keys = feeds.offer_summaries(carrier, 120)

    clock.run(minutes=1)

    assert stored_keys(carrier) == stored_keys(accountant) == sorted(keys)
    assert (Stream.objects.count(), feeds.answers(138), feeds.answers(656)) == (1, 3, 0)


def test_a_latecomer_gets_what_was_downloaded_and_cannot_move_the_cursor(feeds, carrier, accountant, clock):
    keys = feeds.offer_summaries(carrier, 250) + feeds.offer(carrier)
    [private] = feeds.offer(carrier, by_key_only=True)
    clock.run(minutes=1)
    look_up(carrier.profile, private)
    requests = feeds.answers(137, 138)

    accountant.set(sync_nfe=True, starting_nsus={"nfe": 3})
    clock.run(minutes=1)

    assert stored_keys(accountant) == sorted(keys)
    assert records(accountant).get(key=keys[-1]).xml == feeds.xml(keys[-1])
    assert (status(accountant).cursor, feeds.answers(137, 138)) == (251, requests)


def test_one_that_joins_while_a_page_is_on_its_way_gets_that_page(feeds, carrier, accountant, monkeypatch):
    keys, ask = feeds.offer(carrier), asking.ask
    join_streams()

    def join_meanwhile(*arguments):
        accountant.set(sync_nfe=True)
        join_streams()
        return ask(*arguments)

    monkeypatch.setattr(asking, "ask", join_meanwhile)
    one_turn()

    assert stored_keys(accountant) == keys


def test_one_that_was_away_catches_up(feeds, carrier, accountant, clock):
    accountant.set(sync_nfe=True)
    keys = feeds.offer(carrier)
    clock.run(minutes=1)
    accountant.set(sync_nfe=False)
    keys += feeds.offer(carrier)
    clock.run(minutes=62)
    assert stored_keys(accountant) == keys[:1]

    accountant.set(sync_nfe=True)
    clock.run(minutes=1)

    assert stored_keys(accountant) == sorted(keys)


def test_they_share_the_quota(feeds, carrier, accountant):
    for number in range(1, 21):
        look_up(carrier.profile, made_up_key(number))

    assert look_up(accountant.profile, made_up_key(1)).outcome == "quota"


@pytest.mark.parametrize("was_proven", [False, True])
def test_a_homemade_certificate_gets_nothing_and_disturbs_nothing(
    feeds, carrier, accountant, clock, tmp_path, was_proven
):
    if was_proven:
        accountant.set(sync_nfe=True)
        clock.run(minutes=1)
    homemade = CertificateAuthority(tmp_path).issue(carrier.tax_id, "OUTRA LTDA", key=shared_key())
    install_certificate(accountant.profile, read_certificate(*homemade))
    accountant.set(sync_nfe=True, starting_nsus={"nfe": 2})
    keys = feeds.offer(carrier, 3)

    assert look_up(accountant.profile, keys[0]).outcome in ("certificate", "unavailable")
    clock.run(minutes=62)

    assert (stored_keys(carrier), status(carrier).lookups_left) == (sorted(keys), 20)
    assert (stored_keys(accountant), status(accountant).state, status(accountant).cursor) == (
        [],
        "paused",
        None,
    )
    assert Subscription.objects.get(profile=accountant.profile).stream is None
