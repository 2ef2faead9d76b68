"""Connections that keep to one deadline and know whether any byte of a request was written."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from socket import socket
from typing import Any

from urllib3 import HTTPSConnectionPool
from urllib3.connection import HTTPSConnection

# Servers and firewalls drop idle connections, some silently, and a request written to one has an
# unknown outcome. A new handshake is far cheaper than that.
IDLE_SECONDS = 15.0


@dataclass
class Exchange:
    """How far one request got."""

    deadline: float
    written: bool = False
    cipher_agreed: bool = False
    tls_failure: ssl.SSLError | None = None

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        return left


current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


class WatchedSocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        exchange = current_exchange.get()
        self.settimeout(exchange.seconds_left())
        try:
            super().do_handshake(block)
        except ssl.SSLError as error:
            exchange.tls_failure = error
            exchange.cipher_agreed = self.cipher() is not None
            raise

    def send(self, *args: Any) -> int:
        exchange = current_exchange.get()
        self.settimeout(exchange.seconds_left())
        exchange.written = True
        return super().send(*args)

    def read(self, *args: Any) -> bytes:
        exchange = current_exchange.get()
        self.settimeout(exchange.seconds_left())
        try:
            return super().read(*args)
        except ssl.SSLError as error:  # some hosts ask for the certificate now, by renegotiating
            exchange.tls_failure = error
            exchange.cipher_agreed = True
            raise


class WatchedConnection(HTTPSConnection):
    _answered_at = 0.0
    _unsent: list[bytes] | None = None

    def _new_conn(self) -> socket:
        # Name resolution has no timeout of its own, and hangs just when a till's link is down.
        executor = ThreadPoolExecutor(1)
        connecting = executor.submit(super()._new_conn)
        executor.shutdown(wait=False)
        return connecting.result(current_exchange.get().seconds_left())

    def request(self, *args: Any, **kwargs: Any) -> None:
        """Head and body leave in one write, which wakes the server once."""
        pieces: list[bytes] = []
        self._unsent = pieces
        try:
            super().request(*args, **kwargs)
        finally:
            self._unsent = None
        self.send(b"".join(pieces))

    def send(self, data: Any) -> None:
        if self._unsent is None:
            super().send(data)
        else:
            self._unsent.append(data)

    def getresponse(self) -> Any:
        response = super().getresponse()
        self._answered_at = time.monotonic()
        return response

    @property
    def is_connected(self) -> bool:
        return time.monotonic() - self._answered_at < IDLE_SECONDS and super().is_connected


class WatchedPool(HTTPSConnectionPool):
    ConnectionCls = WatchedConnection
