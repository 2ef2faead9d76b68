"""Crashes, freezes and outages under load; then the promises, checked against the simulator's ledger."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

from chaos.installation import Installation


def main():
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    parser.add_argument("--operations", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--sabotage", action="store_true", help="remove a safeguard; succeed only if that is caught"
    )
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="carimbo-chaos-"))
    installation = Installation(folder, options.sabotage)
    django.setup()
    from chaos.run import run

    try:
        failures = run(installation, folder, options.operations, options.seed)
    finally:
        installation.kill()
    if not (any("DOUBLED" in each for each in failures) if options.sabotage else not failures):
        call_command("backup", folder / "database")
        verdict = "The sabotage went unnoticed" if options.sabotage else "A promise was broken"
        sys.exit(f"{verdict}. Logs and database: {folder}")
    shutil.rmtree(folder)


main()
