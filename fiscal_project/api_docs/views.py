"""The browsable API's index and choices, and the OpenAPI documents.

The descriptions are imported lazily: they compile the layouts, which most processes never need to show.
"""

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_POST, require_safe

from accounts.audit import audit
from accounts.models import Environment
from issuance.dialects.browsing.visits import COMPANY_KEY, ENVIRONMENT_KEY, Visit
from issuance.models import Dialect
lazy from issuance.dialects.browsing.forms import address
lazy from issuance.dialects.browsing.serving import turned_away
lazy from issuance.dialects.openapi import catalogue
lazy from issuance.dialects.openapi.document import document


def for_visitors(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **path: str) -> HttpResponse:
        visit = Visit.of(request)
        return view(request, visit, **path) if visit else turned_away(request)

    return guarded


@require_safe
@for_visitors
def index(request: HttpRequest, visit: Visit, dialect: str = Dialect.NATIVE) -> HttpResponse:
    # A public GET is a file, whose path only an answer can give.
    topics = [
        (
            topic.title,
            [
                (each, address(each, visit))
                for each in topic.operations
                if not (each.public and each.method == "GET")
            ],
        )
        for topic in catalogue.topics(dialect)
    ]
    context = {"visit": visit, "dialect": dialect, "api": catalogue.api(dialect), "topics": topics}
    return render(request, "api/index.html", context)


@require_POST
@for_visitors
def choose(request: HttpRequest, visit: Visit) -> HttpResponse:
    """An id that is not one of the account's companies selects nothing."""
    if company := request.POST.get("company"):
        request.session[COMPANY_KEY] = company[:40]
    environment = request.POST.get("environment")
    if environment == Environment.HOMOLOGATION:
        request.session[ENVIRONMENT_KEY] = environment
    elif (
        environment == Environment.PRODUCTION and request.POST.get("understood") and visit.may_use_production
    ):
        request.session[ENVIRONMENT_KEY] = environment
        audit(visit.user, "browsable_api_production", visit.account)
    back = request.POST.get("next", "")
    return redirect(
        back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "api:index"
    )


@require_safe
def reference(request: HttpRequest, dialect: str) -> HttpResponse:
    return render(request, "api/reference.html", {"dialect": dialect, "api": catalogue.api(dialect)})


@require_safe
@gzip_page
def openapi(request: HttpRequest, dialect: str) -> HttpResponse:
    return JsonResponse(document(dialect), json_dumps_params={"ensure_ascii": False})
