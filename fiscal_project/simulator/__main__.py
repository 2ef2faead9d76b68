"""Runs the simulator until it is interrupted or terminated."""

import argparse
import signal
import threading
from collections.abc import Sequence
from pathlib import Path

from .simulator import Simulator


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="carimbo simulator", description="The tax authorities, simulated.")
    parser.add_argument("--data-dir", type=Path, default=Path("data/simulator"), help="ledger and test CA")
    parser.add_argument("--port", type=port, default=8001, help="control API (0 picks a free port)")
    parser.add_argument("--tls-port", type=port, default=8002, help="the authorities, over mutual TLS")
    options = parser.parse_args(argv)

    finished = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: finished.set())
    try:
        simulator = Simulator(options.data_dir, options.port, options.tls_port).start()
    except OSError as error:
        parser.exit(1, f"The simulator cannot start: {error}\n")
    print(f"Simulator control API: {simulator.control_url}")
    print(f"Simulated authorities: {simulator.tls_url}")
    print(f"Test root certificate: {simulator.root_path}", flush=True)
    # A signal delivered to another thread is handled only when this one wakes.
    while not finished.wait(0.2):
        pass
    simulator.stop()


if __name__ == "__main__":
    main()
