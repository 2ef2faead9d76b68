"""The job that delivers webhooks, at least once each."""

import time

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from standardwebhooks import Webhook

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.database import release_connection
from accounts.models import Delivery, DeliveryTry, Endpoint
from accounts.outbox import event_names, posting, schedule
from accounts.outbox.webhooks import public_event_id
from accounts.work.jobs import Job

FAILING = "webhook_failing"
SWITCHED_OFF = "O webhook foi desativado ou excluído antes da entrega."


def deliver(delivery: Delivery) -> None:
    endpoint = delivery.endpoint
    with transaction.atomic():
        delivery.save_held(try_count=delivery.try_count + 1)
        if not endpoint.active:
            DeliveryTry.objects.create(delivery=delivery, milliseconds=0, error=SWITCHED_OFF)
            schedule.finish(delivery, sent=False)
            return
        record = DeliveryTry.objects.create(delivery=delivery)
    release_connection()
    body, started = bytes(delivery.body), time.monotonic()
    with translation.override("pt-br"):
        reply = posting.post(endpoint.url, body, _headers(endpoint, public_event_id(delivery.event_id), body))
    milliseconds = round((time.monotonic() - started) * 1000)
    with transaction.atomic():
        DeliveryTry.objects.filter(pk=record.pk).update(milliseconds=milliseconds, **reply._asdict())
        if not reply.error:
            _succeeded(delivery)
        elif delivery.event == event_names.TEST:
            schedule.finish(delivery, sent=False)
        else:
            _failed(delivery, reply.error)


def _headers(endpoint: Endpoint, event_id: str, body: bytes) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "User-Agent": "Carimbo", "webhook-id": event_id}
    if endpoint.header_value:
        headers[endpoint.header_name or "Authorization"] = endpoint.header_value
    if endpoint.style == Endpoint.Style.NATIVE:
        now = timezone.now().replace(microsecond=0)
        secrets = [endpoint.secret, *([endpoint.previous_secret] if endpoint.in_overlap else [])]
        signatures = [Webhook(secret).sign(event_id, now, body.decode()) for secret in secrets]
        headers |= {"webhook-timestamp": str(int(now.timestamp())), "webhook-signature": " ".join(signatures)}
    return headers


def _succeeded(delivery: Delivery) -> None:
    schedule.finish(delivery, sent=True)
    if delivery.endpoint.failing_since:
        Endpoint.objects.filter(pk=delivery.endpoint_id).update(failing_since=None)
        resolve_alarms(delivery.endpoint_id, FAILING)


def _failed(delivery: Delivery, error: str) -> None:
    endpoint = delivery.endpoint
    Endpoint.objects.filter(pk=endpoint.pk, failing_since=None).update(failing_since=timezone.now())
    if again := schedule.next_try(delivery.try_count):
        delivery.release(again)
    else:
        schedule.finish(delivery, sent=False)
        message = f"O webhook {endpoint.public_id} ficou um dia sem aceitar {delivery.event}. {error}"
        raise_alarm(FAILING, endpoint.pk, delivery.profile, message)


def _deliveries() -> QuerySet[Delivery]:
    return Delivery.objects.select_related("endpoint")


DELIVERIES = Job(
    _deliveries,
    deliver,
    threads=128,
    lanes={"endpoint_id": 8, "lane": 32},
    spared=Q(endpoint__environment="homologation"),
)
