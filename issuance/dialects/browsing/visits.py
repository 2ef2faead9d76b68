"""Telling a person's browser from an API client, and what that person may reach."""

import copy
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.translation import gettext_lazy as _
from rest_framework.authentication import CSRFCheck

from accounts.companies.registry import profiles_of
from accounts.models import Account, Credential, Environment, Profile, User

ENVIRONMENT_KEY, COMPANY_KEY = "api_environment", "api_company"
CHOICE_HEADER = "X-Carimbo-Choice"
# The id of the credential that stands for a session. It is never saved.
SESSION_CREDENTIAL = 0


class Refused(Exception):
    """The session may not do this. The message is for the person."""

    def __init__(self, message: object, status: int = 403) -> None:
        self.message, self.status = message, status


class Answered(Exception):
    """The view's own method is not to run."""

    def __init__(self, response: HttpResponseBase) -> None:
        self.response = response


def from_browser(request: HttpRequest) -> bool:
    """Decided from the headers alone, since every API call asks."""
    meta = request.META
    if "HTTP_AUTHORIZATION" in meta or "text/html" not in meta.get("HTTP_ACCEPT", ""):
        return False
    if "token=" in meta.get("QUERY_STRING", ""):  # Focus's other way to send a credential
        return False
    # Java's and Delphi's clients ask for HTML too, and wait for a 401 before they send their credential.
    marks = ("HTTP_UPGRADE_INSECURE_REQUESTS", "HTTP_X_CSRFTOKEN")
    return settings.SESSION_COOKIE_NAME in request.COOKIES or any(mark in meta for mark in marks)


@dataclass
class Visit:
    """A signed-in person's request, with the environment and the company that they chose."""

    request: HttpRequest
    user: User
    account: Account

    @classmethod
    def of(cls, request: HttpRequest) -> Visit | None:
        """None for nobody, for staff with no account, and for a suspended account."""
        user = request.user
        if isinstance(user, User) and user.account and user.account.active:
            return cls(request, user, user.account)
        return None

    @cached_property
    def may_use_production(self) -> bool:
        return profiles_of(self.account, Environment.PRODUCTION).exists()

    @cached_property
    def production(self) -> bool:
        return self.request.session.get(ENVIRONMENT_KEY) == Environment.PRODUCTION and self.may_use_production

    @property
    def environment(self) -> str:
        return Environment.PRODUCTION if self.production else Environment.HOMOLOGATION

    @cached_property
    def profiles(self) -> list[Profile]:
        return list(profiles_of(self.account, self.environment).order_by("company_id"))

    @cached_property
    def profile(self) -> Profile | None:
        chosen = self.request.session.get(COMPANY_KEY)
        return min(self.profiles, key=lambda each: each.company.public_id != chosen, default=None)

    @property
    def choice(self) -> str:
        return f"{self.environment} {self.profile.company.public_id}" if self.profile else self.environment

    def credential(self, kind: str, profile: Profile | None = None) -> Credential:
        return Credential(
            pk=SESSION_CREDENTIAL,
            account=self.account,
            kind=kind,
            environment=self.environment,
            profile=profile,
            secret_hash=f"user {self.user.pk}",
        )

    def check_write(self) -> None:
        # For a POST, Django would parse the body in search of the token, and leave none for the view.
        probe = copy.copy(self.request)
        probe.method = "PUT"
        check = CSRFCheck(lambda request: HttpResponse())
        check.process_request(probe)
        if check.process_view(probe, None, (), {}):  # type: ignore[arg-type]
            raise Refused(_("The CSRF token is missing or out of date. Reload the page and send it again."))
        # A page says which choice it showed. Production never goes without saying.
        shown = self.request.headers.get(CHOICE_HEADER, "" if self.production else self.choice)
        if shown != self.choice:
            raise Refused(
                _("Nothing was sent: the environment or the company has changed. Reload the page."), 409
            )
