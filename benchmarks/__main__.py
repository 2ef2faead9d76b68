"""Times Carimbo as its users call it, beside a peer or baseline in the same run. Loopback only."""

import argparse
import os
import subprocess
import sys

# Each is a module with `run(bench)`, which yields rows. The second group takes too long to repeat on SQLite.
ON_BOTH = ["one_note", "reads", "crowds"]
ON_POSTGRESQL = ["sizes", "features", "million", "draining", "many_streams", "zips", "sources"]


def main():
    known = ON_BOTH + ON_POSTGRESQL
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"default: {' '.join(known)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["postgresql", "sqlite"])
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(known):
        parser.error(f"no such workload: {', '.join(unknown)}")

    server, failed = os.environ.get("DATABASE_URL", ""), []
    for name, url, usual in (("PostgreSQL", server, known), ("SQLite", "", ON_BOTH)):
        if options.only not in (None, name.lower()) or (name == "PostgreSQL" and not server):
            continue
        print(f"\n## {name}, seed {options.seed}\n")
        print(
            "| Workload | Measured | p95 | Against | Ratio | Target |\n|---|---|---|---|---|---|", flush=True
        )
        for workload in options.workloads or usual:
            command = [sys.executable, "-m", "benchmarks.bench", workload, str(options.seed)]
            if subprocess.run(command, env={**os.environ, "DATABASE_URL": url}).returncode:
                failed.append(f"{workload} on {name}")
    if failed:
        sys.exit(f"Did not finish: {', '.join(failed)}")


main()
