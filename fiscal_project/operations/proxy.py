"""Whether a request came over HTTPS. Carimbo itself never speaks TLS: a proxy does."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse

from accounts.throttling import is_trusted_proxy


def scheme_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    if not settings.SECURE_SSL_REDIRECT:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META["wsgi.url_scheme"] = "http" if _is_known_to_be_plain(request) else "https"
        return get_response(request)

    return middleware


def _is_known_to_be_plain(request: HttpRequest) -> bool:
    """Redirecting on a guess would loop for ever behind a proxy that sends no header."""
    if settings.TRUSTED_PROXIES and not is_trusted_proxy(request.META.get("REMOTE_ADDR", "")):
        return True
    return bool(request.META.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower() == "http")
