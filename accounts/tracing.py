"""What the running code is doing, for logs and history."""

from contextvars import ContextVar

from django.http import HttpRequest

request_id: ContextVar[str] = ContextVar("request_id", default="")
work: ContextVar[str] = ContextVar("work", default="")  # a background row, as "attempt:<id>"


def route_of(request: HttpRequest) -> str:
    """The pattern that the path matched, which has none of the caller's text."""
    match = getattr(request, "resolver_match", None)
    return str(match.route) if match else ""
