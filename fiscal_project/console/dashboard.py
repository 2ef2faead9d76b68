"""The first page: what needs attention, and how issuing is going. It reads a bounded number of rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.admin.base import ConsoleAdmin, page_of
from accounts.admin.charts import Series, column_chart
from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, list_url
from accounts.ids import first_id_at
from accounts.models.heartbeats import QueueState, queue_states
from issuance.admin.references import has_status
from issuance.authority.codes import explain
from issuance.models import Document, Health, Status

MOST_COUNTED = 100
CHARTED, CHARTED_FOR = 2000, timedelta(days=14)
REJECTIONS_READ, REJECTIONS_FOR, REJECTIONS_SHOWN = 200, timedelta(days=30), 6
COLUMNS = 14
COLUMN_SPANS = [timedelta(minutes=minutes) for minutes in (1, 5, 15, 60, 180, 360, 1440)]
OUTCOMES = (
    (_("authorized"), GOOD, (Status.AUTHORIZED,)),
    (_("cancelled"), NEUTRAL, (Status.CANCELLED, Status.SUBSTITUTED)),
    (_("pending or offline"), WAITING, (Status.PENDING, Status.OFFLINE)),
    (_("rejected or failed"), BAD, (Status.REJECTED, Status.OFFLINE_REJECTED, Status.FAILED, Status.DENIED)),
)
QUEUE_NAMES = {"issuance": _("Issuing and notices"), "downloads": _("Downloading")}


@dataclass(frozen=True)
class Item:
    count: str
    label: Any
    advice: Any
    tone: str
    url: str
    deadline: datetime | None = None


def dashboard(request: HttpRequest) -> dict[str, Any]:
    if not page_of(Document).has_view_permission(request):
        return {}
    queues, health = queue_states(), page_of(Health)
    items = [*_silent_workers(queues), *_concerns(request)]
    return {
        "overview": True,
        "attention": sorted((each for each in items if each.count), key=lambda each: each.tone != BAD),
        "all_clear": [each for each in items if not each.count],
        "queues": [
            (QUEUE_NAMES[each.queue], each, round(each.backlog_age.total_seconds())) for each in queues
        ],
        "health": health.table(health.rows().order_by("available", "-since"), more_url=list_url(Health)),
        "outcomes": outcomes(),
        "rejections": commonest_rejections(),
    }


def _silent_workers(queues: list[QueueState]) -> Iterator[Item]:
    count = sum(each.silent for each in queues)
    advice = _("Retries, webhooks or downloads have stopped. Check that “carimbo serve” is running.")
    yield Item(str(count or ""), _("Silent workers"), advice, BAD, "#workers")


def _concerns(request: HttpRequest) -> Iterator[Item]:
    for page in reversed(admin.site._registry.values()):
        if not (isinstance(page, ConsoleAdmin) and page.has_view_permission(request)):
            continue
        for concern in page.concerns:
            rows = page.rows().filter(concern.condition())
            count = rows.values("pk")[: MOST_COUNTED + 1].count()
            deadlines = map(concern.deadline, rows.order_by("pk")[:MOST_COUNTED]) if concern.deadline else ()
            yield Item(
                f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or ""),
                concern.label,
                concern.advice,
                concern.tone,
                list_url(page.model, attention=concern.name),
                min(filter(None, deadlines), default=None),
            )


def outcomes() -> dict[str, Any]:
    """The newest documents by when they were accepted, in columns as wide as it takes to hold them."""
    now = timezone.localtime()
    recent = Document.objects.filter(pk__gte=first_id_at(now - CHARTED_FOR)).order_by("-pk")
    rows = list(recent.values_list("created_at", "status")[:CHARTED])
    reach = now - (rows[-1][0] if rows else now)
    span = next((each for each in COLUMN_SPANS if each * (COLUMNS - 1) >= reach), COLUMN_SPANS[-1])
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight + span * ((now - midnight) // span - COLUMNS + 1)
    counts = Counter(((at - start) // span, status) for at, status in rows)
    pattern = "%d/%m" if span == COLUMN_SPANS[-1] else "%d/%m %H:%M"
    labels = [(start + span * column).strftime(pattern) for column in range(COLUMNS)]
    series = [
        Series(label, tone, [sum(counts[column, each] for each in statuses) for column in range(COLUMNS)])
        for label, tone, statuses in OUTCOMES
    ]
    return {
        **column_chart(_("Outcomes over time"), labels, series),
        "sampled": len(rows) == CHARTED and CHARTED,
    }


def commonest_rejections() -> list[dict[str, Any]]:
    since = first_id_at(timezone.now() - REJECTIONS_FOR)
    rejected = Document.objects.filter(has_status(Status.REJECTED), pk__gte=since).order_by("-pk")
    answers = list(rejected.values_list("attempt__code", "attempt__message")[:REJECTIONS_READ])
    messages = dict(answers)
    return [
        {
            "code": code,
            "count": count,
            "meaning": known.meaning if (known := explain(code)) else messages[code],
            "url": list_url(Document, status=Status.REJECTED, attempt__code=code, days=REJECTIONS_FOR.days),
        }
        for code, count in Counter(code for code, _message in answers).most_common(REJECTIONS_SHOWN)
    ]
