"""Series, and what became of each number."""

from collections.abc import Container
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, page_of, table_of
from accounts.admin.display import company_column, state_column
from accounts.admin.lists import CompanyFilter, EnvironmentFilter, Filter, PeriodFilter
from issuance.admin.messages import MessageAdmin
from issuance.admin.wording import answer_column, explained_answer
from issuance.models import Counter, Document, Jump, Number, Voiding

UNUSED = "unused"


@admin.display(description=_("series"))
def series_column(row: Any) -> str:
    counter = row if isinstance(row, Counter) else row.counter
    return f"{counter.get_kind_display()} {counter.series}"


@admin.display(description=_("company"))
def owner_column(row: Any) -> str:
    return display.company_of(row.counter.profile)


class NumberStateFilter(Filter):
    title, parameter_name = _("state"), "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(UNUSED, _("every gap, voided or not")), *Number.State.choices]

    def condition(self, value: str) -> Q:
        unused = Q() if value == Number.State.HELD else ~Q(state="held")  # the partial index's condition
        return unused if value == UNUSED else unused & Q(state=value)


@admin.register(Counter)
class CounterAdmin(ConsoleAdmin):
    list_display = (series_column, "next_number", "owned", "realm", company_column)
    list_filter = ("kind", EnvironmentFilter, CompanyFilter)
    related = ("profile__company",)
    fields = list_display

    def links(self, row: Counter) -> list[tuple[Any, str]]:
        return [(_("Every number"), display.list_url(Number, counter=row.pk))]

    def tables(self, request: HttpRequest, row: Counter) -> list[Table]:
        numbers, known = page_of(Number), [series_column, owner_column, company_column]
        gaps = numbers.rows().filter(~Q(state="held"), counter=row).order_by("-pk")
        more_url = display.list_url(Number, counter=row.pk, state=UNUSED)
        return [
            numbers.table(gaps, _("Gaps in the numbering"), more_url, known),
            table_of(request, Jump, counter=row, without=known),
            table_of(request, Voiding, counter=row, without=known),
        ]


@admin.register(Number)
class NumberAdmin(ConsoleAdmin):
    list_display = ("number", series_column, state_column, "reason", "changed_at", owner_column)
    list_filter = (NumberStateFilter,)
    lookups = ("counter", "number__lt")
    related = ("counter__profile__company",)
    fields = (*list_display, "from_caller")

    def paged_by(self, filters: Container[str]) -> str:
        return "number" if "counter" in filters else "pk"

    def links(self, row: Number) -> list[tuple[Any, str]]:
        pages = ((_("Timeline"), Document, row.document_id), (_("Voiding"), Voiding, row.voiding_id))
        return [(label, display.page_url(model, pk)) for label, model, pk in pages if pk]


@admin.register(Jump)
class JumpAdmin(ConsoleAdmin):
    in_menu = False
    list_display = ("first", "last", series_column, "reason", "created_at", owner_column)
    related = ("counter__profile__company",)
    fields = list_display


@admin.register(Voiding)
class VoidingAdmin(MessageAdmin):
    list_display = ("first", "last", series_column, state_column, answer_column, "created_at", company_column)
    list_filter = ("state", PeriodFilter, CompanyFilter)
    related = ("counter", "profile__company")
    fields: ClassVar[Any] = (
        *("first", "last", series_column, state_column, explained_answer, "justification", "automatic"),
        *(company_column, "protocol", "created_at", "received_at", "due_at"),
    )
