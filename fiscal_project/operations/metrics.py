"""Prometheus metrics. All come from the database, so any process answers for the whole installation.

Each query reads only unfinished or recent rows, through an index.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from accounts import holds
from accounts.ids import first_id_at
from accounts.models import Alarm, Delivery, Mail
from accounts.models.heartbeats import queue_states
from dfe_sync.models import Stream
from issuance.models import Attempt, Document, Event, Health, Voiding

RECENT = timedelta(minutes=5)


def unsettled() -> Iterator[tuple[str, str, int, datetime]]:
    """What waits for an authority or a receiver: its name, realm, count and when the oldest was made."""
    waiting: list[tuple[Any, str]] = [
        (Attempt, "realm"),
        (Event, "realm"),
        (Voiding, "realm"),
        (Delivery, "endpoint__environment"),
        (Mail, "profile__environment"),
    ]
    for model, realm in waiting:
        rows = model.objects.filter(due_at__isnull=False, state="pending").values_list(realm)
        for value, count, oldest in rows.annotate(Count("pk"), Min("created_at")).order_by():
            yield model._meta.model_name, value or "", count, oldest


def _gauge(name: str, text: str, labels: list[str], samples: Iterable[Sequence[Any]]) -> GaugeMetricFamily:
    """Each sample is its labels' values, then its own."""
    family = GaugeMetricFamily(f"carimbo_{name}", text, labels=labels)
    for *values, value in samples:
        family.add_metric([str(each) for each in values], float(value))
    return family


def _counted(rows: QuerySet[Any], *fields: str) -> QuerySet[Any]:
    return rows.values_list(*fields).annotate(Count("pk")).order_by()


class DatabaseCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        queues, waiting, now = queue_states(), list(unsettled()), timezone.now()
        yield _gauge("held", "1 while production is held.", [], [[holds.in_force().exists()]])
        yield _gauge(
            "worker_heartbeat_timestamp_seconds",
            "When a cluster of this queue last polled for work; 0 if none ever did.",
            ["queue"],
            [(each.queue, each.last_beat.timestamp() if each.last_beat else 0) for each in queues],
        )
        yield _gauge(
            "backlog_age_seconds",
            "How long the oldest due row has waited for a worker.",
            ["queue"],
            [(each.queue, each.backlog_age.total_seconds()) for each in queues],
        )
        yield _gauge("pending", "Work without an outcome.", ["work", "realm"], [row[:3] for row in waiting])
        yield _gauge(
            "pending_age_seconds",
            "Age of the oldest work without an outcome.",
            ["work", "realm"],
            [(work, realm, (now - oldest).total_seconds()) for work, realm, _, oldest in waiting],
        )
        recent = Document.objects.filter(pk__range=(first_id_at(now - RECENT), first_id_at(now + RECENT)))
        yield _gauge(
            "recent_documents",
            "Documents accepted in the last 5 minutes, by their present status.",
            ["environment", "kind", "status"],
            _counted(recent, "profile__environment", "kind", "status"),
        )
        open_alarms = Alarm.objects.filter(resolved_at=None)
        yield _gauge("open_alarms", "Alarms that are not resolved.", ["kind"], _counted(open_alarms, "kind"))
        yield _gauge(
            "authorizer_up",
            "0 during an outage. An authorizer is listed once it has been in doubt.",
            ["realm", "authorizer", "kind"],
            Health.objects.filter(state="").values_list("realm", "authorizer", "kind", "available"),
        )
        yield _gauge(
            "blocked_streams",
            "NSU streams that are sitting out a 656.",
            ["realm", "service"],
            _counted(Stream.objects.filter(blocked_until__gt=now), "realm", "service"),
        )


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Metrics are off: set METRICS_TOKEN.\n", "text/plain", 404)
    if not constant_time_compare(
        request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"
    ):
        challenge = {"WWW-Authenticate": "Bearer"}
        return HttpResponse("Send METRICS_TOKEN as a bearer token.\n", "text/plain", 401, headers=challenge)
    return HttpResponse(generate_latest(DatabaseCollector()), CONTENT_TYPE_LATEST)
