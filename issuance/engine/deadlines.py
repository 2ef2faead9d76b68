"""Alarms for legal deadlines that Carimbo is about to miss. Each is raised while there is still time to act."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.alarms import raise_alarm
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Document, Number, Status

# Cancellation: 24 hours for an NF-e, 168 for an NFC-e by substitution.
CANCELLATION_WARNING = {Kind.NFE: timedelta(hours=20), Kind.NFCE: timedelta(hours=144)}
# An offline note is due by the end of the next business day, which is never less than 24 hours away.
OFFLINE_WARNING = timedelta(hours=20)
# Voiding is due by the 10th of the next month.
VOIDING_WARNING_DAY = 7


def watch_deadlines() -> None:
    now = timezone.now()
    unsettled = Attempt.objects.filter(state__in=(Attempt.State.REPLACED, Attempt.State.SURPLUS))
    late = Q.create(
        [Q(kind=kind, created_at__lt=now - age) for kind, age in CANCELLATION_WARNING.items()], Q.OR
    )
    for attempt in unsettled.filter(late).select_related("profile").only("key", "profile"):
        text = f"A nota {attempt.key} foi substituída e ainda não foi cancelada nem inutilizada. O prazo está no fim."
        raise_alarm("settlement_deadline", attempt.pk, attempt.profile, text)

    offline = Document.objects.filter(status=Status.OFFLINE, issued_at__lt=now - OFFLINE_WARNING)
    for document in offline.select_related("profile"):
        text = (
            "Uma NFC-e emitida offline ainda não foi transmitida. O prazo vai até o fim do dia útil seguinte."
        )
        raise_alarm("offline_deadline", document.pk, document.profile, text)

    today = timezone.localtime(now)
    if today.day >= VOIDING_WARNING_DAY:
        unvoided = Number.objects.filter(
            state__in=(Number.State.ABANDONED, Number.State.VOIDING),
            from_caller=False,
            document__issued_at__lt=today.replace(day=1, hour=0, minute=0, second=0),
        )
        for row in unvoided.select_related("counter__profile"):
            text = f"O número {row.number} da série {row.counter.series} deve ser inutilizado até o dia 10."
            raise_alarm("voiding_deadline", row.pk, row.counter.profile, text)
