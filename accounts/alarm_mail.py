"""Telling the operators of new alarms, many to a message."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from accounts import holds
from accounts.models import Alarm, Installation, Mail, User
from accounts.outbox.mail import ALARMS, is_address, queue_mail

# The first alarm is mailed at once. Those that follow wait this long, and go together.
BETWEEN_MESSAGES = timedelta(minutes=15)
MOST_OF_A_KIND = 5


def recipients() -> list[str]:
    admins = User.objects.filter(is_superuser=True, is_active=True).values_list("email", flat=True)
    return settings.ALARM_EMAILS or [address for address in admins if is_address(address)]


@transaction.atomic
def mail_alarms() -> None:
    Installation.objects.select_for_update().get(pk=holds.installation().pk)  # machines take turns
    if Mail.objects.filter(subject=ALARMS, created_at__gt=timezone.now() - BETWEEN_MESSAGES).exists():
        return
    ids = list(Alarm.objects.filter(resolved_at=None, mailed=False).values_list("pk", flat=True)[:10_000])
    if not (ids and (addresses := recipients())):
        return
    new, lines = Alarm.objects.filter(pk__in=ids), []
    for kind, count in new.values_list("kind").annotate(count=Count("pk")).order_by("kind"):
        lines.append(f"{kind}: {count}")
        for alarm in new.filter(kind=kind).select_related("profile__company").order_by("pk")[:MOST_OF_A_KIND]:
            lines.append(
                f"  - {f'{alarm.profile}: ' if alarm.profile else ''}{' '.join(alarm.message.split())}"
            )
        lines.append(f"  e mais {count - MOST_OF_A_KIND}\n" if count > MOST_OF_A_KIND else "")
    lines.append(f"{settings.PUBLIC_URL}/admin/accounts/alarm/")
    title = "Carimbo: 1 novo alarme" if len(ids) == 1 else f"Carimbo: {len(ids)} novos alarmes"
    for address in addresses:
        queue_mail([address], title, "\n".join(lines), subject=ALARMS)
    new.update(mailed=True)
