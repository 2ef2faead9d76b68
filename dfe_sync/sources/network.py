"""Every socket that a source opens, and what its failures mean."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Self

import certifi
from django.conf import settings

from accounts import address_guard

TIMEOUT_SECONDS = 30.0
TIMED_OUT = "O servidor não respondeu a tempo."
TOO_MUCH = "O servidor enviou mais dados do que o limite."


class SourceError(Exception):
    """The message is a Portuguese sentence."""


class Misconfigured(SourceError):
    """Trying again at once would not help, and could lock the user out."""


class Outage(SourceError):
    pass


class Line:
    """Opens guarded sockets and cuts them at a deadline. Socket errors leave it as a SourceError.

    A socket's own timeout starts again with each byte, so a server that drips would never meet it.
    """

    def __init__(self, seconds: float) -> None:
        self.timeout = min(seconds, TIMEOUT_SECONDS)
        self.expired = False
        self._handles: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._watchdog = threading.Timer(seconds, self._cut)
        self._watchdog.daemon = True

    def __enter__(self) -> Self:
        self._watchdog.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._watchdog.cancel()
        if self.expired and isinstance(error, OSError | EOFError | SourceError):
            raise Outage(TIMED_OUT) from error
        if isinstance(error, OSError | EOFError):
            raise _explained(error) from error

    @contextmanager
    def open(self, host: str, port: int) -> Iterator[socket.socket]:
        # The duplicate still reaches the connection after TLS has taken the original over.
        with address_guard.connect(host, port, self.timeout) as sock, sock.dup() as handle:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                if self.expired:
                    raise TimeoutError
                self._handles.add(handle)
            try:
                yield sock
            finally:
                with self._lock:
                    self._handles.remove(handle)

    def _cut(self) -> None:
        with self._lock:
            self.expired = True
            for handle in self._handles:
                with suppress(OSError):
                    handle.shutdown(socket.SHUT_RDWR)


def tls_context() -> ssl.SSLContext:
    return _context(*settings.EXTRA_ROOTS)


@cache
def _context(*extra_roots: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for path in (certifi.where(), *extra_roots):
        context.load_verify_locations(path)
    return context


def _explained(error: Exception) -> SourceError:
    match error:
        case address_guard.AddressRefused():
            return Misconfigured(str(error))
        case ssl.SSLCertVerificationError():
            return Misconfigured(f"O certificado TLS do servidor foi recusado: {error.verify_message}")
        case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE" | "UNSUPPORTED_PROTOCOL"):
            return Misconfigured(
                "O servidor não fala TLS 1.2 ou superior nesta porta. Confira porta e segurança."
            )
        case socket.gaierror():
            return Outage("O nome do servidor não foi encontrado no DNS.")
        case TimeoutError():
            return Outage(TIMED_OUT)
        case ConnectionRefusedError():
            return Outage("O servidor recusou a conexão.")
    return Outage("A conexão com o servidor caiu.")
