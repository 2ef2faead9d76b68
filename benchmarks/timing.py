import http.client
import json
import statistics
import time
from dataclasses import astuple, dataclass


@dataclass
class Row:
    workload: str
    measured: str  # a median, or a rate
    tail: str = ""
    against: str = ""
    ratio: str = ""
    target: str = ""

    def __str__(self):
        return f"| {' | '.join(astuple(self))} |"


def at_least(ratio, target, form="{:.1f}x"):
    """A row's last two cells."""
    return form.format(ratio), f"{form.format(target)} or more: {'met' if ratio >= target else '**missed**'}"


def at_most(ratio, target, form="{:.1f}x"):
    return form.format(ratio), f"{form.format(target)} or less: {'met' if ratio <= target else '**missed**'}"


class Times(list):
    def measure(self, action, *arguments):
        start = time.perf_counter()
        result = action(*arguments)
        self.append(time.perf_counter() - start)
        return result

    @property
    def median(self):
        return statistics.median(self)

    @property
    def p95(self):
        return statistics.quantiles(self, n=20, method="inclusive")[-1]

    def cells(self):
        return duration(self.median), duration(self.p95) if len(self) >= 20 else ""


def duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


class Api:
    """One kept-alive connection, through a client that adds little time of its own."""

    def __init__(self, demo, headers):
        self.connection = http.client.HTTPConnection("127.0.0.1", demo.port, timeout=300)
        self.headers = {"Content-Type": "application/json", **headers}

    def raw(self, method, path, body=None, headers=None):
        self.connection.request(method, path, body, {**self.headers, **(headers or {})})
        response = self.connection.getresponse()
        content = response.read()
        assert response.status < 400, (path, response.status, content[:500])
        return content

    def call(self, method, path, body=None, headers=None):
        return json.loads(self.raw(method, path, body, headers))
