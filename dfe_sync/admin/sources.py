"""Mailboxes, servers, buckets and uploads, without their credentials."""

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, table_of
from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, company_column
from accounts.admin.lists import CompanyFilter, Concern
from dfe_sync.models import FileResult, Source

State = Source.State
TONES: dict[str, str] = {
    State.RESTING: GOOD,
    State.FINISHED: GOOD,
    State.RETRYING: WAITING,
    State.FAULTY: BAD,
}


@admin.register(Source)
class SourceAdmin(ConsoleAdmin):
    list_display = ("__str__", "standing", "failures", "last_turn_at", "due_at", company_column)
    list_filter = ("kind", "state", CompanyFilter)
    related = ("profile__company",)
    fields = (
        *("name", "kind", "standing", company_column, "host", "port", "security", "bucket", "folder"),
        *("failures", "last_turn_at", "caught_up_at", "due_at"),
    )
    concerns = (
        Concern(
            "faulty",
            _("Sources paused by a fault"),
            _("The client must correct the address or the credentials."),
            lambda: Q(state=State.FAULTY),
        ),
    )

    def tables(self, request: HttpRequest, row: Source) -> list[Table]:
        return [
            table_of(request, FileResult, source=row, more_url=display.list_url(FileResult, source=row.pk))
        ]

    @admin.display(description=_("state"))
    def standing(self, row: Source) -> str:
        return display.with_aside(
            display.badge(row.get_state_display(), TONES.get(row.state, NEUTRAL)), row.reason
        )


@admin.register(FileResult)
class FileResultAdmin(ConsoleAdmin):
    in_menu = False
    list_display = ("name", "outcome", "message", "key", "read_at")
    list_filter = ("outcome",)
    lookups = ("source",)
    fields = (*list_display, "source")
