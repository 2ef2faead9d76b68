"""Request ids, and copies of requests that are safe to keep."""

import logging
import re
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.ids import new_id
from accounts.masking import MASK, host_only, without_secrets
from accounts.models import RefusedRequest
from accounts.tracing import request_id

REFUSALS_KEPT = timedelta(days=30)
SECRET_NAME = re.compile(
    r"senha|password|secret|segredo|token|csc|csrt|authorization|base64|^certificado$|pfx|chave_privada",
    re.IGNORECASE,
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
UNREADABLE = "deve estar em UTF-8, sem caractere nulo (%00)"
LONGEST_TEXT = 500
MOST_ENTRIES = 200
DEEPEST = 12

logger = logging.getLogger(__name__)


def request_id_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        # Also on the request, since Django logs a failed one after the middleware has returned.
        request.META["carimbo.request_id"] = own_id = f"req_{new_id().hex}"
        token, began = request_id.set(own_id), time.monotonic()
        try:
            response = get_response(request)
            response["X-Request-Id"] = own_id
            if logger.isEnabledFor(logging.INFO):
                took = round((time.monotonic() - began) * 1000, 1)
                facts = {"request": request, "status_code": response.status_code, "milliseconds": took}
                logger.info("Answered", extra=facts)
            return response
        finally:
            request_id.reset(token)

    return middleware


def unreadable_parameter(request: HttpRequest) -> str | None:
    """Its name, in the path or the query. Django would pass a NUL on to the database, and guess at bad UTF-8."""
    query = request.META.get("QUERY_STRING", "").encode("latin-1").decode(errors="surrogateescape")
    in_path = request.resolver_match.kwargs.items() if request.resolver_match else ()
    for name, value in (*in_path, *parse_qsl(query, keep_blank_values=True, errors="surrogateescape")):
        if _UNSTORABLE.search(f"{name}{value}"):
            return storable(name) or "?"
    return None


def storable(text: str, longest: int = LONGEST_TEXT) -> str:
    """Shortened, and without what a text column refuses."""
    return text[:longest].replace("\0", "").encode(errors="replace").decode()


def redacted(value: Any, depth: int = 0) -> Any:
    """A bounded JSON copy with secrets masked."""
    if depth > DEEPEST:
        return "..."
    if isinstance(value, dict):
        return {
            storable(str(name)): _redacted_field(str(name), item, depth + 1)
            for name, item in list(value.items())[:MOST_ENTRIES]
        }
    if isinstance(value, list | tuple):
        return [redacted(item, depth + 1) for item in value[:MOST_ENTRIES]]
    if value is None or isinstance(value, int):
        return value
    return storable(without_secrets(str(value)[: 2 * LONGEST_TEXT]))


def _redacted_field(name: str, value: Any, depth: int) -> Any:
    if SECRET_NAME.search(name):
        return MASK
    return storable(host_only(value)) if name == "url" and isinstance(value, str) else redacted(value, depth)


def forget_old_refusals() -> None:
    RefusedRequest.objects.filter(at__lt=timezone.now() - REFUSALS_KEPT).delete()
