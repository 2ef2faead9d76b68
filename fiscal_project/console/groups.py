"""The two groups of staff, kept in step with the admin's pages at each `migrate`."""

from typing import Any

from django.apps import apps as installed
from django.apps.registry import Apps
from django.contrib import admin
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import connection

from accounts.admin.base import ConsoleAdmin

SUPPORT, OPERATOR = "Support (read-only)", "Operator"


def ensure_groups(apps: Apps = installed, **signal: Any) -> None:
    if Group.permissions.through._meta.db_table not in connection.introspection.table_names():
        return  # a partial migration
    pages = [page for page in admin.site._registry.values() if isinstance(page, ConsoleAdmin)]
    for app in {page.opts.app_config for page in pages}:
        create_permissions(app, verbosity=0, apps=apps)  # their own turn comes after this one
    reading = {(page.opts.app_label, f"view_{page.opts.model_name}") for page in pages}
    acting = {(page.opts.app_label, f"change_{page.opts.model_name}") for page in pages if page.operations}
    known = list(Permission.objects.values_list("pk", "content_type__app_label", "codename"))
    for name, granted in ((SUPPORT, reading), (OPERATOR, reading | acting)):
        group, _created = Group.objects.get_or_create(name=name)
        group.permissions.set([pk for pk, app_label, codename in known if (app_label, codename) in granted])
