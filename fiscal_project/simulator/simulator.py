"""Assembles the services and runs their two servers."""

from pathlib import Path
from typing import Self

from . import control, distribution, nfse, sefaz
from .host import Host
from .pki import CertificateAuthority
from .web import Server


class Simulator:
    """The simulated authorities and their control API, on loopback. Port 0 picks a free one."""

    def __init__(self, data_dir: Path, control_port: int = 0, tls_port: int = 0) -> None:
        self.data_dir = Path(data_dir)
        self.control_port = control_port
        self.tls_port = tls_port
        self.ca = CertificateAuthority(self.data_dir)
        self.root_path = self.ca.root_path
        self._servers: list[Server] = []

    @property
    def control_url(self) -> str:
        return f"http://127.0.0.1:{self.control_port}"

    @property
    def tls_url(self) -> str:
        return f"https://127.0.0.1:{self.tls_port}"

    def start(self) -> Self:
        self.host = Host(self.data_dir, self.ca)
        for service in (control, sefaz, distribution, nfse):
            service.install(self.host)
        try:
            self.tls_port = self._serve(Server(self.tls_port, self.host.tls, self.ca.server_context()))
            self.host.tls_url = self.tls_url
            # Last, so that an answer from the control API means that everything is up.
            self.control_port = self._serve(Server(self.control_port, self.host.control))
        except OSError:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        self.host.stopping.set()
        while self._servers:
            self._servers.pop().stop()
        self.host.ledger.close()

    def _serve(self, server: Server) -> int:
        server.start()
        self._servers.append(server)
        return server.server_address[1]
