"""São Paulo, Bahia and the national hosts ask for the certificate only after reading the request."""

import socket
import threading
from contextlib import suppress

import pytest
from OpenSSL import SSL

from issuance.authority.answers import Verdict
from issuance.authority.transport import Reply
from tests.authority import pki


def serve_once(listener, pem_path, accepts):
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.use_certificate_file(pem_path)
    context.use_privatekey_file(pem_path)
    context.set_options(0x10000)  # SSL_OP_NO_SESSION_RESUMPTION_ON_RENEGOTIATION
    with listener.accept()[0] as plain:
        with suppress(SSL.Error):
            answer(SSL.Connection(context, plain), accepts)
        plain.settimeout(1)
        with suppress(OSError):
            while plain.recv(4096):  # or a reset would overtake the alert
                pass


def answer(tls, accepts):
    tls.set_accept_state()
    received = b""
    while not received.endswith(b"note"):
        received += tls.recv(4096)
    tls.set_verify(SSL.VERIFY_PEER | SSL.VERIFY_FAIL_IF_NO_PEER_CERT, lambda *_: accepts)
    tls.renegotiate()
    tls.do_handshake()
    tls.setblocking(False)
    while tls.renegotiate_pending():
        with suppress(SSL.WantReadError):
            tls.recv(1)
    name = tls.get_peer_certificate(as_cryptography=True).subject.rfc4514_string().encode()
    tls.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(name), name))


@pytest.fixture
def post(connection, tmp_path):
    def send(accepts):
        (tmp_path / "server.pem").write_bytes(pki.server_pem())
        with socket.create_server(("127.0.0.1", 0)) as listener:
            arguments = (listener, str(tmp_path / "server.pem"), accepts)
            threading.Thread(target=serve_once, args=arguments, daemon=True).start()
            return connection.request("POST", f"https://127.0.0.1:{listener.getsockname()[1]}", {}, b"note")

    return send


def test_the_certificate_is_shown_when_asked_for_after_the_request(post):
    assert post(accepts=True) == Reply(200, b"CN=shop")


def test_a_certificate_refused_after_the_request_is_a_certificate_fault(post):
    assert post(accepts=False).verdict is Verdict.CERTIFICATE
