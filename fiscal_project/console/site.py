"""The admin site. Django loads this module before any page, so those are imported late."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.translation import gettext_lazy as _

MENU = ("issuance", "dfe_sync", "accounts")
FIRST_IN_MENU = ("Reference", "Stream", "Received", "Alarm", "RefusedRequest", "IdempotencyRecord")


class ConsoleSite(admin.AdminSite):
    site_header = site_title = "Carimbo"
    index_title = _("Dashboard")
    index_template = "admin/console/dashboard.html"
    site_url = None
    enable_nav_sidebar = False  # the lists need its width; the menu is on the dashboard

    def has_permission(self, request: HttpRequest) -> bool:
        """The admin shows every account, so a client's user is kept out whatever flags it has."""
        return super().has_permission(request) and getattr(request.user, "account_id", None) is None

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        if model_or_iterable not in (Group, (Group,)):  # `migrate` sets the groups' permissions
            super().register(model_or_iterable, admin_class, **options)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = sorted(super().get_app_list(request, app_label), key=lambda app: MENU.index(app["app_label"]))
        for app in apps:
            app["models"].sort(key=lambda model: model["object_name"] not in FIRST_IN_MENU)
            for model in app["models"]:
                if model["object_name"] == "Stream":
                    model.update(name=_("NSU queue"), admin_url=reverse("admin:dfe_sync_stream_queue"))
        return apps

    def get_urls(self) -> list[Any]:
        from fiscal_project.console.search import search_view

        return [path("search/", self.admin_view(search_view), name="search"), *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        from fiscal_project.console.dashboard import dashboard

        return super().index(request, dashboard(request))
