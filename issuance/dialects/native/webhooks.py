"""/v1/webhooks"""

import json
from concurrent.futures import wait
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.database import release_connection
from accounts.ids import parse_id
from accounts.models import Delivery, DeliveryTry, Endpoint
from accounts.outbox import endpoints, event_names, webhooks
from accounts.outbox.delivery import DELIVERIES
from accounts.work.leases import claim
from issuance.dialects.native.errors import ApiError, not_found
from issuance.dialects.native.idempotency import CreatingView
from issuance.dialects.native.presenters import ENVIRONMENTS, moment
from issuance.dialects.native.serializers import PageQuery, StrictSerializer
from issuance.dialects.native.views import NativeView
from issuance.dialects.views import EmptyBody

STATES: dict[str, str] = {
    Delivery.State.PENDING: "pendente",
    Delivery.State.SENT: "entregue",
    Delivery.State.FAILED: "falhou",
}
STATES_BY_NAME = {name: state for state, name in STATES.items()}
UNANSWERED = "Em andamento, ou interrompida antes da resposta."


class WebhookChanges(StrictSerializer):
    url = serializers.CharField(validators=[endpoints.check_url])
    eventos = serializers.ListField(
        source="events",
        child=serializers.ChoiceField(event_names.NATIVE_SUBSCRIPTIONS),
        allow_empty=False,
        max_length=100,
        default=lambda: [event_names.EVERYTHING],
    )
    descricao = serializers.CharField(source="description", max_length=200, allow_blank=True, required=False)
    ativo = serializers.BooleanField(source="active", required=False)

    def validate_eventos(self, events: list[str]) -> list[str]:
        return list(dict.fromkeys(events))


class NewWebhook(WebhookChanges):
    empresa_id = serializers.CharField(allow_null=True, default=None)


class Rotation(StrictSerializer):
    sobreposicao_horas = serializers.IntegerField(min_value=0, max_value=168, default=24)


class WebhookQuery(PageQuery):
    empresa_id = serializers.CharField(required=False)


class DeliveryQuery(PageQuery):
    status = serializers.ChoiceField(list(STATES_BY_NAME), required=False)
    evento = serializers.ChoiceField([*event_names.NATIVE, event_names.TEST], required=False)


def present(endpoint: Endpoint) -> dict[str, Any]:
    return {
        "id": endpoint.public_id,
        "url": endpoint.url,
        "eventos": endpoint.events,
        "empresa_id": endpoint.profile.company.public_id if endpoint.profile else None,
        "ambiente": ENVIRONMENTS[endpoint.environment],
        "descricao": endpoint.description or None,
        "ativo": endpoint.active,
        "falhando_desde": moment(endpoint.failing_since),
        "segredo_anterior_ate": moment(endpoint.previous_secret_until) if endpoint.in_overlap else None,
        "criado_em": moment(endpoint.created_at),
    }


def present_with_secret(endpoint: Endpoint) -> dict[str, Any]:
    return present(endpoint) | {"segredo": endpoint.secret}


def present_delivery(delivery: Delivery) -> dict[str, Any]:
    return {
        "id": delivery.public_id,
        "evento": delivery.event,
        "evento_id": webhooks.public_event_id(delivery.event_id),
        "status": STATES[delivery.state],
        "criada_em": moment(delivery.created_at),
        "proxima_tentativa_em": None if delivery.lease_token else moment(delivery.due_at),
        "tentativas": [_present_try(each) for each in delivery.tries.all()],
        "corpo": json.loads(bytes(delivery.body)),
    }


def _present_try(record: DeliveryTry) -> dict[str, Any]:
    return {
        "em": moment(record.at),
        "duracao_ms": record.milliseconds,
        "status_http": record.http_status,
        "resposta": record.response or None,
        "erro": UNANSWERED if record.milliseconds is None else record.error or None,
    }


class WebhookView(NativeView):
    @property
    def endpoints(self) -> QuerySet[Endpoint]:
        return endpoints.endpoints_of(
            self.credential.account, self.credential.environment, Endpoint.Style.NATIVE
        )

    def endpoint(self) -> Endpoint:
        pk = parse_id(self.kwargs["webhook_id"], "whk")
        for endpoint in self.endpoints.filter(pk=pk) if pk else ():
            return endpoint
        raise not_found("Webhook não encontrado.")

    def delivery(self) -> Delivery:
        pk = parse_id(self.kwargs["delivery_id"], "ent")
        for delivery in self.endpoint().deliveries.filter(pk=pk) if pk else ():
            return delivery
        raise not_found("Entrega não encontrada. Elas são guardadas por 30 dias.")


