from importlib import import_module

from django.contrib.admin.apps import SimpleAdminConfig
from django.db.models.signals import post_migrate

PAGES = ("accounts.admin", "issuance.admin", "dfe_sync.admin")


class ConsoleConfig(SimpleAdminConfig):
    """Without autodiscovery: django-q2's own pages would let their user schedule any Python function."""

    default_site = "fiscal_project.console.site.ConsoleSite"

    def ready(self) -> None:
        from fiscal_project.console.groups import ensure_groups

        super().ready()
        for module in PAGES:
            import_module(module)
        post_migrate.connect(ensure_groups, self)
