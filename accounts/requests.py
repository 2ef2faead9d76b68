"""Request ids, and copies of requests that are safe to keep."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.ids import new_id
from accounts.models import RefusedRequest

REFUSALS_KEPT = timedelta(days=30)
SECRET_NAME = re.compile(
    r"senha|password|secret|segredo|token|csc|csrt|authorization|base64|^certificado$|pfx|chave_privada",
    re.IGNORECASE,
)
MASK = "***"
LONGEST_TEXT = 500
MOST_ENTRIES = 200
DEEPEST = 12

request_id: ContextVar[str] = ContextVar("request_id", default="")


def request_id_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        token = request_id.set(f"req_{new_id().hex}")
        try:
            response = get_response(request)
            response["X-Request-Id"] = request_id.get()
            return response
        finally:
            request_id.reset(token)

    return middleware


def storable(text: str, longest: int = LONGEST_TEXT) -> str:
    """Shortened, and without what a text column refuses."""
    return text[:longest].replace("\0", "").encode(errors="replace").decode()


def redacted(value: Any, depth: int = 0) -> Any:
    """A bounded JSON copy with secrets masked."""
    if depth > DEEPEST:
        return "..."
    if isinstance(value, dict):
        return {
            storable(str(name)): MASK if SECRET_NAME.search(str(name)) else redacted(item, depth + 1)
            for name, item in list(value.items())[:MOST_ENTRIES]
        }
    if isinstance(value, list | tuple):
        return [redacted(item, depth + 1) for item in value[:MOST_ENTRIES]]
    return value if value is None or isinstance(value, int) else storable(str(value))


def forget_old_refusals() -> None:
    RefusedRequest.objects.filter(at__lt=timezone.now() - REFUSALS_KEPT).delete()
