import gc
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from fiscal_project.operations.copies import watch_before_forking

# Most of a request's time is spent waiting for an authority, with no database connection held.
THREADS = 256


class Server(BaseApplication):
    def __init__(self, **configuration: Any) -> None:
        self.configuration = configuration
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.configuration.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from fiscal_project.wsgi import application

        get_resolver().url_patterns  # noqa: B018  # every view is imported once, before the forks
        gc.freeze()  # the collector need never walk the code again, nor copy its pages
        return application


def _log_as_the_rest(arbiter: Any) -> None:
    """gunicorn quotes a malformed request, whose path or header may be a secret."""
    arbiter.log.error_log.handlers.clear()
    arbiter.log.error_log.propagate = True


class Command(BaseCommand):
    help = "Run the web server alone, without migrating."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT")
        parser.add_argument("--processes", type=int, default=2, help="web processes; about one for each core")

    def handle(self, *args: Any, **options: Any) -> None:
        watch_before_forking()
        Server(
            bind=options["bind"],
            workers=options["processes"],
            worker_class="gthread",
            threads=THREADS,
            keepalive=75,
            graceful_timeout=35,
            preload_app=True,
            control_socket_disable=True,
            loglevel="warning",
            on_starting=_log_as_the_rest,
        ).run()
