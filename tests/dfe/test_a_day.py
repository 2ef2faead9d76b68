"""Two workers share the queue through a day of faults, and one is killed again and again."""

import random
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import replace
from threading import Lock

from dfe_sync.models import Gap, Piece, Received, Stream
from dfe_sync.streams import asking, turns
from tests.dfe.feeds import summary
from tests.dfe.workers import Killed, join_streams

COMPANIES = 200


def test_every_document_arrives_once_and_nobody_is_blocked(feeds, authority, cast, clock, monkeypatch):
    chance, lock = random.Random(5), Lock()
    companies = [cast.company(sync_nfe=True) for _ in range(COMPANIES)]
    workers = [replace(turns.TURNS, threads=3) for _ in range(2)]
    offered, deaths, ask = set(), [], asking.ask

    def ask_or_die(*arguments):
        """Death before the request, or after an answer with no page. A lost page has its own test."""
        with lock:
            fate = chance.random()
        page = None if fate < 0.02 else ask(*arguments)
        if page is None or (fate < 0.04 and not page.documents):
            deaths.append(fate)
            raise Killed
        return page

    def offer(company, count):
        made = [summary(len(offered) + number + 1) for number in range(count)]
        authority.post("/distribution", cnpj=company.tax_id, xml=[xml for _, xml in made])
        offered.update((company.profile.pk, key) for key, _ in made)

    def work_for_an_hour():
        for minutes in (0.1, 1, 29, 30.5):
            clock.skip(minutes=minutes)
            while sum(worker.start_due() for worker in workers) or any(each.in_flight() for each in workers):
                wait([future for each in workers for future in each.in_flight()], return_when=FIRST_COMPLETED)

    join_streams()
    monkeypatch.setattr(asking, "ask", ask_or_die)
    for hour in range(22):
        for company in chance.sample(companies, 10):
            offer(company, chance.choice([1, 1, 2, 5, 70]))
        authority.fault("distribution", ["unavailable", "drop_request"][hour % 2], count=12)
        work_for_an_hour()
    authority.clear_faults()
    monkeypatch.setattr(asking, "ask", ask)
    for _ in range(2):
        work_for_an_hour()

    assert set(Received.objects.values_list("profile", "key")) == offered
    assert Piece.objects.count() == len(offered)
    assert (feeds.answers(656), Gap.objects.count()) == (0, 0)
    assert len(deaths) > 50
    assert feeds.answers(108) > 100
    assert min(Stream.objects.values_list("turns", flat=True)) >= 15
