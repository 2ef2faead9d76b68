"""Real HTTP and SMTP servers on loopback."""

import email
import email.policy
import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(
            Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        )
        self.server.called.set()
        with suppress(OSError):
            self.server.answer(self)

    do_GET = do_POST

    def log_message(self, *args):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers `status`, unless `answer` is replaced."""

    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.calls, self.status, self.connections = [], 200, 0
        self.called, self.closing = threading.Event(), threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def answer(self, handler):
        handler.wfile.write(b"HTTP/1.1 %d X\r\nContent-Length: 2\r\n\r\nok" % self.status)

    @property
    def events(self):
        """In the order of the changes, which delivery does not keep."""
        return [
            body["evento"] for body in sorted((call.json for call in self.calls), key=lambda body: body["id"])
        ]

    def data(self, event):
        return [call.json["dados"] for call in self.calls if call.json["evento"] == event][-1]

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class MailServer:
    """`refusals` maps an address to the replies that it gets before it is accepted."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        handlers = {name: getattr(self, name) for name in ("handle_MAIL", "handle_RCPT", "handle_DATA")}
        self.controller = Controller(
            SimpleNamespace(**handlers), "127.0.0.1", self.port, server_hostname="mail.test"
        )
        self.received, self.refusals, self.busy = [], {}, False

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.busy:
            return "421 Busy"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received += [(address, message) for address in envelope.rcpt_tos]
        return "250 OK"

    @property
    def recipients(self):
        return [address for address, _ in self.received]

    @property
    def message(self):
        return self.received[-1][1]

    @property
    def files(self):
        return {
            part.get_filename(): part.get_payload(decode=True) for part in self.message.iter_attachments()
        }
