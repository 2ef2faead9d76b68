"""One box for whatever a client quotes. Every look-up is by an index."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _

from accounts.admin.base import TABLE_ROWS, page_of
from accounts.admin.display import list_url, page_url
from accounts.models import (
    Account,
    AuditEntry,
    Company,
    Delivery,
    Endpoint,
    IdempotencyRecord,
    IdempotencyRepeat,
    Mail,
    RefusedRequest,
)
from accounts.requests import storable
from dfe_sync.models import Received, Stream
from issuance.layouts.drafts import Kind
from issuance.models import (
    AcbrBatch,
    Attempt,
    Batch,
    Counter,
    Document,
    Event,
    HistoryEntry,
    Number,
    Reference,
    Voiding,
)
from issuance.models.names import begins_with, searchable

LONGEST = 255
SHORTEST_NAME = 3
LONGEST_NUMBER = 15
ID = re.compile(r"(?:[A-Z]{2,6})?([0-9A-F]{32})")
KEY = re.compile(r"(?:NFE|CTE|NFS)?([0-9]{6}[0-9A-Z]{38}|[0-9]{8}[0-9A-Z]{42})")
DPS = re.compile(r"DPS[0-9A-Z]{42}")
TAX_ID = re.compile(r"[0-9]{11}|[0-9A-Z]{12}[0-9]{2}")
# In the order of the page.
SHOWN: tuple[type[Model], ...] = (
    *(Company, Account, Reference, Number, RefusedRequest, IdempotencyRecord, Batch, AcbrBatch, Received),
    *(Stream, Event, Voiding, Delivery, Endpoint, Mail, AuditEntry),
)


class Search:
    """Gathers a few ids of each model, by every reading that the text allows."""

    def __init__(self, typed: str) -> None:
        self.found: dict[type[Model], set[Any]] = defaultdict(set)
        self.more: dict[type[Model], str] = {}
        plain = re.sub(r"[\W_]", "", typed)
        bare = plain.upper()
        self.as_name_given({typed, typed.lower(), typed.upper(), plain} - {""})
        if key := KEY.fullmatch(bare):
            self.as_key(key[1])
        elif DPS.fullmatch(bare):
            self.add_references(Attempt.objects.filter(kind=Kind.NFSE, query_key=bare))
        elif uid := ID.fullmatch(bare):
            self.as_id(UUID(uid[1]))
        elif TAX_ID.fullmatch(bare):
            self.as_tax_id(bare)
        if number := re.fullmatch(
            rf"(?:([0-9]{{1,5}})/)?([0-9]{{1,{LONGEST_NUMBER}}})", re.sub("[ .]", "", typed)
        ):
            self.as_number(int(number[2]), number[1])
        elif len(searchable(typed)) >= SHORTEST_NAME:
            self.as_name(typed)

    def add(self, model: type[Model], rows: QuerySet[Any], column: str = "pk") -> None:
        self.found[model].update(filter(None, rows.values_list(column, flat=True)[: TABLE_ROWS + 1]))

    def add_own(self, model: type[Model], *conditions: Q, **condition: Any) -> None:
        self.add(model, model._default_manager.filter(*conditions, **condition))

    def add_references(self, rows: QuerySet[Any]) -> None:
        self.add(
            Reference, rows, "reference" if rows.model in (Document, HistoryEntry) else "document__reference"
        )

    def as_name_given(self, spellings: Iterable[str]) -> None:
        """The caller's own names: references and idempotency keys."""
        self.add_own(Reference, value__in=spellings)
        self.add_own(IdempotencyRecord, key__in=spellings)
        self.add_own(AcbrBatch, ~Q(reference=""), reference__in=spellings)
        self.add(RefusedRequest, RefusedRequest.objects.filter(reference__in=spellings).order_by("-at"))

    def as_key(self, key: str) -> None:
        self.add_references(Attempt.objects.filter(key=key))
        self.add_own(Received, key=key)
        self.add_own(Event, key=key, document=None)

    def as_id(self, uid: UUID) -> None:
        """Whatever its prefix: ids are unique among all tables."""
        for model in (Reference, Batch, AcbrBatch, Received, Voiding, Delivery, Endpoint, Mail):
            self.add_own(model, pk=uid)
        self.add_own(Company, uid=uid)
        self.add_own(Event, pk=uid, document=None)
        for owner in (Document, Attempt, Event):
            self.add_references(owner.objects.filter(pk=uid))
        request_id = f"req_{uid.hex}"
        self.add_references(HistoryEntry.objects.filter(what="request", request_id=request_id))
        self.add_own(RefusedRequest, request_id=request_id)
        self.add(IdempotencyRecord, IdempotencyRepeat.objects.filter(request_id=request_id), "record")
        # A snapshot's own request has no index, but the snapshot's id is made a moment after that request's.
        later = IdempotencyRecord.objects.filter(pk__gte=uid).order_by("pk").values("pk")[:500]
        self.add_own(IdempotencyRecord, pk__in=later, request_id=request_id)

    def as_tax_id(self, tax_id: str) -> None:
        self.add_own(Company, tax_id=tax_id)
        self.add_own(Stream, tax_id=tax_id)
        customer = {"recipient_tax_id": tax_id, "recipient_tax_id__gt": ""}
        self.add_references(Document.objects.filter(**customer).order_by("-pk"))
        self.more[Reference] = list_url(Document, **customer)
        self.add_own(Received, issuer_tax_id=tax_id)
        self.add_own(Received, recipient_tax_id=tax_id)

    def as_number(self, number: int, series: str | None) -> None:
        counters = Counter.objects.filter(Q(next_number__gt=number) | Q(highest_taken__gte=number))
        counters = counters if series is None else counters.filter(series=series)
        ledger = Number.objects.filter(counter__in=list(counters.values_list("pk", flat=True)), number=number)
        self.add_references(ledger.order_by("-changed_at"))
        self.add(Number, ledger.filter(document=None))
        if series is None:
            self.add_references(Attempt.objects.filter(kind=Kind.NFSE, protocol=str(number)))

    def as_name(self, name: str) -> None:
        customers = Document.objects.filter(begins_with("recipient_search", name))
        self.add_references(customers.order_by("-recipient_search", "-pk"))
        self.add_own(Company, Q(legal_name__icontains=name) | Q(trade_name__icontains=name))
        self.add_own(Account, name__icontains=name)


def search_view(request: HttpRequest) -> HttpResponse:
    typed = storable(request.GET.get("q", "").strip(), LONGEST)
    search, results = Search(typed) if typed else None, []
    for model in SHOWN:
        page = page_of(model)
        if search and search.found[model] and page.has_view_permission(request):
            rows = list(page.rows().filter(pk__in=search.found[model]).order_by("-pk"))
            results.append((rows, page.table(rows, more_url=search.more.get(model, ""))))
    every_row = [row for rows, _table in results for row in rows]
    if len(every_row) == 1:
        return redirect(page_url(every_row[0], every_row[0].pk))
    tables = [table for rows, table in results if rows]
    context = {**admin.site.each_context(request), "title": _("Search"), "typed": typed, "tables": tables}
    return TemplateResponse(request, "admin/console/search.html", context)
