"""References, each with its timeline, and the documents sent under them."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, page_of
from accounts.admin.display import BAD, company_column
from accounts.admin.lists import CompanyFilter, Concern, EnvironmentFilter, Filter, PeriodFilter, of_profiles
from accounts.templatetags import brazil
from issuance.admin.operations import OPERATIONS
from issuance.admin.timeline import EXPLAINED, Timeline
from issuance.admin.wording import explanation, numbering_of
from issuance.models import Attempt, Document, Event, Reference, Status
from issuance.models.base import KINDS

PENDING_TOO_LONG = timedelta(minutes=5)


def has_status(status: str, prefix: str = "") -> Q:
    """With the partial index's own condition, without which SQLite would not use it."""
    column = f"{prefix}status"
    return Q(**{column: status}) & (Q() if status == Status.AUTHORIZED else ~Q(**{column: "authorized"}))


class StatusFilter(Filter):
    title, parameter_name = _("status"), "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return Status.choices

    def condition(self, value: str) -> Q:
        return has_status(value, "document__" if self.model_admin.model is Reference else "")


class KindFilter(Filter):
    title, parameter_name = _("kind"), "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return KINDS

    def condition(self, value: str) -> Q:
        return Q(kind=value) & of_profiles("profile")  # the index that has the kind begins with the company


def _document(row: Reference | Document) -> Document:
    return row.document if isinstance(row, Reference) else row


@admin.display(description=_("reference"))
def reference_column(row: Reference | Document) -> str:
    reference = row if isinstance(row, Reference) else row.reference
    return display.with_aside(reference.given_value or _("(none given)"), reference.get_dialect_display())


@admin.display(description=_("status"))
def status_column(row: Reference | Document) -> str:
    document = _document(row)
    badge = display.state_badge(document, "status")
    return display.with_aside(badge, document.attempt.code) if document.status in EXPLAINED else badge


@admin.display(description=_("note"))
def note_column(row: Reference | Document) -> str:
    document = _document(row)
    return display.with_aside(numbering_of(document.attempt), brazil.day_and_time(document.issued_at))


@admin.display(description=_("recipient"))
def recipient_column(row: Reference | Document) -> str:
    document = _document(row)
    return display.with_aside(document.recipient_name or "-", brazil.tax_id(document.recipient_tax_id))


@admin.display(description=_("total"))
def total_column(row: Reference | Document) -> str:
    return brazil.reais(_document(row).total)


COLUMNS = (reference_column, status_column, note_column, recipient_column, total_column, company_column)


class TimelineLink(ConsoleAdmin):
    """A row whose page is its reference's timeline."""

    in_menu = False

    def reference_id(self, row: Any) -> object:
        raise NotImplementedError

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "GET" and self.has_view_permission(request):
            return redirect(
                display.page_url(Reference, self.reference_id(self.row_or_404(request, object_id)))
            )
        return super().change_view(request, object_id, *args, **kwargs)


@admin.register(Reference)
class ReferenceAdmin(ConsoleAdmin):
    change_form_template = "admin/console/timeline.html"
    list_display = COLUMNS
    list_filter = (StatusFilter, KindFilter, PeriodFilter, EnvironmentFilter, CompanyFilter)
    company_index = tuple(Q(kind=kind) for kind, _label in KINDS)
    related = ("document__attempt", "profile__company")
    fields = ("value",)
    operations = OPERATIONS

    def page_context(self, request: HttpRequest, row: Reference) -> dict[str, Any]:
        timeline, document = Timeline(row), row.document
        attempt = document.attempt
        return {
            **super().page_context(request, row),
            "title": f"{row.get_kind_display()} {row.given_value or attempt}",
            "timeline": timeline,
            "status": display.state_badge(document, "status"),
            "numbering": numbering_of(attempt),
            "company": display.company_of(row.profile),
            "explanation": explanation(attempt.code, attempt.message) if document.status in EXPLAINED else "",
        }

    def tables(self, request: HttpRequest, row: Reference) -> list[Table]:
        attempts, events = page_of(Attempt), page_of(Event)
        shown = [(attempts, _("Documents and attempts")), (events, None)]
        return [
            page.table(
                page.rows().filter(document__reference=row).order_by("-pk"), title, without=[company_column]
            )
            for page, title in shown
        ]


@admin.register(Document)
class DocumentAdmin(TimelineLink):
    """Also those that a later document under the same reference has replaced."""

    list_display = COLUMNS
    list_filter = (StatusFilter, PeriodFilter)
    lookups = ("attempt__code", "recipient_tax_id", "recipient_tax_id__gt")
    related = ("reference", "attempt", "profile__company")
    fields = ("status",)
    concerns = (
        Concern(
            "offline_rejected",
            _("Offline notes that were rejected"),
            _("A customer holds each of these. Correct it from its timeline."),
            lambda: has_status(Status.OFFLINE_REJECTED),
            BAD,
        ),
        Concern(
            "late",
            _("Documents pending for over 5 minutes"),
            _("Carimbo keeps trying. The timeline says what each is waiting for."),
            lambda: has_status(Status.PENDING) & Q(created_at__lt=timezone.now() - PENDING_TOO_LONG),
            BAD,
        ),
    )

    def reference_id(self, row: Document) -> object:
        return row.reference_id
