from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from fiscal_project.management.commands import web
from fiscal_project.operations.checks import warn_without_dhe
from fiscal_project.processes import services
from fiscal_project.processes.ports import ensure_free
from fiscal_project.processes.supervisor import Supervisor


class Command(web.Command):
    help = "Migrate, then run the web server and the workers, restarting whichever dies or stalls."
    requires_system_checks = "__all__"  # type: ignore[assignment,unused-ignore]

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--only", choices=["web", "workers"])

    def handle(self, *args: Any, **options: Any) -> None:
        children = [] if options["only"] == "web" else services.clusters()
        if options["only"] != "workers":
            host, _, port = options["bind"].rpartition(":")
            if not (host and port.isdecimal()):
                raise CommandError("--bind takes HOST:PORT, such as 127.0.0.1:8000.")
            ensure_free(host, int(port))
            children.append(services.web(options["bind"], options["processes"]))
        services.prepare_database()
        warn_without_dhe()
        with Supervisor() as supervisor:
            supervisor.start(*children)
            print(
                "Carimbo is", "working." if options["only"] == "workers" else f"serving on {options['bind']}."
            )
            supervisor.keep_alive()
