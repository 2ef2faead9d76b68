"""Requests per token and minute. Each process counts its own, so that counting costs no query."""

import threading
import time
from collections import Counter

WINDOW_SECONDS = 60


class RequestCounter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._window = 0
        self._counts: Counter[str] = Counter()

    def count(self, token: str) -> tuple[int, int]:
        """The requests in this window, this one included, and the seconds until the next window."""
        window, elapsed = divmod(int(time.time()), WINDOW_SECONDS)
        with self._lock:
            if window != self._window:
                self._window = window
                self._counts.clear()
            self._counts[token] += 1
            return self._counts[token], WINDOW_SECONDS - elapsed


requests = RequestCounter()
