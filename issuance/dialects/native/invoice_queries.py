"""Finding an account's NFS-e, whichever dialect issued them."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import F, Prefetch, QuerySet
from django.utils import timezone
from rest_framework import serializers

from accounts.ids import parse_id
from accounts.models import Credential, Profile
from accounts.spans import span
from accounts.statements import Select
from issuance.dialects.native.errors import not_found
from issuance.dialects.native.presenters import STATUSES
from issuance.dialects.native.serializers import PageQuery
from issuance.engine.accepting import references
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Kind
from issuance.layouts.times import parse_date
from issuance.models import Document, Event, Reference

STATUSES_BY_NAME = {name: status for status, name in STATUSES.items()}


class Day(serializers.DateField):
    def to_internal_value(self, value: Any) -> date:
        try:
            return parse_date(value)
        except ValueError as error:
            raise serializers.ValidationError(str(error).capitalize()) from None


class InvoiceQuery(PageQuery):
    empresa_id = serializers.CharField(required=False)
    status = serializers.ChoiceField(list(STATUSES_BY_NAME), required=False)
    referencia = serializers.CharField(required=False)
    chave = serializers.CharField(required=False)
    documento = serializers.CharField(required=False, help_text="CPF ou CNPJ do tomador.")
    emitida_de = Day(required=False)
    emitida_ate = Day(required=False)
    competencia_de = Day(required=False)
    competencia_ate = Day(required=False)


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time()))


# Each filter's look-up, and how its value becomes the column's.
FILTERS: dict[str, tuple[str, Any]] = {
    "status": ("document__status", STATUSES_BY_NAME.get),
    "referencia": ("value", str),
    "chave": ("document__attempt__key", lambda key: tax_ids.clean(key).removeprefix("NFS")),
    "documento": ("document__recipient_tax_id", tax_ids.clean),
}
# The same, of the document.
PERIODS: dict[str, tuple[str, Any]] = {
    "emitida_de": ("issued_at__gte", _midnight),
    "emitida_ate": ("issued_at__lt", lambda day: _midnight(day + timedelta(days=1))),
    "competencia_de": ("competence__gte", date.isoformat),
    "competencia_ate": ("competence__lte", date.isoformat),
}


_WHOLE = references().filter(kind=Kind.NFSE).select_related("profile__company")
# Reading is the commonest request, and most of its time would go on columns that it does not show.
_SHOWN = _WHOLE.defer(None).only(
    *("value", "dialect", "kind", "created_at", "profile__environment", "profile__company__uid"),
    *(f"document__{field.name}" for field in Document._meta.concrete_fields),
    *(
        f"document__attempt__{name}"
        for name in ("key", "series", "number", "protocol", "received_at", "code", "message", "notices")
    ),
)


def _own(rows: QuerySet[Reference], account: int, environment: str) -> QuerySet[Reference]:
    return rows.filter(profile__company__account=account, profile__environment=environment)


_whole = Select(lambda account, environment, pk: _own(_WHOLE, account, environment).filter(pk=pk))
_shown = Select(lambda account, environment, pk: _own(_SHOWN, account, environment).filter(pk=pk))


def _asked(filters: dict[str, tuple[str, Any]], query: dict[str, Any]) -> dict[str, Any]:
    return {lookup: convert(query[name]) for name, (lookup, convert) in filters.items() if name in query}


def listed_invoices(
    credential: Credential, profile: Profile | None, query: dict[str, Any]
) -> QuerySet[Reference]:
    """Of one of the credential's companies, or of all, even the deleted ones."""
    own = Profile.objects.filter(company__account=credential.account_id, environment=credential.environment)
    # By ids and not by a join, so that the database knows how many rows these companies have.
    profile_ids = [profile.pk] if profile else list(own.values_list("pk", flat=True))
    rows = _SHOWN.filter(profile__in=profile_ids, **_asked(FILTERS, query))
    if "chave" in query:  # says nothing new, but leads from the key's index to the document
        rows = rows.filter(document__attempt__document=F("document"))
    if period := _asked(PERIODS, query):
        services = Document.objects.filter(profile__in=profile_ids, kind=Kind.NFSE, **period)
        rows = rows.filter(
            span(services, "reference", "pk"), **{f"document__{name}": day for name, day in period.items()}
        )
    events = Prefetch("document__events", Event.objects.defer("signed_xml", "receipt", "found_xml"))
    return rows.prefetch_related(events)


def find_invoice(credential: Credential, invoice_id: str, *, only_to_show: bool = False) -> Document:
    pk = parse_id(invoice_id, Kind.NFSE)
    select = _shown if only_to_show else _whole
    if pk and (reference := select(credential.account_id, credential.environment, pk)):
        return current_document(reference)
    raise not_found("NFS-e não encontrada.")


def current_document(reference: Reference) -> Document:
    """Linked to the rows that were loaded with it."""
    document = reference.document
    document.reference, document.attempt.document = reference, document
    document.profile = document.attempt.profile = reference.profile
    return document
