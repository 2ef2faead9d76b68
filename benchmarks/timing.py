import http.client
import json
import statistics
import time


class Times(list):
    def measure(self, action, *arguments):
        start = time.perf_counter()
        result = action(*arguments)
        self.append(time.perf_counter() - start)
        return result

    @property
    def median(self):
        return statistics.median(self)

    def cells(self):
        return milliseconds(self.median), milliseconds(statistics.quantiles(self, n=20)[-1])


def milliseconds(seconds):
    return f"{seconds * 1000:.1f} ms"


class Api:
    """One kept-alive connection, through a client that adds little time of its own."""

    def __init__(self, demo, headers):
        self.connection = http.client.HTTPConnection("127.0.0.1", demo.port, timeout=120)
        self.headers = {"Content-Type": "application/json", **headers}

    def call(self, method, path, body=None, headers=None):
        self.connection.request(method, path, body, {**self.headers, **(headers or {})})
        return json.loads(self.connection.getresponse().read())
