from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.utils.deprecation import MiddlewareMixin

from accounts.requests import UNREADABLE, unreadable_parameter
from issuance.dialects.views import DialectView


class ReadableAddressMiddleware(MiddlewareMixin):
    """For pages. A dialect refuses the same addresses in its own words."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        is_page = not issubclass(getattr(view, "view_class", object), DialectView)
        if is_page and (name := unreadable_parameter(request)):
            return HttpResponseBadRequest(
                f"O parâmetro {name} {UNREADABLE}.", content_type="text/plain; charset=utf-8"
            )
        return None
