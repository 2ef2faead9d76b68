from django.apps import AppConfig
from django.core.checks import register


class ProjectConfig(AppConfig):
    name = "fiscal_project"

    def ready(self) -> None:
        from fiscal_project.operations import checks

        register(checks.alarm_addresses_are_valid)
        register(checks.the_proxy_is_named, deploy=True)
