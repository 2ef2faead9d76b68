"""A request that carries a credential goes straight to its view, past the middleware that only pages need."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_resolver

from issuance.dialects.views import DialectView


def api_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "HTTP_AUTHORIZATION" not in request.META:
            return get_response(request)
        try:
            match = get_resolver().resolve(request.path_info)
        except Resolver404:
            return get_response(request)
        if not issubclass(getattr(match.func, "cls", object), DialectView):
            return get_response(request)
        request.resolver_match = match
        response = match.func(request, *match.args, **match.kwargs)
        return response.render() if hasattr(response, "render") else response

    return middleware
