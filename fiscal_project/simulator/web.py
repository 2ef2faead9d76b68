"""A threaded HTTP/1.1 server on loopback, plain or with mutual TLS, and its router."""

import contextlib
import json
import logging
import re
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote

from .pki import Holder, read_holder

log = logging.getLogger(__name__)

MAX_BODY = 256 * 1024 * 1024


class BadRequest(Exception):
    """Answered as 400 with `{"error": message}`."""


class Hangup(Exception):
    """Closes the connection without an answer."""


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    client: Holder | None  # never None on a TLS route
    params: dict[str, str] = field(default_factory=dict)  # the route's named groups

    @property
    def client_cnpj(self) -> str:
        return self.client.cnpj if self.client else ""

    def json(self, *fields: str) -> dict[str, Any]:
        """The body as a JSON object. Given `fields`, any other is refused."""
        try:
            data = json.loads(self.body)
            json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"the body is not valid JSON: {error}") from None
        if not isinstance(data, dict):
            raise BadRequest("the body must be a JSON object")
        if fields and (unknown := sorted(data.keys() - set(fields))):
            raise BadRequest(f"unknown field {', '.join(unknown)}; the fields are {', '.join(fields)}")
        return data


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str
    status: int = 200


def json_response(data: object, status: int = 200) -> Response:
    return Response(json.dumps(data, ensure_ascii=False).encode(), "application/json; charset=utf-8", status)


def html_error(status: int) -> Response:
    title = f"{status} - {HTTPStatus(status).phrase}"
    page = f"<html><head><title>{title}</title></head><body><h1>{title}</h1><hr></body></html>"
    return Response(page.encode(), "text/html", status)


Handler = Callable[[Request], Response]


class Router:
    def __init__(self, error_page: Callable[[int], Response]) -> None:
        self._routes: list[tuple[str, re.Pattern[str], Handler]] = []
        self._error_page = error_page

    def add(self, method: str, pattern: str, handler: Handler) -> None:
        """`pattern` is a regular expression for the whole path."""
        self._routes.append((method, re.compile(pattern), handler))

    def dispatch(self, request: Request) -> Response:
        status = 404
        for method, pattern, handler in self._routes:
            if match := pattern.fullmatch(request.path):
                if method == request.method:
                    request.params = match.groupdict()
                    return handler(request)
                status = 405
        return self._error_page(status)


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server
    client: Holder | None = None

    def handle(self) -> None:
        with contextlib.suppress(OSError, Hangup):
            if isinstance(self.connection, ssl.SSLSocket):
                self.connection.do_handshake()
                if der := self.connection.getpeercert(binary_form=True):
                    self.client = read_holder(der)
            super().handle()

    def respond(self) -> None:
        response = self._response()
        head = (
            f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}\r\n"
            f"Content-Type: {response.content_type}\r\nContent-Length: {len(response.body)}\r\n"
            + ("Connection: close\r\n\r\n" if self.close_connection else "\r\n")
        )
        self.connection.sendall(head.encode() + (b"" if self.command == "HEAD" else response.body))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def _response(self) -> Response:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal() or int(length) > MAX_BODY:
            self.close_connection = True
            return html_error(413 if length.isdecimal() and int(length) > MAX_BODY else 411)
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            raise Hangup
        if self.server.context and not (self.client and self.client.current):
            return html_error(403)
        path, _, query = self.path.partition("?")
        request = Request(
            self.command, unquote(path), dict(parse_qsl(query)), self.headers, body, self.client
        )
        try:
            return self.server.router.dispatch(request)
        except BadRequest as error:
            return json_response({"error": str(error)}, 400)
        except Hangup:
            raise
        except Exception:
            log.exception("The simulator failed on %s %s", self.command, path)
            return html_error(500)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 4096

    def __init__(self, port: int, router: Router, context: ssl.SSLContext | None = None) -> None:
        self.router = router
        self.context = context
        self._open: set[socket.socket] = set()
        try:
            super().__init__(("127.0.0.1", port), Connection)
        except OSError as error:
            raise OSError(error.errno, f"port {port}: {error.strerror}") from None

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.05,), name="simulator", daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._open.copy():
            with contextlib.suppress(OSError):
                # The plain socket's method: the TLS one would pull its state from under a reading thread.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.context:
            # The handshake runs on the connection's own thread, so a slow client holds up nobody.
            connection = self.context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self._open.add(connection)
        return connection, address

    def close_request(self, request: Any) -> None:
        self._open.discard(request)
        super().close_request(request)
