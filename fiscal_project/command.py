"""The `carimbo` command."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

USAGE = """\
carimbo serve       migrate, then run the web server and the workers
carimbo demo        the whole product on loopback, against the simulator
carimbo simulator   the tax authorities, simulated
carimbo help        every other command"""


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fiscal_project.settings")
    name, arguments = sys.argv[1:2], sys.argv[2:]
    try:
        # These two run before Django does: the demo decides the settings, and the simulator has none.
        if name == ["demo"]:
            from fiscal_project.demo import launcher

            launcher.main(arguments)
        elif name == ["simulator"]:
            from fiscal_project.simulator import __main__ as simulator

            simulator.main(arguments)
        elif name in ([], ["--help"], ["-h"]):
            print(USAGE)
        else:
            import django

            django.setup()  # so that a bad setting stops every command with its own message
            execute_from_command_line(["carimbo", *name, *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"carimbo: {error}")