def require_active(endpoint: Endpoint) -> None:
    if not endpoint.active:
        remedy = 'Ative-o com PATCH e {"ativo": true}.'
        raise ApiError(409, "webhook_desativado", "O webhook está desativado.", remedy=remedy)


class Webhooks(WebhookView, CreatingView):
    def get(self, request: Request) -> Response:
        query, rows = self.query(WebhookQuery), self.endpoints
        if "empresa_id" in query:
            rows = rows.filter(profile=self.profile_for(query["empresa_id"]))
        return self.page(rows, present, query)

    def create(self) -> Response:
        values = NewWebhook.read(self.body)
        company = values.pop("empresa_id")
        profile = self.profile_for(company) if company else None
        account, environment = self.credential.account, self.credential.environment
        with transaction.atomic():
            try:
                endpoint = endpoints.create_endpoint(
                    account, environment, Endpoint.Style.NATIVE, profile, **values
                )
            except ValidationError as error:
                raise ApiError(409, "limite_de_webhooks", error.messages[0]) from None
            return self.bind(Response(present_with_secret(endpoint), 201), endpoint.public_id)


class WebhookDetail(WebhookView):
    def get(self, request: Request, webhook_id: str) -> Response:
        return Response(present(self.endpoint()))

    def patch(self, request: Request, webhook_id: str) -> Response:
        endpoint = self.endpoint()
        endpoints.change_endpoint(endpoint, **WebhookChanges.read(self.body, partial=True))
        return Response(present(endpoint))

    def delete(self, request: Request, webhook_id: str) -> Response:
        endpoints.delete_endpoint(self.endpoint())
        return Response(status=204)


class SecretRotation(WebhookView, CreatingView):
    """Under Idempotency-Key, since a blind retry would push out the secret that is still in use."""

    @cached_property
    def body(self) -> dict[str, Any]:
        try:
            return super().body
        except EmptyBody:
            return {}

    def post(self, request: Request, **path: str) -> Any:
        return super().post(request)

    def create(self) -> Response:
        endpoint = self.endpoint()
        overlap = timedelta(hours=Rotation.read(self.body)["sobreposicao_horas"])
        with transaction.atomic():
            endpoints.rotate_secret(endpoint, overlap)
            return self.bind(Response(present_with_secret(endpoint)), endpoint.public_id)


class Trial(WebhookView):
    def post(self, request: Request, webhook_id: str) -> Response:
        endpoint = self.endpoint()
        require_active(endpoint)
        with transaction.atomic():  # claimed before any worker can see it, so that the caller gets the result
            delivery = webhooks.publish_test(endpoint)
            claimed = claim(DELIVERIES.rows(), [delivery.pk]) if DELIVERIES.has_room(delivery) else []
        release_connection()
        wait([DELIVERIES.start(each) for each in claimed])
        delivery.refresh_from_db()
        return Response(present_delivery(delivery), 202 if delivery.state == Delivery.State.PENDING else 200)


class Deliveries(WebhookView):
    def get(self, request: Request, webhook_id: str) -> Response:
        rows, query = self.endpoint().deliveries.prefetch_related("tries"), self.query(DeliveryQuery)
        if "status" in query:
            rows = rows.filter(state=STATES_BY_NAME[query["status"]])
        if "evento" in query:
            rows = rows.filter(event=query["evento"])
        return self.page(rows, present_delivery, query)


class DeliveryDetail(WebhookView):
    def get(self, request: Request, **path: str) -> Response:
        return Response(present_delivery(self.delivery()))


class Redelivery(WebhookView):
    def post(self, request: Request, **path: str) -> Response:
        delivery = self.delivery()
        require_active(delivery.endpoint)
        return Response(present_delivery(webhooks.redeliver(delivery)), 202)


urlpatterns = [
    path("v1/webhooks", Webhooks.as_view()),
    path("v1/webhooks/<webhook_id>", WebhookDetail.as_view()),
    path("v1/webhooks/<webhook_id>/teste", Trial.as_view()),
    path("v1/webhooks/<webhook_id>/segredo", SecretRotation.as_view()),
    path("v1/webhooks/<webhook_id>/entregas", Deliveries.as_view()),
    path("v1/webhooks/<webhook_id>/entregas/<delivery_id>", DeliveryDetail.as_view()),
    path("v1/webhooks/<webhook_id>/entregas/<delivery_id>/reenvio", Redelivery.as_view()),
]
