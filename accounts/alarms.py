import logging

from django.utils import timezone

from accounts.models import Alarm, Profile

logger = logging.getLogger(__name__)


def raise_alarm(kind: str, subject: object, profile: Profile | None, message: str) -> bool:
    """Answers False when the same alarm is still open."""
    _, created = Alarm.objects.get_or_create(
        kind=kind, subject=str(subject), resolved_at=None, defaults={"profile": profile, "message": message}
    )
    if created:
        logger.error("Alarm %s on %s: %r", kind, subject, message)
    return created


def resolve_alarms(subject: object, *kinds: str) -> None:
    Alarm.objects.filter(kind__in=kinds, subject=str(subject), resolved_at=None).update(
        resolved_at=timezone.now()
    )
