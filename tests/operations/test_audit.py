"""Each check passes on honest books, and fails once they are spoiled."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from accounts.ids import new_id
from accounts.models import Delivery
from dfe_sync.models import Gap, Piece, Stream
from fiscal_project.operations.audit import CHECKS
from issuance.models import Attempt, Counter, Document, Exchange, Number
from tests.dfe.conftest import feeds  # noqa: F401
from tests.engine.issuing import accept, issue
from tests.outbox.subscribing import subscribe


def audit():
    """Each failed check's name, with what the command printed under it."""
    printed, failures = StringIO(), {}
    try:
        call_command("audit", stdout=printed)
        code = 0
    except CommandError as error:
        code = error.returncode
    for line in printed.getvalue().splitlines():
        if line.startswith("FAIL"):
            failures[name := line[5:].replace(" ", "_")] = ""
        elif line.startswith(" "):
            failures[name] += line
    assert code == bool(failures)
    return failures


@pytest.fixture
def books(cast, feeds, receiver, clock):  # noqa: F811
    company = cast.company(sync_nfe=True)
    subscribe(company, receiver)
    feeds.offer_summaries(company, 3)
    issue(company, "sale1")
    clock.run(seconds=2)
    assert audit() == {}
    return company


def change(model, **values):
    """Behind the back of the managers, which protect fiscal records."""
    assert model._base_manager.update(**values)


def a_second_note():
    twin = Attempt.objects.get()
    twin.pk, twin.key = new_id(), "9" * 44
    twin.save(force_insert=True)


def a_missing_nsu():
    Piece._base_manager.filter(nsu=2).update(nsu=None)


SPOILED = {
    "one_valid_note_per_reference": {
        "has 2 authorized notes": a_second_note,
        "is not its reference's note": lambda: change(Attempt, state="duplicate"),
    },
    "nothing_is_left_pending": {
        "nothing will try it again": lambda: change(Attempt, state="pending"),
        "waits for an attempt that is over": lambda: change(Document, status="pending"),
    },
    "every_number_is_accounted_for": {
        "nothing is known of numbers 2 to 4": lambda: change(Counter, next_number=5),
        "is held, but no note uses it": lambda: change(Attempt, state="rejected"),
        "nothing will void it": lambda: change(Number, state="abandoned"),
    },
    "every_nsu_is_stored_or_in_a_gap": {
        "NSUs 2 to 2": a_missing_nsu,
        "NSUs 4 to 5": lambda: change(Stream, cursor=F("cursor") + 2),
    },
    "no_recent_block": {
        "was answered 656": lambda: change(Exchange, code="656"),
        "was blocked": lambda: change(Stream, blocked_until=timezone.now() + timedelta(hours=1)),
    },
    "every_webhook_is_delivered": {"was never delivered": lambda: change(Delivery, state="failed")},
}


@pytest.mark.parametrize(
    ("check", "finding"),
    [(check.__name__, finding) for check in CHECKS for finding in SPOILED[check.__name__]],
)
def test_a_broken_promise_fails_its_check_and_no_other(books, check, finding):
    SPOILED[check][finding]()

    failures = audit()

    assert list(failures) == [check]
    assert finding in failures[check]


def test_work_in_progress_is_a_finding_only_once_it_is_old(shop, clock):
    accept(shop)
    assert audit() == {}

    clock.skip(minutes=16)

    assert "next tried at" in audit()["nothing_is_left_pending"]


def test_an_nsu_in_a_recorded_gap_is_accounted_for(books):
    a_missing_nsu()
    Gap.objects.create(stream=Stream.objects.get(), first=2, last=2, remaining=1)

    assert audit() == {}
