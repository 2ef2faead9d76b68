"""GET /v1/recebidas: a list that is also the feed of changes."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Q
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Profile
from accounts.spans import span
from dfe_sync.dialects.native.presenters import DOUBTS, ROLES, SITUATIONS, present
from dfe_sync.models import DocumentKind, Received, Role, Situation, Trust
from dfe_sync.models.documents import OTHER_ROLES
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.invoice_queries import Day
from issuance.dialects.native.serializers import PageQuery
from issuance.dialects.native.views import NativeView
from issuance.layouts import tax_ids
from issuance.layouts.times import zone_of

PARTIES = {"emitente": "issuer_tax_id", "destinatario": "recipient_tax_id", "transportador": "carrier_tax_id"}
CANCELLED = Q(status=Situation.CANCELLED)
BY_SITUATION = {
    **{name: Q(status=status, trust=Trust.CONFIRMED) for status, name in SITUATIONS.items()},
    **{name: Q(trust=trust) & ~CANCELLED for trust, name in DOUBTS.items()},
    SITUATIONS[Situation.CANCELLED]: CANCELLED,
}
BY_ROLE = {**{name: Q(roles__contains=role) for role, name in ROLES.items()}, "nenhum": Q(roles="")}


class TaxId(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        tax_id = tax_ids.clean(super().to_internal_value(data))
        if len(tax_id) not in (11, 14):
            raise serializers.ValidationError("Informe um CNPJ ou um CPF.")
        return tax_id


class ReceivedQuery(PageQuery):
    empresa_id = serializers.CharField()
    apos_versao = serializers.IntegerField(
        min_value=0, max_value=2**63 - 1, default=0, help_text="A `ultima_versao` da leitura anterior."
    )
    ordem = serializers.ChoiceField(["versao", "recentes"], default="versao")
    tipo = serializers.ChoiceField(DocumentKind.values, required=False)
    situacao = serializers.ChoiceField(list(BY_SITUATION), required=False)
    completa = serializers.BooleanField(required=False)
    papel = serializers.ChoiceField(
        list(BY_ROLE), required=False, help_text="O papel da empresa no documento."
    )
    emitente = TaxId(required=False)
    destinatario = TaxId(required=False)
    transportador = TaxId(required=False)
    emitida_de = Day(required=False)
    emitida_ate = Day(required=False)


def midnight(profile: Profile, day: date) -> datetime:
    """On the company's clock, which is the one that closes its months."""
    return datetime.combine(day, time(), zone_of(profile.company.state))


def conditions(profile: Profile, query: dict[str, Any]) -> Q:
    wanted = Q(profile=profile, version__gt=query["apos_versao"])
    for name, column in {**PARTIES, "tipo": "kind", "completa": "complete"}.items():
        if name in query:
            wanted &= Q(**{column: query[name]})
    if "situacao" in query:
        wanted &= BY_SITUATION[query["situacao"]]
    if role := query.get("papel"):
        wanted &= BY_ROLE[role]
        if role in PARTIES:  # says nothing new, but has an index
            wanted &= Q(**{PARTIES[role]: profile.company.tax_id})
        else:
            wanted &= OTHER_ROLES  # likewise
    if "transportador" in query or query.get("papel") == ROLES[Role.CARRIER]:
        wanted &= ~Q(carrier_tax_id="")  # the condition of that index
    period = Q()
    if "emitida_de" in query:
        period &= Q(issued_at__gte=midnight(profile, query["emitida_de"]))
    if "emitida_ate" in query:
        period &= Q(issued_at__lt=midnight(profile, query["emitida_ate"] + timedelta(days=1)))
    if period:
        wanted &= period & span(Received.objects.filter(period, profile=profile), "version", "version")
    return wanted


class ReceivedList(NativeView):
    def get(self, request: Request) -> Response:
        """Lista os documentos recebidos, na ordem em que chegaram ou mudaram."""
        query = self.query(ReceivedQuery)
        profile = self.profile_for(query["empresa_id"])
        newest_first = query["ordem"] == "recentes"
        if newest_first and query["apos_versao"]:
            raise InvalidInput([FieldError("ordem", "conflict", "não pode ser 'recentes' com apos_versao")])
        rows, company_id = Received.objects.filter(conditions(profile, query)), profile.company.public_id
        response = self.page(
            rows, lambda record: present(record, company_id), query, "-version" if newest_first else "version"
        )
        if not newest_first:
            passed = [query["apos_versao"], int(query.get("cursor", 0))]
            response.data["ultima_versao"] = max(passed + [row["versao"] for row in response.data["dados"]])
        return response
