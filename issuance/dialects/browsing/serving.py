"""A browser's request, on its way into a dialect's view and back out as a page."""

import json
from typing import TYPE_CHECKING

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import translation
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext_lazy as _
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.audit import audit
from issuance.dialects.browsing.pages import PageRenderer
from issuance.dialects.browsing.visits import Answered, Refused, Visit
from issuance.dialects.openapi.catalogue import operations_at
from issuance.dialects.openapi.operations import Operation
from issuance.dialects.rate_limit import count_request

if TYPE_CHECKING:
    from issuance.dialects.views import DialectView


def turned_away(request: HttpRequest) -> HttpResponse:
    """For a browser that has no `Visit`."""
    if request.user.is_authenticated:
        return _refusal(
            request, Refused(_("The browsable API is for the people of an active client account."))
        )
    if request.method in SAFE_METHODS:
        return redirect_to_login(request.get_full_path())
    return _refusal(request, Refused(_("Your session has ended. Reload the page and sign in again.")))


def _refusal(request: HttpRequest, refused: Refused) -> HttpResponse:
    with translation.override(request.LANGUAGE_CODE):
        return render(request, "api/refused.html", {"message": str(refused.message)}, status=refused.status)


def admit(view: DialectView, request: Request) -> None:
    """Gives the view its visit and the request its credential, or raises Answered."""
    visit = Visit.of(request._request)
    if visit is None:
        raise Answered(turned_away(request._request))
    try:
        if request.method not in SAFE_METHODS:
            visit.check_write()
        credential = view.session_credential(visit)
    except Refused as refused:
        raise Answered(_refusal(request._request, refused)) from None
    view.visit = visit
    count_request(credential, view.headers)
    request.auth = credential
    operations = operations_at(view.dialect, request.path)
    if request.method == "GET" and operations and not _readable(operations, request):
        view.only_forms = True
        raise Answered(Response())


def _readable(operations: list[Operation], request: Request) -> bool:
    """Otherwise the page shows just its forms: the route has no GET, or the address lacks what the GET needs."""
    return "{" not in request.path and any(
        each.method == "GET" and set((each.query or {}).get("required", ())) <= set(request.query_params)
        for each in operations
    )


def as_page(view: DialectView, visit: Visit, response: HttpResponseBase) -> HttpResponseBase:
    """A file stays a file."""
    request = view.request
    if request.method not in SAFE_METHODS:
        facts = {"method": request.method, "path": request.path, "status": response.status_code}
        audit(visit.user, "browsable_api", visit.account, environment=visit.environment, **facts)
    if type(response) is not Response and response.get("Content-Type") == "application/json":
        assert isinstance(response, HttpResponse)
        response = Response(
            json.loads(response.content), response.status_code, headers=dict(response.headers)
        )
    if isinstance(response, Response):
        request.accepted_renderer, request.accepted_media_type = PageRenderer(), PageRenderer.media_type
    add_never_cache_headers(response)
    return response
