"""Times Carimbo through its API, beside a peer or baseline in the same run. Loopback only."""

import argparse
import os
import random
import tempfile

from benchmarks import one_note
from tests.running_demo import running_demo

WORKLOADS = {"one-note": one_note.run}


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")

    databases = {"PostgreSQL": os.environ["DATABASE_URL"]} if os.environ.get("DATABASE_URL") else {}
    for name, server in {**databases, "SQLite": ""}.items():
        print(f"\n## {name}, seed {options.seed}\n")
        print("| Workload | Median | p95 | Against | Ratio | Target |\n|---|---|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder, running_demo(folder, server) as demo:
            for workload in options.workloads or WORKLOADS:
                for row in WORKLOADS[workload](demo, random.Random(options.seed)):
                    print(f"| {' | '.join(row)} |", flush=True)


main()
