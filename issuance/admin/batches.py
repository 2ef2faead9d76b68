"""Batches: the native API's, with their rows, and ACBr API's."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import TABLE_ROWS, ConsoleAdmin, Table, page_of, table_of
from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, badge, company_column, state_column
from accounts.admin.lists import CompanyFilter, Concern, EnvironmentFilter, Filter, PeriodFilter
from issuance.models import AcbrBatch, Batch, BatchRow, Document, Reference


class ProgressFilter(Filter):
    title, parameter_name = _("state"), "state"
    CONDITIONS = {
        "running": Q(finished_at=None, stopped_at=None),
        "stopped": Q(stopped_at__isnull=False),
        "finished": Q(finished_at__isnull=False, stopped_at=None),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("running", _("in progress")), ("stopped", _("interrupted")), ("finished", _("completed"))]

    def condition(self, value: str) -> Q:
        return self.CONDITIONS[value]


@admin.register(Batch)
class BatchAdmin(ConsoleAdmin):
    list_display = ("accepted_at", "standing", "size", "file_name", "preview", company_column)
    list_filter = (ProgressFilter, PeriodFilter, EnvironmentFilter, CompanyFilter)
    related = ("profile__company",)
    fields = (
        *("standing", company_column, "file_name", "size", "counts", "preview", "resends"),
        *("accepted_at", "progressed_at", "stopped_at", "finished_at"),
    )
    concerns = (
        Concern(
            "waiting",
            _("Batches waiting for their company"),
            _("Each resumes by itself once the company can issue again."),
            lambda: Q(due_at__isnull=False, stopped_at=None) & ~Q(lacks=[]),
        ),
    )

    def rows(self) -> QuerySet[Batch]:
        return super().rows().exclude(accepted_at=None)

    def list_links(self, request: HttpRequest) -> list[tuple[Any, str]]:
        return [(_("Batches sent through ACBr API"), display.list_url(AcbrBatch))]

    def tables(self, request: HttpRequest, row: Batch) -> list[Table]:
        page = page_of(BatchRow)
        rows = page.rows().filter(batch=row).order_by("line")
        return [page.table(rows, more_url=display.list_url(BatchRow, batch=row.pk))]

    @admin.display(description=_("state"))
    def standing(self, row: Batch) -> str:
        if row.stopped_at or row.finished_at:
            return badge(_("interrupted"), NEUTRAL) if row.stopped_at else badge(_("completed"), GOOD)
        if row.lacks:
            return display.with_aside(
                badge(_("waiting for"), BAD), " ".join(text for _code, text in row.lacks)
            )
        return badge(_("in progress"), WAITING)

    @admin.display(description=_("rows by state"))
    def counts(self, row: Batch) -> str:
        lines = (
            (display.list_url(BatchRow, batch=row.pk, state__exact=state), BatchRow.State(state).label, count)
            for state, count in row.rows.order_by("state").values_list("state").annotate(Count("pk"))
        )
        return format_html_join("", '<div><a href="{}">{}</a>: {}</div>', lines)


@admin.register(BatchRow)
class BatchRowAdmin(ConsoleAdmin):
    in_menu = False
    list_display = ("line", "reference_value", state_column, "invoice", "problems")
    list_filter = ("state",)
    lookups = ("batch",)
    related, unloaded = ("reference__document",), ("request",)
    fields = (*list_display, "batch", "repeats_line", "divergent", "differences")

    @admin.display(description=_("note"))
    def invoice(self, row: BatchRow) -> str:
        if row.reference is None:
            return "-"
        status = display.state_badge(row.reference.document, "status")
        return display.link(display.page_url(Reference, row.reference_id), status)

    @admin.display(description=_("errors"))
    def problems(self, row: BatchRow) -> str:
        return format_html_join("", "<div>{}</div>", ((each["mensagem"],) for each in row.errors)) or "-"


@admin.register(AcbrBatch)
class AcbrBatchAdmin(ConsoleAdmin):
    in_menu = False
    list_display = ("created_at", "name", "size", company_column)
    list_filter = (PeriodFilter, EnvironmentFilter, CompanyFilter)
    related = ("profile__company",)
    fields = list_display

    def tables(self, request: HttpRequest, row: AcbrBatch) -> list[Table]:
        ids = row.document_ids
        parts = (ids[start : start + TABLE_ROWS] for start in range(0, len(ids), TABLE_ROWS))
        return [table_of(request, Document, pk__in=part, without=[company_column]) for part in parts]

    @admin.display(description=_("reference"))
    def name(self, row: AcbrBatch) -> str:
        return display.with_aside(row.reference or row.label or "-", row.get_kind_display())

    @admin.display(description=_("documents"))
    def size(self, row: AcbrBatch) -> int:
        return len(row.document_ids)
