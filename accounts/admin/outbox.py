"""Webhooks, their deliveries, and mail."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, table_of
from accounts.admin.display import BAD, GOOD, NEUTRAL, badge, company_column, search_url, state_column
from accounts.admin.lists import Concern, Filter, PeriodFilter
from accounts.admin.operations import Operation
from accounts.masking import host_only
from accounts.models import Delivery, DeliveryTry, Endpoint, Mail
from accounts.outbox.webhooks import public_event_id, redeliver


class OutgoingStateFilter(Filter):
    title, parameter_name = _("state"), "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return Delivery.State.choices

    def condition(self, value: str) -> Q:
        return Q(due_at__isnull=False) if value == Delivery.State.PENDING else Q(state=value)


def _subject_links(row: Delivery | Mail) -> list[tuple[Any, str]]:
    return [(_("What it is about"), search_url(row.subject))] if len(row.subject) >= 32 else []


@admin.register(Endpoint)
class EndpointAdmin(ConsoleAdmin):
    list_display = ("__str__", "host", "standing", "account", "environment", company_column)
    list_filter = ("environment", "style")
    lookups = ("account",)
    related = ("account", "profile__company")
    fields = ("description", "host", "standing", "account", "environment", company_column, "style", "events")
    concerns = (
        Concern(
            "failing",
            _("Failing webhooks"),
            _("The client's server is not taking events. Each is tried for a day."),
            lambda: Q(failing_since__isnull=False, active=True),
        ),
    )

    def rows(self) -> Any:
        return Endpoint.objects.select_related(*self.related).defer(
            "secret", "previous_secret", "header_value", "profile__csc", "profile__technical_contact"
        )

    def tables(self, request: HttpRequest, row: Endpoint) -> list[Table]:
        more_url = display.list_url(Delivery, endpoint=row.pk)
        return [table_of(request, Delivery, endpoint=row, more_url=more_url, without=["webhook"])]

    @admin.display(description=_("URL"))
    def host(self, row: Endpoint) -> str:
        return host_only(row.url)

    @admin.display(description=_("state"))
    def standing(self, row: Endpoint) -> str:
        if not row.active:
            return badge(_("deleted") if row.deleted_at else _("switched off"), NEUTRAL)
        if row.failing_since:
            return display.with_aside(badge(_("failing since"), BAD), display.moment(row.failing_since))
        return badge(_("working"), GOOD)


class Redeliver(Operation):
    name, label, done = "redeliver", _("Deliver again"), _("A new delivery is queued.")
    consequence = _("The client's server gets the same body again, under the same event id.")

    def is_available(self) -> bool:
        return bool(self.row.endpoint.active)

    def commit(self, **values: Any) -> None:
        redeliver(self.row)


class TryColumns(ConsoleAdmin):
    list_display = ("at", "http_status", "milliseconds", "error", "response")


@admin.register(Delivery)
class DeliveryAdmin(ConsoleAdmin):
    list_display = ("created_at", "event", state_column, "try_count", "webhook", company_column)
    list_filter = (OutgoingStateFilter, PeriodFilter)
    lookups = ("endpoint",)
    related = ("endpoint", "profile__company")
    fields = (
        *("event", "public_event_id", state_column, "endpoint", company_column),
        *("created_at", "finished_at", "due_at", "content"),
    )
    operations = (Redeliver,)

    def links(self, row: Delivery) -> list[tuple[Any, str]]:
        return _subject_links(row)

    def tables(self, request: HttpRequest, row: Delivery) -> list[Table]:
        return [TryColumns(DeliveryTry, self.admin_site).table(row.tries.all())]

    @admin.display(description=_("webhook"))
    def webhook(self, row: Delivery) -> str:
        return str(row.endpoint)

    @admin.display(description=_("event id"))
    def public_event_id(self, row: Delivery) -> str:
        return public_event_id(row.event_id)

    @admin.display(description=_("body"))
    def content(self, row: Delivery) -> str:
        return display.json_block(json.loads(bytes(row.body)))


@admin.register(Mail)
class MailAdmin(ConsoleAdmin):
    """Without the text, since an invitation's link is a secret."""

    list_display = ("created_at", "title", "addresses", state_column, company_column)
    list_filter = (OutgoingStateFilter, PeriodFilter)
    related = ("profile__company",)
    fields = (
        *("title", "addresses", state_column, "error", "try_count", company_column),
        *("created_at", "finished_at", "due_at"),
    )

    def links(self, row: Mail) -> list[tuple[Any, str]]:
        return _subject_links(row)

    @admin.display(description=_("recipients"))
    def addresses(self, row: Mail) -> str:
        answers = ((address, row.outcomes.get(address, "")) for address in row.recipients)
        return format_html_join("", '<div>{}<small class="aside">{}</small></div>', answers)
