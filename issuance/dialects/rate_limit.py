"""Requests per credential and minute. Each process counts its own, so that counting costs no query."""

import threading
import time
from collections import Counter

from django.conf import settings

from accounts.models import Credential

WINDOW_SECONDS = 60


class RateLimited(Exception):
    def __init__(self, limit: int, seconds: int) -> None:
        super().__init__(
            f"Número máximo de requisições por minuto ({limit}) excedido. Tente novamente em {seconds} segundos"
        )
        self.seconds = seconds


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


_requests = RequestCounter()


def count_request(credential: Credential, headers: dict[str, str]) -> None:
    """Says in the response's `headers` what is left. Raises RateLimited."""
    limit = settings.RATE_LIMIT
    used, reset = _requests.count(credential.secret_hash)
    headers["Rate-Limit-Limit"] = str(limit)
    headers["Rate-Limit-Remaining"] = str(max(limit - used, 0))
    headers["Rate-Limit-Reset"] = str(reset)
    if used > limit:
        raise RateLimited(limit, reset)
