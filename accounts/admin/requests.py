"""Idempotency snapshots, refused requests and alarms."""

import json
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table
from accounts.admin.display import (
    BAD,
    GOOD,
    NEUTRAL,
    WAITING,
    badge,
    company_column,
    json_block,
    moment,
    search_url,
)
from accounts.admin.lists import CompanyFilter, Concern, PeriodFilter
from accounts.admin.operations import Operation
from accounts.alarms import resolve_alarms
from accounts.models import Alarm, IdempotencyRecord, IdempotencyRepeat, RefusedRequest


@admin.display(description=_("HTTP status"))
def http_status(row: Any) -> str:
    return badge(row.status, BAD if row.status >= 400 else GOOD)


@admin.display(description=_("request, redacted"))
def request_column(row: Any) -> str:
    return json_block(row.request_body)


class RepeatColumns(ConsoleAdmin):
    list_display = ("at", "answer", "differing", "request_id")

    @admin.display(description=_("answer"))
    def answer(self, row: IdempotencyRepeat) -> str:
        return badge(_("conflict"), BAD) if row.conflict else badge(_("replayed"), GOOD)

    @admin.display(description=_("fields that differed"))
    def differing(self, row: IdempotencyRepeat) -> Any:
        return (", ".join(row.differences) or _("a masked or shortened value")) if row.conflict else "-"


def _repeats(conflict: bool) -> Subquery:
    """A subquery, so that only the rows on the page are counted."""
    rows = IdempotencyRepeat.objects.filter(record=OuterRef("pk"), conflict=conflict)
    return Subquery(rows.values("record").annotate(count=Count("pk")).values("count"))


@admin.register(IdempotencyRecord)
class SnapshotAdmin(ConsoleAdmin):
    list_display = ("key", "scope", "route", http_status, "replays", "conflicts", "window", "created_at")
    list_filter = (PeriodFilter,)
    related, unloaded = ("account",), ("request_body",)
    fields = (
        *("key", "scope", "route", "created_at", "request_id", "creation", "window", "replays", "conflicts"),
        *(http_status, "stored_response", request_column),
    )

    def rows(self) -> QuerySet[IdempotencyRecord]:
        return super().rows().annotate(replay_count=_repeats(False), conflict_count=_repeats(True))

    def tables(self, request: HttpRequest, row: IdempotencyRecord) -> list[Table]:
        columns, repeats = RepeatColumns(IdempotencyRepeat, self.admin_site), row.repeats.order_by("-pk")
        return [
            columns.table(repeats.filter(conflict=True), _("Conflicts"), without=["answer"]),
            columns.table(repeats.filter(conflict=False), _("Replays"), without=["answer", "differing"]),
        ]

    @admin.display(description=_("scope"))
    def scope(self, row: IdempotencyRecord) -> str:
        return display.with_aside(row.account, row.get_environment_display())

    @admin.display(description=_("Replays"))
    def replays(self, row: Any) -> int:
        return row.replay_count or 0

    @admin.display(description=_("Conflicts"))
    def conflicts(self, row: Any) -> object:
        return badge(row.conflict_count, BAD) if row.conflict_count else 0

    @admin.display(description=_("window"))
    def window(self, row: IdempotencyRecord) -> str:
        now = timezone.now()
        if row.deadline and now < row.deadline:
            name, until = badge(_("the first request is still running"), WAITING), row.deadline
        elif row.holds_key and now < row.exclusive_until:
            name, until = badge(_("replays, and refuses any other body"), GOOD), row.exclusive_until
        else:
            name, until = badge(_("replays; another body is a new request"), NEUTRAL), row.kept_until
        return display.with_aside(name, _("until %(moment)s") % {"moment": moment(until)})

    @admin.display(description=_("what it created"))
    def creation(self, row: IdempotencyRecord) -> str:
        return display.link(search_url(row.resource_id), row.resource_id)

    @admin.display(description=_("stored response"))
    def stored_response(self, row: IdempotencyRecord) -> str:
        return json_block(json.loads(row.response or b"null"))


@admin.register(RefusedRequest)
class RefusedRequestAdmin(ConsoleAdmin):
    list_display = ("at", http_status, "route_of", "reference", "account", "environment")
    list_filter = (PeriodFilter, "environment")
    lookups = ("account",)
    related, unloaded = ("account",), ("request_body", "response_body")
    fields = (
        *("at", "request_id", "account", "environment", "dialect", "route_of", "reference"),
        *(http_status, "answer", request_column),
    )

    @admin.display(description=_("route"))
    def route_of(self, row: RefusedRequest) -> str:
        return f"{row.method} {row.path}"

    @admin.display(description=_("response"))
    def answer(self, row: RefusedRequest) -> str:
        return json_block(row.response_body)


class ResolutionForm(forms.Form):
    note = forms.CharField(label=_("What was done"), max_length=500, widget=forms.Textarea({"rows": 3}))


class Resolve(Operation):
    name, label, done = "resolve_alarm", _("Resolve the alarm"), _("The alarm is resolved.")
    consequence = _("This only closes the alarm. If Carimbo meets the cause again, it raises another.")
    form_class = ResolutionForm

    def is_available(self) -> bool:
        return self.row.resolved_at is None

    def commit(self, **values: Any) -> None:
        resolve_alarms(self.row.subject, self.row.kind)


@admin.register(Alarm)
class AlarmAdmin(ConsoleAdmin):
    list_display = ("raised_at", "standing", "message", company_column)
    list_filter = (CompanyFilter,)
    related = ("profile__company",)
    fields = ("message", "standing", "kind", company_column, "raised_at", "resolved_at")
    operations = (Resolve,)
    concerns = (
        Concern(
            "open",
            _("Open alarms"),
            _("Carimbo cannot put these right by itself."),
            lambda: Q(resolved_at=None),
            BAD,
        ),
    )

    def links(self, row: Alarm) -> list[tuple[Any, str]]:
        found = [(_("What it is about"), search_url(row.subject))] if len(row.subject) >= 32 else []
        return (
            [*found, (_("company"), display.page_url(row.profile, row.profile.pk))] if row.profile else found
        )

    @admin.display(description=_("state"))
    def standing(self, row: Alarm) -> str:
        return badge(_("resolved"), NEUTRAL) if row.resolved_at else badge(_("unresolved"), BAD)
