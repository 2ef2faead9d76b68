"""Ending a hold, with a database that may not know the last notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.core.management.base import CommandError
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from accounts import holds
from accounts.alarms import raise_alarm
from accounts.audit import audit
from accounts.companies.registry import change_settings
from accounts.models import Installation, Profile, Realm
from dfe_sync.models import Stream
from dfe_sync.streams import queue
from issuance.authority.answers import Verdict
from issuance.engine import numbers
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Counter, Event, Exchange, Outcome, Voiding

ALARM = "references_unknown"
# A stream may have been told to wait an hour just before the hold.
STREAM_REST = timedelta(minutes=65)
# NF-e series from 890 are the tax office's, and those from 920 to 969 are for people.
LAST_SERIES, LAST_PERSON_SERIES, LAST_DPS_SERIES = 889, 969, 49_999


@dataclass(frozen=True)
class Numbering:
    """One of a company's series settings, as the database knows it."""

    profile: Profile
    kind: str
    setting: str
    series: int
    next_number: int
    fresh_series: int | None  # None when no higher series is left


def numberings() -> Iterator[Numbering]:
    given: dict[tuple[str, str], int] = {}  # several accounts may have one CNPJ
    profiles = Profile.objects.filter(environment=Realm.PRODUCTION, active=True).select_related("company")
    for profile in profiles.order_by("company__tax_id", "pk"):
        tax_id = profile.company.tax_id
        for kind in (kind.value for kind in Kind if getattr(profile, f"{kind}_enabled")):
            names = (f"{kind}_series", f"{kind}_contingency_series")
            in_use = {name: series for name in names if (series := getattr(profile, name, None)) is not None}
            counters = Counter.objects.filter(tax_id=tax_id, realm=Realm.PRODUCTION, kind=kind)
            counted = counters.aggregate(highest=Max("series"))["highest"] or 0
            for name, series in in_use.items():
                given[tax_id, kind] = fresh = max(counted, given.get((tax_id, kind), 0), *in_use.values()) + 1
                following = numbers.next_number(profile, kind, series)
                yield Numbering(profile, kind, name, series, following, _if_allowed(profile, kind, fresh))


def _if_allowed(profile: Profile, kind: str, series: int) -> int | None:
    last = LAST_PERSON_SERIES if profile.company.is_person else LAST_SERIES
    return series if series <= (LAST_DPS_SERIES if kind == Kind.NFSE else last) else None


@transaction.atomic
def resume(*, fresh_series: bool) -> None:
    row = Installation.objects.select_for_update().get()
    if row.held_since is None:
        return
    for each in list(numberings()) if fresh_series else ():
        if each.fresh_series is None:
            raise CommandError(
                f"{each.profile.company.tax_id} has no higher {each.kind} series left, so nothing was changed. "
                "Choose the series in the admin, then resume with --same-series."
            )
        change_settings(each.profile, **{each.setting: each.fresh_series})
    _doubt_unsettled_messages()
    for pk in Stream.objects.filter(realm=Realm.PRODUCTION).values_list("pk", flat=True):
        stream = queue.lock(pk)
        stream.lease_token = None  # its holder was the other database's
        queue.reschedule(stream, not_before=max(stream.not_before, row.held_since + STREAM_REST))
    since = f"{timezone.localtime(row.current_at):%d/%m/%Y %H:%M}"
    text = (
        f"Este banco de dados pode não conhecer notas de produção emitidas depois de {since}. Reenviar uma "
        "dessas referências pode duplicar a nota: vincule-as com `carimbo import_note` e então resolva este alarme."
    )
    raise_alarm(ALARM, row.current_at.isoformat(), None, text)
    audit(None, "installation.resumed", row, fresh_series=fresh_series)
    holds.lift()


def _doubt_unsettled_messages() -> None:
    """They may have been sent after the copy was made, so none may be given up without asking the authority."""
    for rows in (
        Attempt.objects.filter(state__in=(Attempt.State.PENDING, Attempt.State.REPLACED)),
        Event.objects.filter(state=Outcome.PENDING),
        Voiding.objects.filter(state=Outcome.PENDING),
    ):
        Exchange.objects.bulk_create(
            Exchange(
                subject=pk,
                operation=Exchange.Operation.SEND,
                finished_at=timezone.now(),
                verdict=Verdict.UNKNOWN,
                message="Pode ter sido enviado depois de feita a cópia deste banco de dados.",
            )
            for pk in rows.filter(realm=Realm.PRODUCTION).values_list("pk", flat=True)
        )
