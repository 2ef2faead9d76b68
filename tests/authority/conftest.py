import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from issuance.authority.endpoints import Target
from issuance.authority.transport import Connection, Trust
from tests.authority import pki


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    company: str
    port: int


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        company = self.connection.getpeercert()["subject"][0][0][1]
        self.server.requests.append(
            Request(self.path, dict(self.headers), body, company, self.client_address[1])
        )
        reply = self.server.replies.pop(0) if self.server.replies else (200, company.encode())
        if callable(reply):
            self.close_connection = True
            reply(self)
        else:
            status, content = reply
            self.wfile.write(
                b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(content), content)
            )

    do_GET = do_POST


class Server(ThreadingHTTPServer):
    """Demands a client certificate, and gives `replies` in order: (status, body), or a function."""

    request_queue_size = 64

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), Handler)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate)
        self.context.load_verify_locations(cadata=pki.pem(pki.authority()).decode())
        self.context.verify_mode = ssl.CERT_REQUIRED
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.target = Target(False, self.url)
        self.requests, self.replies = [], []

    def finish_request(self, request, address):
        with suppress(OSError), self.context.wrap_socket(request, True, False) as connection:
            try:
                connection.do_handshake()
            except ssl.SSLError:
                connection.settimeout(1)
                while super(ssl.SSLSocket, connection).recv(4096):  # or a reset would overtake the alert
                    pass
                return
            super().finish_request(connection, address)


@pytest.fixture(scope="session")
def trust(tmp_path_factory):
    path = tmp_path_factory.mktemp("roots") / "root.pem"
    path.write_bytes(pki.pem(pki.authority()))
    return Trust(False, (str(path),))


@pytest.fixture
def connection(trust):
    return Connection(pki.company("shop"), trust, 5)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "server.pem").write_bytes(pki.server_pem())
    with Server(tmp_path / "server.pem") as running:
        threading.Thread(target=running.serve_forever, args=(0.005,), daemon=True).start()
        yield running
        running.shutdown()
