"""Lists whose cost does not grow with the table: newest first, paged by id, and never counted."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.db.models import BinaryField, Model, Q, QuerySet, UUIDField
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from accounts.encryption import EncryptedField
from accounts.ids import first_id_at
from accounts.models import Company, Environment, Profile

CURSOR = "pk__lt"
# More companies than this make a useless menu; each company's page links to its own lists.
MOST_COMPANIES = 15


def light(rows: QuerySet[Any], *related: str) -> QuerySet[Any]:
    """With those related rows, and without anyone's XML or secrets."""
    heavy: set[str] = set()
    for path in ("", *related):
        model, prefix = rows.model, ""
        for step in filter(None, path.split("__")):
            model, prefix = model._meta.get_field(step).related_model, f"{prefix}{step}__"
            heavy.update(prefix + name for name in _heavy_fields(model))
    return (rows.select_related(*related) if related else rows).defer(*heavy, *_heavy_fields(rows.model))


def _heavy_fields(model: type[Model]) -> list[str]:
    return [
        each.name for each in model._meta.concrete_fields if isinstance(each, BinaryField | EncryptedField)
    ]


def time_of(uid: UUID) -> datetime:
    return datetime.fromtimestamp(int.from_bytes(uid.bytes[:7]) / 10**6, timezone.get_current_timezone())


class UncountedList(ChangeList):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.title = capfirst(str(self.opts.verbose_name_plural))

    @property
    def column(self) -> str:
        return self.model_admin.paged_by(self.params)  # type: ignore[attr-defined]

    @property
    def cursor(self) -> str:
        return f"{self.column}__lt"

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return [f"-{self.column}"]

    def get_query_string(self, new_params: Any = None, remove: Any = None) -> str:
        """Changing a filter starts from the newest row again."""
        return super().get_query_string({self.cursor: None, **(new_params or {})}, remove)

    def get_results(self, request: HttpRequest) -> None:
        if any("\0" in value for value in self.params.values()):
            raise IncorrectLookupParameters
        found = list(self.queryset[: self.list_per_page + 1])
        self.result_list = found[: self.list_per_page]
        self.result_count = len(self.result_list)
        more = found[self.list_per_page :]
        self.older_url = self.get_query_string({self.cursor: getattr(found[-2], self.column)}) if more else ""
        self.newest_url = self.get_query_string() if self.cursor in self.params else ""
        self.full_result_count = None
        self.show_full_result_count = self.show_admin_actions = self.can_show_all = self.multi_page = False


@dataclass(frozen=True)
class Concern:
    """Rows that need a person's attention: a line on the dashboard, and a filter of their list."""

    name: str
    label: Any
    advice: Any
    condition: Callable[[], Q]
    tone: str = "waiting"
    deadline: Callable[[Any], datetime | None] | None = None


class Filter(admin.SimpleListFilter):
    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        self.model_admin = model_admin
        super().__init__(request, params, model, model_admin)

    def condition(self, value: str) -> Q:
        raise NotImplementedError

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if (value := self.value()) is None:
            return queryset
        if value not in [str(choice) for choice, _label in self.lookup_choices]:
            raise IncorrectLookupParameters
        return queryset.filter(self.condition(value))


class ConcernFilter(Filter):
    title, parameter_name = _("attention"), "attention"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(each.name, each.label) for each in model_admin.concerns]

    def condition(self, value: str) -> Q:
        return next(each.condition() for each in self.model_admin.concerns if each.name == value)


class PeriodFilter(Filter):
    title, parameter_name = _("period"), "days"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("1", _("Last 24 hours")), ("7", _("Last 7 days")), ("30", _("Last 30 days"))]

    def condition(self, value: str) -> Q:
        since = timezone.now() - timedelta(days=int(value))
        by_id = isinstance(self.model_admin.opts.pk, UUIDField)
        return Q(pk__gte=first_id_at(since)) if by_id else Q(at__gte=since)


def of_profiles(path: str, **condition: Any) -> Q:
    """By a list of ids, from which the database can tell whether to use the company's index or the newest rows."""
    return Q(**{f"{path}__in": list(Profile.objects.filter(**condition).values_list("pk", flat=True))})


class EnvironmentFilter(Filter):
    title, parameter_name = _("environment"), "environment"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return Environment.choices

    def condition(self, value: str) -> Q:
        return of_profiles(self.model_admin.profile_path, environment=value)


class CompanyFilter(Filter):
    title, parameter_name = _("company"), "company"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        companies = Company.objects.order_by("legal_name")
        if (chosen := self.value()) is not None:
            if not (chosen.isdecimal() and (found := companies.filter(pk=chosen[:18]).first())):
                raise IncorrectLookupParameters
            return [(chosen, found.legal_name)]
        few = list(companies.values_list("pk", "legal_name")[: MOST_COMPANIES + 1])
        return [] if few[MOST_COMPANIES:] else [(str(pk), name) for pk, name in few]

    def condition(self, value: str) -> Q:
        page = self.model_admin
        own = of_profiles(page.profile_path, company=int(value))
        if not page.company_index:
            return own
        # Otherwise, for a company that has stopped, the database would walk back through everyone's newer rows.
        ids = page.model._default_manager.order_by("-pk").values_list("pk", flat=True)
        profiles = Profile.objects.filter(company=int(value))
        newest = [
            pk
            for each in profiles
            for part in page.company_index
            for pk in ids.filter(part, profile=each)[:1]
        ]
        return own & Q(pk__lte=max(newest)) if newest else Q(pk__in=[])
