"""Received documents, and the files that each is made of."""

from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, table_of
from accounts.admin.display import company_column
from accounts.admin.lists import CompanyFilter, EnvironmentFilter, PeriodFilter
from accounts.templatetags import brazil
from dfe_sync.models import Lookup, Piece, Received, Role
from issuance.admin.messages import XmlAdmin, key_column
from issuance.admin.wording import answer_column, event_name


@admin.register(Received)
class ReceivedAdmin(ConsoleAdmin):
    list_display = ("note", "standing", "issuer", "recipient", "amount", company_column)
    list_filter = ("kind", "status", "trust", "complete", PeriodFilter, EnvironmentFilter, CompanyFilter)
    company_index = (Q(),)
    lookups = ("issuer_tax_id", "recipient_tax_id")
    related = ("profile__company",)
    fields = (
        *("note", key_column, "standing", "issuer", "recipient", "amount", company_column, "parts_played"),
        *("complete", "origin", "protocol", "authorized_at", "manifestation", "cancellation_reason"),
        *("letter_text", "created_at"),
    )

    def links(self, row: Received) -> list[tuple[Any, str]]:
        return [("XML", display.admin_url(Piece, "text", row.piece_id, "content"))] if row.piece_id else []

    def tables(self, request: HttpRequest, row: Received) -> list[Table]:
        return [table_of(request, Piece, key=row.key, profile=row.profile_id, without=[company_column])]

    @admin.display(description=_("note"))
    def note(self, row: Received) -> str:
        number = "/".join(str(part) for part in (row.series, row.number) if part)
        return display.with_aside(f"{row.get_kind_display()} {number}", brazil.day_and_time(row.issued_at))

    @admin.display(description=_("status"))
    def standing(self, row: Received) -> str:
        doubt = "" if row.confirmed else row.get_trust_display()
        return display.with_aside(display.state_badge(row, "status"), doubt)

    @admin.display(description=_("issuer"))
    def issuer(self, row: Received) -> str:
        return display.with_aside(row.issuer_name or "-", brazil.tax_id(row.issuer_tax_id))

    @admin.display(description=_("recipient"))
    def recipient(self, row: Received) -> str:
        return display.with_aside(row.recipient_name or "-", brazil.tax_id(row.recipient_tax_id))

    @admin.display(description=_("total"))
    def amount(self, row: Received) -> str:
        return brazil.reais(row.total) or "-"

    @admin.display(description=_("the company's roles"))
    def parts_played(self, row: Received) -> str:
        return ", ".join(str(Role(role).label) for role in row.role_list) or "-"


@admin.register(Piece)
class PieceAdmin(XmlAdmin):
    list_display = ("created_at", "what", "origin", "nsu", "confirmed", company_column)
    list_filter = ("form", PeriodFilter, CompanyFilter)
    company_index = (Q(),)
    related = ("profile__company",)
    fields: ClassVar[Any] = (
        *list_display,
        *(key_column, "origin_detail", "error", "text", "signature_valid", "digest_agrees", "key_agrees"),
    )
    texts = {"content": "XML"}

    @admin.display(description=_("form"))
    def what(self, row: Piece) -> str:
        return display.with_aside(row.get_form_display(), event_name(row.event_type) or row.error)


@admin.register(Lookup)
class LookupAdmin(ConsoleAdmin):
    in_menu = False
    list_display = (key_column, "outcome", answer_column, "due_at", company_column)
    related = ("profile__company",)
    fields = (*list_display, "remembered_until")
