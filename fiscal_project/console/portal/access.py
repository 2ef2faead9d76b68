"""Who may open a page, and what of the account it may show."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.models import Account, Profile, User

View = Callable[..., HttpResponseBase]

POLICY = (
    "default-src 'self'; img-src 'self' data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
TICKETS_REMEMBERED = 20


class MemberRequest(HttpRequest):
    user: User
    account: Account


def notice(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponseBase:
    return render(request, "portal/notice.html", {"title": title, "text": text}, status=status)


def public_page(view: View) -> View:
    @never_cache
    @wraps(view)
    def page(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
        try:
            response = view(request, **parameters)
        except Http404:
            response = notice(request, _("Page not found"), _("There is nothing at this address."), 404)
        if response["Content-Type"].startswith("text/html"):
            response["Content-Security-Policy"] = POLICY
        return response

    return page


def member_page(view: View) -> View:
    """For a signed-in person of an active account, which the view finds as `request.account`."""

    @public_page
    @wraps(view)
    def page(request: MemberRequest, **parameters: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        account = request.user.account
        if account is None and request.user.is_staff:
            return redirect("admin:index")
        if account is None or not account.active:
            text = _("Your account is suspended or no longer exists. Contact support.")
            return notice(request, _("No access"), text, 403)
        request.account = account
        return view(request, **parameters)

    return page


def company_page(view: View) -> View:
    """Calls the view with the company in one environment."""

    @member_page
    @wraps(view)
    def page(request: MemberRequest, profile_id: int, **parameters: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(profiles_of(request), pk=profile_id), **parameters)

    return page


def profiles_of(request: MemberRequest) -> QuerySet[Profile]:
    """The account's companies, once for each environment that they are in."""
    profiles = Profile.objects.filter(company__account=request.account, active=True)
    profiles = profiles.select_related("company", "certificate").defer("certificate__pem")
    return profiles.order_by("company__legal_name", "company", "-environment")


def posted(request: HttpRequest) -> Any:
    """What to bind a form to: nothing on a GET."""
    return request.POST if request.method == "POST" else None


def new_ticket() -> str:
    """For a form that is answered in place, where reloading the page would post it again."""
    return get_random_string(16)


def spend_ticket(request: HttpRequest) -> bool:
    """False when this very form was posted before."""
    ticket, spent = request.POST.get("ticket", "")[:16], request.session.get("tickets", [])
    if not ticket or ticket in spent:
        return False
    request.session["tickets"] = [ticket, *spent][:TICKETS_REMEMBERED]
    return True
