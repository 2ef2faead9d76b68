"""What was said to the authorities, and what they answered."""

from datetime import datetime, timedelta
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from lxml import etree

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, table_of
from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, badge, company_column, state_column
from accounts.admin.lists import Concern, PeriodFilter
from accounts.templatetags import brazil
from issuance.admin.wording import ROUTES, VERDICTS, answer_column, event_name, explained_answer, numbering_of
from issuance.layouts.drafts import Kind
from issuance.layouts.parsing import parse_xml
from issuance.models import Attempt, Event, Exchange, Health, Reference

State = Attempt.State
# An offline note is due by the end of the next business day, which is never less than 24 hours away.
TO_TRANSMIT = timedelta(hours=24)
TO_CANCEL: dict[str, timedelta] = {Kind.NFE: timedelta(hours=24), Kind.NFCE: timedelta(hours=168)}
UNSETTLED = (State.REPLACED, State.SURPLUS)


class XmlAdmin(ConsoleAdmin):
    def readable(self, content: bytes) -> bytes:
        return etree.tostring(parse_xml(content), encoding="UTF-8", xml_declaration=False, pretty_print=True)


class MessageAdmin(XmlAdmin):
    texts = {"signed_xml": _("Signed XML"), "receipt": _("Receipt")}

    def tables(self, request: HttpRequest, row: Any) -> list[Table]:
        return [table_of(request, Exchange, subject=row.pk)]

    def links(self, row: Any) -> list[tuple[Any, str]]:
        document = getattr(row, "document", None)
        return [(_("Timeline"), display.page_url(Reference, document.reference_id))] if document else []


@admin.display(description=_("access key"))
def key_column(row: Any) -> str:
    return brazil.access_key(row.key) or "-"


def deadline_of(attempt: Attempt) -> datetime | None:
    if attempt.state == State.PENDING and attempt.offline:
        return attempt.document.issued_at + TO_TRANSMIT
    if attempt.state in UNSETTLED and attempt.kind in TO_CANCEL:
        return attempt.created_at + TO_CANCEL[attempt.kind]
    return None


@admin.register(Attempt)
class AttemptAdmin(MessageAdmin):
    in_menu = False
    list_display = ("numbering", "standing", answer_column, "route_taken", "of_document", company_column)
    related = ("document", "profile__company")
    fields: ClassVar[Any] = (
        *("numbering", "standing", explained_answer, key_column, "route_taken", company_column, "realm"),
        *("protocol", "digest", "created_at", "received_at", "tries", "due_at"),
    )
    concerns = (
        Concern(
            "contingency",
            _("Contingency still to settle"),
            _(
                "Notes to transmit, and replaced ones to cancel or void. Carimbo does it when the authorizer returns."
            ),
            lambda: (
                ~Q(state="authorized")
                & Q(state__in=(State.PENDING, *UNSETTLED))
                & ~Q(state=State.PENDING, emission_type=1)
            ),
            deadline=deadline_of,
        ),
    )

    @admin.display(description=_("attempt"))
    def numbering(self, row: Attempt) -> str:
        return display.with_aside(numbering_of(row), display.moment(row.created_at))

    @admin.display(description=_("state"))
    def standing(self, row: Attempt) -> str:
        if (deadline := deadline_of(row)) is None:
            return state_column(row)
        aside = _("deadline: %(moment)s") % {"moment": brazil.day_and_time(deadline)}
        return display.with_aside(state_column(row), aside)

    @admin.display(description=_("authorizer"))
    def route_taken(self, row: Attempt) -> str:
        return display.with_aside(row.authorizer, ROUTES[row.emission_type] if row.offline else "")

    @admin.display(description=_("issued document"))
    def of_document(self, row: Attempt) -> str:
        return display.with_aside(brazil.reais(row.document.total), row.document_id.hex)


@admin.register(Event)
class EventAdmin(MessageAdmin):
    list_display = ("name", state_column, "text", answer_column, company_column)
    list_filter = (PeriodFilter, "state")
    related = ("profile__company",)
    fields: ClassVar[Any] = (
        *("name", state_column, explained_answer, "text", key_column, "sequence", company_column),
        *("authorizer", "protocol", "received_at", "due_at"),
    )
    texts = {**MessageAdmin.texts, "found_xml": _("XML found at the authority")}

    @admin.display(description=_("event"))
    def name(self, row: Event) -> str:
        return display.with_aside(event_name(row.type), display.moment(row.created_at))


@admin.register(Exchange)
class ExchangeAdmin(XmlAdmin):
    in_menu = False
    list_display = ("started_at", "operation", "outcome", answer_column)
    fields: ClassVar[Any] = (
        "operation",
        "outcome",
        answer_column,
        "http_status",
        "started_at",
        "finished_at",
    )
    texts = {"response": _("Raw answer")}

    def links(self, row: Exchange) -> list[tuple[Any, str]]:
        return [(_("What it is about"), display.search_url(row.subject.hex))]

    @admin.display(description=_("verdict"))
    def outcome(self, row: Exchange) -> str:
        return badge(*VERDICTS.get(row.verdict, (row.verdict, NEUTRAL)))


@admin.register(Health)
class HealthAdmin(ConsoleAdmin):
    list_display = ("name", "realm", "standing", "since", "message")
    fields = (
        "authorizer",
        "kind",
        "state",
        "realm",
        "standing",
        "since",
        "checked_at",
        "failures",
        "message",
    )
    concerns = (
        Concern(
            "down",
            _("Authorizers that are down"),
            _("Notes go to contingency where the company allows it, and otherwise wait."),
            lambda: Q(available=False, state=""),
            BAD,
        ),
    )

    @admin.display(description=_("authorizer"))
    def name(self, row: Health) -> str:
        return str(row)

    @admin.display(description=_("state"))
    def standing(self, row: Health) -> str:
        if row.state:
            return badge(_("SVC active"), WAITING) if row.available else badge(_("SVC not active"), NEUTRAL)
        if not row.available:
            return badge(_("down"), BAD)
        return badge(_("failing; being checked"), WAITING) if row.failures else badge(_("answering"), GOOD)
