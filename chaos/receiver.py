"""A webhook endpoint that sometimes fails."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        failing = self.server.rng.random() < self.server.failure_rate
        if not failing:
            self.server.events[event["id"]] = event
        self.send_response(500 if failing else 204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, rng):
        super().__init__(("127.0.0.1", 0), Handler)
        self.rng, self.failure_rate, self.events = rng, 0.05, {}
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Senders are killed in mid-request on purpose."""
