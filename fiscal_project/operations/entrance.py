"""Guards on the way into the pages: throttled sign-in and password reset, and staff's second factor."""

import unicodedata
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import qrcode
from django.conf import settings
from django.contrib.auth.decorators import user_passes_test
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import get_random_string
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.safestring import mark_safe
from django.views.decorators.cache import never_cache
from qrcode.image.svg import SvgPathFillImage

from accounts import second_factors
from accounts.models import SecondFactor, User
from accounts.requests import storable
from accounts.throttling import Allowance, Throttled, client_address

SIGN_IN = {"admin:login", "portal:sign-in"}
MAILING = {"portal:forgot-password", "portal:sign-up"}
SIGN_OUT = {"admin:logout", "portal:sign-out"}
PASSWORDS, PASSWORDS_OF_AN_ADDRESS = Allowance("password", 10), Allowance("passwords", 100)
PASSWORDS_OF_A_NAME = Allowance("name", 50)  # from all the browsers that never signed in under it
LINKS = Allowance("link", 20)
BROWSER_COOKIE, BROWSER_KNOWN_FOR = "known_browser", timedelta(days=365)
VERIFIED = "second_factor"  # in the session: the id of the one that was shown


class EntranceMiddleware:
    """Costs a request to the APIs nothing but a look at its route's name."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponse | None:
        match = request.resolver_match
        if match is None or match.namespace not in ("admin", "portal") or match.view_name in SIGN_OUT:
            return None
        try:
            if request.method == "POST" and match.view_name in MAILING:
                LINKS.spend(client_address(request))
            if request.method == "POST" and match.view_name in SIGN_IN:
                return _sign_in(request, lambda: view(request, *args, **kwargs))
        except Throttled as refusal:
            return _too_many(request, refusal)
        if _owes_a_code(request):
            return redirect_to_login(request.get_full_path(), reverse("totp"))
        return None


def _sign_in(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    """No stranger's wrong tries can lock a user out of a browser that they have used before."""
    name = unicodedata.normalize("NFKC", storable(request.POST.get("username", "")).strip()).strip().lower()
    # A new password starts a new count.
    passwords = list(User.objects.filter(username__iexact=name).order_by("pk").values_list("password"))
    # A browser that has signed in as this user has its own count, whoever else shares its address.
    browser = request.get_signed_cookie(BROWSER_COOKIE, None, salt=name, max_age=BROWSER_KNOWN_FOR)
    address = client_address(request)
    counts: list[tuple[Allowance, tuple[object, ...]]] = [(PASSWORDS, (name, passwords, browser or address))]
    if not browser:
        counts = [(PASSWORDS_OF_AN_ADDRESS, (address,)), *counts, (PASSWORDS_OF_A_NAME, (name, passwords))]
    for allowance, subject in counts:
        allowance.spend(*subject)
    before = request.user.last_login if isinstance(request.user, User) else None
    response = view()
    if isinstance(request.user, User) and request.user.last_login != before:
        for allowance, subject in counts:
            allowance.refund(*subject)
        response.set_signed_cookie(
            BROWSER_COOKIE,
            browser or get_random_string(20),
            salt=name,
            max_age=BROWSER_KNOWN_FOR,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response


def _too_many(request: HttpRequest, refusal: Throttled) -> HttpResponse:
    response = render(request, "operations/too_many.html", {"minutes": refusal.seconds // 60 + 1}, status=429)
    response["Retry-After"] = str(refusal.seconds)
    return response


def _owes_a_code(request: HttpRequest) -> bool:
    if not (isinstance(request.user, User) and request.user.is_staff):
        return False
    factor = (
        SecondFactor.objects.filter(user=request.user, confirmed=True).values_list("pk", flat=True).first()
    )
    return settings.REQUIRE_TOTP if factor is None else request.session.get(VERIFIED) != factor


@never_cache
@user_passes_test(lambda user: user.is_staff, login_url="admin:login")
def totp(request: HttpRequest) -> HttpResponse:
    """Enrols an authenticator app, or asks for its code."""
    assert isinstance(request.user, User)
    factor = second_factors.factor_of(request.user)
    context: dict[str, Any] = {"done": factor.confirmed and not _owes_a_code(request)}
    if request.method == "POST":
        try:
            accepted = second_factors.accept_code(factor, request.POST.get("code", ""))
        except Throttled as refusal:
            return _too_many(request, refusal)
        if accepted:
            request.session.cycle_key()
            request.session[VERIFIED] = factor.pk
            following = request.GET.get("next", "")
            is_ours = following.startswith("/") and url_has_allowed_host_and_scheme(following, None)
            return redirect(following if is_ours else "totp")
        context["wrong"] = True
    if not factor.confirmed:
        picture = qrcode.make(second_factors.app_link(factor), image_factory=SvgPathFillImage)
        context |= {
            "key": second_factors.typed_key(factor),
            "qr_code": mark_safe(picture.to_string().decode()),
        }
    return render(request, "operations/totp.html", context)
