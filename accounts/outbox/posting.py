"""One HTTP POST to a client's URL: guarded, bounded in time and size, and never redirected."""

import socket
import ssl
import threading
import time
from base64 import b64encode
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import unquote

import certifi
from urllib3.util import Url, parse_url

from accounts import address_guard
from accounts.requests import storable

TIMEOUT_SECONDS = 10.0
LONGEST_RESPONSE = 1000


class Reply(NamedTuple):
    http_status: int | None = None
    response: str = ""
    error: str = ""  # empty for a 2xx


def post(url: str, body: bytes, headers: dict[str, str]) -> Reply:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    target = parse_url(url)
    port = target.port or (443 if target.scheme == "https" else 80)
    try:
        with address_guard.connect(host_of(target), port, TIMEOUT_SECONDS) as sock, sock.dup() as handle:
            # A socket's timeout starts again with each byte, so a server that drips would never meet it.
            watchdog = threading.Timer(deadline - time.monotonic(), _cut, [handle])
            watchdog.start()
            try:
                return _exchange(sock, target, body, headers, deadline)
            finally:
                watchdog.cancel()
                watchdog.join()
    except (OSError, HTTPException) as error:
        return Reply(error=_explain(TimeoutError() if time.monotonic() >= deadline else error))


def host_of(target: Url) -> str:
    return (target.host or "").strip("[]")


def _exchange(
    sock: socket.socket, target: Url, body: bytes, headers: dict[str, str], deadline: float
) -> Reply:
    host = host_of(target)
    defaults = {"host": target.netloc or host, "connection": "close"}
    if target.auth:
        defaults["authorization"] = f"Basic {b64encode(unquote(target.auth).encode()).decode()}"
    given = {name.lower() for name in headers}
    defaults = {name.title(): value for name, value in defaults.items() if name not in given}
    with closing(HTTPConnection(host, target.port or 80)) as connection:
        connection.auto_open = 0  # only the guarded socket
        secure = target.scheme == "https"
        connection.sock = (
            tls_context().wrap_socket(sock, server_hostname=host.rstrip(".")) if secure else sock
        )
        connection.request("POST", target.request_uri, body, defaults | headers)
        with connection.getresponse() as response:
            if time.monotonic() >= deadline:  # the cut looks like the end of the headers
                raise TimeoutError
            start = b""
            with suppress(OSError, HTTPException):  # the status is the answer
                start = response.read(LONGEST_RESPONSE)
    return Reply(
        response.status, storable(start.decode(errors="replace"), LONGEST_RESPONSE), _judge(response.status)
    )


@cache
def tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _cut(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def _judge(status: int) -> str:
    if 300 <= status < 400:
        return f"O destino respondeu {status}. Redirecionamentos não são seguidos: cadastre a URL final."
    return "" if 200 <= status < 300 else f"O destino respondeu {status}."


def _explain(error: Exception) -> str:
    match error:
        case address_guard.AddressRefused():
            return str(error)
        case TimeoutError():
            return f"O destino não respondeu em {TIMEOUT_SECONDS:g} segundos."
        case socket.gaierror():
            return "O nome do destino não foi encontrado no DNS."
        case ssl.SSLCertVerificationError():
            return f"O certificado TLS do destino foi recusado: {error.verify_message}"
        case ssl.SSLError():
            return f"A conexão TLS falhou: {error.reason}"
        case ConnectionRefusedError():
            return "O destino recusou a conexão."
        case OSError():
            return "A conexão com o destino falhou antes da resposta."
    return "O destino não respondeu em HTTP."
