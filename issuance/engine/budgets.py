"""Staying under the hourly limits that earn a 656. Requests are debited before they are sent."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from issuance.models import Budget

WINDOW_SECONDS = 3660  # the authority's hour, and a margin for its clock

# A pace has one entry per request allowed in the window: the seconds that must separate it from the one before.
# SEFAZ allows 10 queries an hour for a key. Spreading them leaves some for when an outage ends.
RECOVERY_QUERIES = (0, 0, 0, 3, 8, 30, 50, 60, 900)
# Where a resend could settle the matter too, or the authorizer is down, some are kept for later.
OPTIONAL_QUERIES = (0, 0, 15, 30, 60, 300)
OUTAGE_QUERIES = (0, 30, 45, 60)
# Callers and the console stop here, which reserves the rest for recovery.
CALLER_QUERIES = (0, 0, 0, 0)
# SEFAZ allows 40 status requests.
STATUS_PROBES = (1,) * 14 + (8,) * 10 + (30,) * 6 + (300,) * 8
CALLER_STATUS = (0,) * 14


def key_subject(realm: str, key: str) -> str:
    return f"key:{realm}:{key}"


@transaction.atomic(savepoint=False)
def debit(subject: str, pace: tuple[int, ...]) -> datetime | None:
    """Spend one request now; or spend nothing and answer when one will be allowed."""
    budget, _ = Budget.objects.select_for_update().get_or_create(subject=subject)
    now = timezone.now().timestamp()
    spent = [at for at in budget.spent if at > now - WINDOW_SECONDS]
    if len(spent) >= len(pace):
        allowed = spent[-len(pace)] + WINDOW_SECONDS
    else:
        allowed = spent[-1] + pace[len(spent)] if spent and pace[len(spent)] else now
    if allowed > now:
        return datetime.fromtimestamp(allowed, UTC)
    budget.spent = [*spent, now]
    budget.save()
    return None


@transaction.atomic(savepoint=False)
def refund(subject: str) -> None:
    """For a request that certainly never left."""
    for budget in Budget.objects.select_for_update().filter(subject=subject):
        budget.spent = budget.spent[:-1]
        budget.save()


def forget_old_budgets() -> None:
    Budget.objects.filter(updated_at__lt=timezone.now() - timedelta(seconds=2 * WINDOW_SECONDS)).delete()
