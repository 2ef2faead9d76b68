"""Publishing events. Call inside the transaction that makes the change: both commit, or neither."""

import json
import logging
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from django.db import Error
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.alarms import raise_alarm
from accounts.ids import new_id
from accounts.models import Delivery, Endpoint, Environment, Profile
from accounts.outbox import event_names
from accounts.statements import Select

Builder = Callable[[], dict[str, Any]]

logger = logging.getLogger(__name__)


class Notice(NamedTuple):
    event: str  # one of `event_names`
    subject: object  # the id of what it is about
    build: Builder  # called only if someone listens: a native event's `dados`, or Focus's whole body


def _endpoints(account: int, environment: str, profile: int) -> QuerySet[Endpoint]:
    rows = Endpoint.objects.filter(account=account, environment=environment, active=True)
    return rows.filter(Q(profile=profile) | Q(profile=None))


_any_endpoint = Select(
    lambda account, environment, profile: _endpoints(account, environment, profile).only("pk")[:1]
)


def publish(profile: Profile, event: str, subject: object, payload_builder: Builder) -> list[Delivery]:
    return publish_many(profile, [Notice(event, subject, payload_builder)])


def publish_many(profile: Profile, notices: Iterable[Notice]) -> list[Delivery]:
    """One prepared query for a company with no endpoint; otherwise three, however many the notices."""
    account, environment = profile.company.account_id, profile.environment
    if not _any_endpoint(account, environment, profile.pk):
        return []
    endpoints = list(_endpoints(account, environment, profile.pk).values_list("pk", "events"))
    deliveries = []
    for notice in notices:
        asking = event_names.subscriptions_to(notice.event)
        listeners = [pk for pk, events in endpoints if not asking.isdisjoint(events)]
        event_id = new_id()
        if listeners and (body := _body(profile, notice, event_id)):
            facts = {"profile": profile, "subject": str(notice.subject), "body": body}
            deliveries += [
                _new(pk, account, environment, notice.event, event_id, **facts) for pk in listeners
            ]
    return Delivery.objects.bulk_create(deliveries)


def publish_test(endpoint: Endpoint) -> Delivery:
    event_id, data = new_id(), {"webhook_id": endpoint.public_id}
    body = _json(_envelope(event_id, event_names.TEST, endpoint.environment, endpoint.profile, data))
    return _queue_for(endpoint, event_names.TEST, event_id, profile=endpoint.profile, body=body)


def redeliver(earlier: Delivery) -> Delivery:
    """A new delivery of the same bytes under the same event id; the earlier one keeps its record."""
    facts = {"profile_id": earlier.profile_id, "subject": earlier.subject, "body": bytes(earlier.body)}
    return _queue_for(earlier.endpoint, earlier.event, earlier.event_id, **facts)


def public_event_id(event_id: UUID) -> str:
    return f"evt_{event_id.hex}"


def _queue_for(endpoint: Endpoint, event: str, event_id: UUID, **facts: Any) -> Delivery:
    delivery = _new(endpoint.pk, endpoint.account_id, endpoint.environment, event, event_id, **facts)
    delivery.save(force_insert=True)
    return delivery


def _new(
    endpoint: UUID, account: int, environment: str, event: str, event_id: UUID, **facts: Any
) -> Delivery:
    return Delivery(
        endpoint_id=endpoint,
        account_id=account,
        lane=f"{account}:{environment}",
        event=event,
        event_id=event_id,
        due_at=timezone.now(),
        **facts,
    )


def _body(profile: Profile, notice: Notice, event_id: UUID) -> bytes | None:
    """A payload that cannot be built is an alarm. It must not undo the fiscal change, at every retry."""
    try:
        data = notice.build()
        if notice.event not in event_names.FOCUS:
            data = _envelope(event_id, notice.event, profile.environment, profile, data)
        return _json(data)
    except Error:
        raise
    except Exception:
        logger.exception("The payload of %s for %s failed", notice.event, notice.subject)
        message = f"O webhook {notice.event} não pôde ser montado e não foi enviado."
        raise_alarm("webhook_unbuilt", notice.subject, profile, message)
        return None


def _envelope(
    event_id: UUID, event: str, environment: str, profile: Profile | None, data: dict[str, Any]
) -> dict[str, Any]:
    return {
        "id": public_event_id(event_id),
        "evento": event,
        "criado_em": timezone.localtime().isoformat(timespec="microseconds"),
        "ambiente": "producao" if environment == Environment.PRODUCTION else "homologacao",
        "empresa_id": profile.company.public_id if profile else None,
        "dados": data,
    }


def _json(data: dict[str, Any]) -> bytes:
    return json.dumps(data, cls=DjangoJSONEncoder, separators=(",", ":")).encode()
