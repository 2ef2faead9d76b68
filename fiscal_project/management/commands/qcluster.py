import os
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from fiscal_project.operations.copies import watch_before_forking
from fiscal_project.processes import cluster


class Command(BaseCommand):
    help = "Run the django-q2 cluster of one queue: issuance, or the one that Q_CLUSTER_NAME names."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--pulse", type=int, help=SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        watch_before_forking()
        if not cluster.run(options["pulse"]):
            os._exit(1)  # an ordinary exit would wait for its workers
