import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from fiscal_project.simulator import Simulator

from .taxpayer import Taxpayer


def command(folder, port, tls_port):
    options = ["--data-dir", str(folder), "--port", str(port), "--tls-port", str(tls_port)]
    return [sys.executable, "-m", "fiscal_project.simulator", *options]


@contextmanager
def running(folder, port=0, tls_port=0):
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command(folder, port, tls_port), stdout=subprocess.PIPE, text=True, cwd=root
    ) as process:
        try:
            yield process, [int(re.search(r":(\d+)$", process.stdout.readline())[1]) for _ in range(2)]
        finally:
            process.kill()


def test_a_killed_simulator_restarts_on_its_ports_with_everything_it_had_answered(authority_folder):
    with running(authority_folder) as (process, ports):
        firm = Taxpayer(Simulator(authority_folder, *ports), "SP")
        note = firm.note()
        _, protocol = firm.authorize(note)
        firm.control("POST", "/settings", {"svc_active": True})
    with running(authority_folder, *ports) as (process, _):
        assert firm.query(note.key)["nProt"] == protocol
        assert firm.authorize(firm.note(number=2))[1] != protocol
        assert firm.control("GET", "/stats")["answers"]["100"] == 3
        assert firm.status(at="SVC-AN").code == 107
        process.terminate()
        assert process.wait(10) == 0
    firm.close()


def test_a_busy_port_is_named(own_simulator, authority_folder):
    result = subprocess.run(
        command(authority_folder, own_simulator.control_port, 0),
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
        timeout=30,
    )
    assert result.returncode == 1
    assert f"port {own_simulator.control_port}" in result.stderr
