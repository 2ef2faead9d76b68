"""The NSU queue: its status page, streams, gaps and switches."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, page_of, table_of
from accounts.admin.charts import Series, column_chart
from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, badge, company_column
from accounts.admin.lists import Concern, light
from accounts.admin.operations import Operation
from accounts.models import Profile
from accounts.templatetags import brazil
from dfe_sync.models import Gap, Pass, Source, Stream, Subscription
from dfe_sync.streams import queue
from dfe_sync.streams.status import State, statuses_of
from issuance.admin.wording import answer_column
from issuance.layouts import tax_ids

COMPANIES_PER_PAGE = 20
PASSES_CHARTED = 40
STATE_TONES = {
    **dict.fromkeys((State.RUNNING, State.RESTING), GOOD),
    **dict.fromkeys((State.BLOCKED, State.PAUSED), BAD),
    State.HELD: WAITING,
}


class Pause(Operation):
    name, label, done = "pause_stream", _("Pause the stream"), _("The stream is paused.")
    consequence = _("Downloading stops for every account that shares this CNPJ, until someone resumes it.")

    def is_available(self) -> bool:
        return not self.row.held

    def commit(self, **values: Any) -> None:
        queue.pause(self.row)


class Resume(Operation):
    name, label, done = "resume_stream", _("Resume the stream"), _("The stream is resumed.")
    consequence = _("It rejoins the queue once any wait that the authority requires is over.")

    def is_available(self) -> bool:
        return bool(self.row.held)

    def commit(self, **values: Any) -> None:
        queue.resume(self.row)


def pass_charts() -> list[dict[str, Any]]:
    passes = list(Pass.objects.order_by("-started_at")[:PASSES_CHARTED])[::-1]
    labels = [display.moment(each.started_at) for each in passes]
    charted = (
        (_("Duration of each pass, in seconds"), [each.seconds for each in passes]),
        (_("Connections in each pass"), [each.connections for each in passes]),
    )
    return [column_chart(title, labels, [Series(title, NEUTRAL, values)]) for title, values in charted]


@admin.register(Stream)
class StreamAdmin(ConsoleAdmin):
    list_display = ("name", "standing", "cursor", "max_nsu", answer_column)
    list_filter = ("service", "realm")
    fields = (*list_display, "answered_at", "failures", "not_before", "blocked_until")
    operations = (Pause, Resume)
    concerns = (
        Concern(
            "blocked",
            _("Streams blocked or refused by the authority"),
            _("A block lasts an hour. Its usual cause is another program that downloads for the same CNPJ."),
            lambda: Q(blocked_until__gt=timezone.now()) | Q(wait=Stream.Wait.REFUSED, due_at__isnull=False),
            BAD,
        ),
        Concern(
            "held",
            _("Streams paused by an operator"),
            _("Nothing is downloaded until someone resumes them."),
            lambda: Q(held=True),
        ),
    )

    def list_links(self, request: HttpRequest) -> list[tuple[Any, str]]:
        return self.links(None)

    def links(self, row: Any) -> list[tuple[Any, str]]:
        return [(_("NSU queue"), display.admin_url(Stream, "queue"))]

    def tables(self, request: HttpRequest, row: Stream) -> list[Table]:
        return [table_of(request, Subscription, stream=row), table_of(request, Gap, stream=row)]

    def get_urls(self) -> list[Any]:
        return [self.route("queue/", self.queue_view, "queue"), *super().get_urls()]

    def queue_view(self, request: HttpRequest) -> HttpResponse:
        typed = request.GET.get("company", "").replace("\0", "").strip()
        downloading = Profile.objects.filter(
            Q(sync_nfe=True) | Q(sync_cte=True) | Q(sync_nfse=True), active=True
        )
        named = Q(company__legal_name__icontains=typed) | Q(company__tax_id__startswith=tax_ids.clean(typed))
        profiles = light(downloading.filter(named), "company").order_by("company__legal_name", "pk")
        page = Paginator(profiles, COMPANIES_PER_PAGE).get_page(request.GET.get("page"))
        statuses = [each for each in statuses_of(list(page)) if each.enabled]
        sources = page_of(Source)
        polled = sources.rows().exclude(kind=Source.Kind.UPLOAD).order_by("-failures", "due_at")
        return self.render(
            request,
            "queue",
            title=_("NSU queue"),
            company=typed,
            page=page,
            rows=[(each, STATE_TONES.get(each.state, NEUTRAL)) for each in statuses],
            charts=pass_charts(),
            sources=sources.table(
                polled if sources.has_view_permission(request) else [],
                _("Other sources"),
                display.list_url(Source),
            ),
        )

    @admin.display(description=_("stream"))
    def name(self, row: Stream) -> str:
        name = f"{row.get_service_display()} {brazil.tax_id(row.tax_id)}"
        return display.with_aside(name, row.get_realm_display())

    @admin.display(description=_("state"))
    def standing(self, row: Stream) -> str:
        if row.held:
            return badge(State.HELD.label, WAITING)
        return row.get_wait_display() or "-"


@admin.register(Subscription)
class SubscriptionAdmin(ConsoleAdmin):
    in_menu = False
    list_display = (company_column, "service", "problem")
    related = ("profile__company",)
    fields = (*list_display, "stream", "due_at")
    concerns = (
        Concern(
            "paused",
            _("Downloads paused by a fault"),
            _("Usually the certificate. Each resumes by itself once its cause is mended."),
            lambda: ~Q(problem=""),
        ),
    )


@admin.register(Gap)
class GapAdmin(ConsoleAdmin):
    list_display = ("stream", "first", "last", "remaining", "unavailable", "found_at", "closed_at")
    related = ("stream",)
    fields = (*list_display, "due_at")
    concerns = (
        Concern(
            "open",
            _("Open NSU gaps"),
            _("The cursor passed these NSUs. Carimbo fetches them one by one, within the hourly quota."),
            lambda: Q(closed_at=None),
        ),
    )
