"""What every page of the admin has in common. Nothing is deleted, and nothing is edited unless a page says so."""

from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from django.contrib import admin, messages
from django.contrib.admin.utils import display_for_field, display_for_value, label_for_field, lookup_field
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from accounts.admin.display import admin_url, link, page_url
from accounts.admin.lists import CURSOR, Concern, ConcernFilter, UncountedList, light
from accounts.admin.operations import Operation
from accounts.models import User

TABLE_ROWS = 25


@dataclass(frozen=True)
class Table:
    title: Any
    headings: list[Any]
    rows: list[list[Any]]
    cut_short: bool = False
    more_url: str = ""


class ConsoleAdmin(admin.ModelAdmin):
    change_list_template = "admin/console/list.html"
    change_form_template = "admin/console/row.html"
    actions = None
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    # Named one by one, so that a secret added to a model is not shown by default.
    fields: ClassVar[Any] = ()

    related: tuple[str, ...] = ()
    unloaded: tuple[str, ...] = ()  # large columns that only the row's own page shows
    profile_path = "profile"
    # For a large table with an index of profile, then these conditions' column if they have one, then id.
    company_index: tuple[Q, ...] = ()
    lookups: tuple[str, ...] = ()  # filters that other pages link to
    concerns: tuple[Concern, ...] = ()
    operations: tuple[type[Operation], ...] = ()
    texts: dict[str, Any] = {}  # columns that can be read raw, and their labels
    in_menu = True

    # Permissions

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def may_operate(self, request: HttpRequest) -> bool:
        """Django's "change" permission grants a model's operations."""
        return super().has_change_permission(request)

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return super().get_model_perms(request) if self.in_menu else {}

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django would filter by any column, which scans, and reveals a secret one letter at a time."""
        named = (each for each in self.list_filter if isinstance(each, str))
        parameters = (getattr(each, "parameter_name", None) for each in (ConcernFilter, *self.list_filter))
        return lookup in (CURSOR, *self.lookups, *parameters, *(f"{name}__exact" for name in named))

    # Lists

    def rows(self) -> QuerySet[Any]:
        return light(self.model._default_manager.all(), *self.related).defer(*self.unloaded)

    def paged_by(self, filters: Container[str]) -> str:
        """A column that is unique among the rows that these filters leave."""
        return "pk"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.rows()

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[UncountedList]:
        return UncountedList

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [ConcernFilter, *self.list_filter]

    def list_links(self, request: HttpRequest) -> list[tuple[Any, str]]:
        return []

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"links": self.list_links(request)})

    def table(
        self, rows: Iterable[Any], title: Any = None, more_url: str = "", without: Sequence[Any] = ()
    ) -> Table:
        """The first of these rows in the list's own columns, for another page."""
        found = list(rows[: TABLE_ROWS + 1] if isinstance(rows, QuerySet) else rows)
        columns: list[Any] = [each for each in self.list_display if each not in without]
        cells = [[self._cell(row, column) for column in columns] for row in found[:TABLE_ROWS]]
        if self.admin_site.is_registered(self.model):
            for row, shown in zip(found, cells, strict=False):
                shown[0] = link(page_url(row, row.pk), shown[0])
        headings = [capfirst(str(label_for_field(column, self.model, self))) for column in columns]
        title = title or capfirst(self.opts.verbose_name_plural)
        return Table(title, headings, cells, len(found) > TABLE_ROWS, more_url)

    def _cell(self, row: Model, column: Any) -> Any:
        field, _attribute, value = lookup_field(column, row, self)
        return display_for_field(value, field, "-") if field else display_for_value(value, "-")

    # A row's page

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[Any, ...]:
        return tuple(self.readonly_fields or self.fields)

    def tables(self, request: HttpRequest, row: Any) -> list[Table]:
        return []

    def links(self, row: Any) -> list[tuple[Any, str]]:
        """Labels and URLs of the pages to go on to."""
        return []

    def page_context(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        operations = self.operations if self.may_operate(request) else ()
        offered = [kind(row, cast(User, request.user)) for kind in operations]
        return {
            "title": f"{capfirst(self.opts.verbose_name)}: {row}",
            "subtitle": None,
            "operations": [
                (each, admin_url(row, "operate", row.pk, each.name))
                for each in offered
                if each.is_available()
            ],
            "links": [*self.links(row), *self.text_links(row)],
            "tables": [table for table in self.tables(request, row) if table.rows],
        }

    def text_links(self, row: Any) -> list[tuple[Any, str]]:
        return [
            (label, admin_url(row, "text", row.pk, name))
            for name, label in self.texts.items()
            if getattr(row, name)
        ]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **options: Any) -> Any:  # type: ignore[override]
        if options.get("obj"):
            context.update(self.page_context(request, options["obj"]))
        return super().render_change_form(request, context, **options)

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        """Django opens a transaction even to read, and on SQLite that would hold up every note."""
        view = super().changeform_view if request.method == "POST" else self._changeform_view  # type: ignore[attr-defined]
        return view(request, object_id, form_url, extra_context)

    # Further pages

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<str:pk>/do/<slug:name>/", self.operation_view, "operate"),
            self.route("<str:pk>/text/<slug:name>/", self.text_view, "text"),
            *super().get_urls(),
        ]

    def route(self, pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
        def for_viewers(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if not self.has_view_permission(request):
                raise PermissionDenied
            return view(request, **arguments)

        name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(for_viewers), name=name)

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        request.current_app = self.admin_site.name
        context = {**self.admin_site.each_context(request), "opts": self.opts, **context}
        return TemplateResponse(request, f"admin/console/{template}.html", context)

    def row_or_404(self, request: HttpRequest, pk: str) -> Any:
        if (row := self.get_object(request, pk)) is None:
            raise Http404
        return row

    def operation_view(self, request: HttpRequest, pk: str, name: str) -> HttpResponse:
        if not self.may_operate(request):
            raise PermissionDenied
        row = self.row_or_404(request, pk)
        if (kind := {each.name: each for each in self.operations}.get(name)) is None:
            raise Http404
        operation, back = kind(row, cast(User, request.user)), page_url(row, row.pk)
        if not operation.is_available():
            messages.warning(request, _("Nothing was done: the state has changed, and no longer allows it."))
            return redirect(back)
        form = operation.form(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                level, text = operation.perform(form.cleaned_data)
            except ValidationError as error:
                form.add_error(None, error)
            else:
                self.message_user(request, text, level)
                return redirect(back)
        facts = {"operation": operation, "form": form, "row": row, "back": back}
        return self.render(request, "confirm", title=operation.label, summary=self.table([row]), **facts)

    def readable(self, content: bytes) -> bytes:
        return content

    def text_view(self, request: HttpRequest, pk: str, name: str) -> HttpResponse:
        """Always as text: what an authority or a stranger wrote is never run by the browser."""
        if name not in self.texts:
            raise Http404
        row = self.row_or_404(request, pk)
        content = bytes(getattr(row, name))
        if "exact" in request.GET:
            return HttpResponse(content, "text/plain; charset=utf-8")
        with suppress(ValueError):
            content = self.readable(content)
        facts = {"row": row, "back": page_url(row, row.pk), "text": content.decode(errors="replace")}
        return self.render(request, "text", title=self.texts[name], **facts)


def page_of(model: type[Model]) -> ConsoleAdmin:
    return cast(ConsoleAdmin, admin.site.get_model_admin(model))


def table_of(
    request: HttpRequest,
    model: type[Model],
    *,
    more_url: str = "",
    without: Sequence[Any] = (),
    **condition: Any,
) -> Table:
    """The newest such rows of another page, if this user may see them."""
    page = page_of(model)
    rows = page.rows().filter(**condition).order_by("-pk") if page.has_view_permission(request) else []
    return page.table(rows, more_url=more_url, without=without)
