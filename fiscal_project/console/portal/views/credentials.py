"""Credentials. A secret goes into the answer to the POST that made it, and nowhere else."""

from dataclasses import dataclass

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.audit import audit
from accounts.credentials import create_credential, revoke, usable_credentials
from accounts.models import Credential, Profile
from fiscal_project.console.portal.access import (
    MemberRequest,
    company_page,
    member_page,
    new_ticket,
    posted,
    profiles_of,
    spend_ticket,
)
from fiscal_project.console.portal.forms.credentials import CredentialForm, RotationForm
from fiscal_project.console.portal.paging import page_of
from fiscal_project.console.portal.steps import render_step
from issuance.dialects import sample_commands

Kind = Credential.Kind
DIALECTS = (Kind.FOCUS, Kind.ACBR, Kind.NATIVE)


@dataclass
class Shown:
    credential: Credential
    secret: str = ""
    command: str = ""

    @property
    def issues(self) -> bool:
        return "-d '" in self.command


def _create(request: MemberRequest, kind: str, environment: str, profile: Profile | None) -> Shown:
    owner = profile if kind == Kind.FOCUS else None
    credential, secret = create_credential(request.account, kind, environment, owner)
    audit(request.user, "credential.created", credential, environment=environment)
    return Shown(credential, secret, _command(profile, kind, credential.label, secret) if profile else "")


def _command(profile: Profile, kind: str, client_id: str, secret: str) -> str:
    if kind == Kind.ACBR:
        return sample_commands.acbr(profile, client_id, secret)
    if kind == Kind.FOCUS:
        return sample_commands.focus(profile, secret)
    return sample_commands.native(profile, secret) if kind == Kind.NATIVE else ""


def _already_shown(request: MemberRequest) -> HttpResponse:
    messages.warning(
        request, _("A secret is shown only once. If you did not keep it, rotate the credential.")
    )
    return redirect("portal:credentials")


@company_page
def access(request: MemberRequest, profile: Profile) -> HttpResponse:
    """The last step: one credential for each dialect."""
    if request.method != "POST":
        names = {Kind.FOCUS: "$FOCUS_TOKEN", Kind.ACBR: "$CLIENT_SECRET", Kind.NATIVE: "$API_KEY"}
        examples = [
            Shown(Credential(kind=kind), command=_command(profile, kind, "$CLIENT_ID", names[kind]))
            for kind in DIALECTS
        ]
        return render_step(request, profile, "access", examples=examples, ticket=new_ticket())
    if not spend_ticket(request):
        return _already_shown(request)
    with transaction.atomic():
        created = [_create(request, kind, profile.environment, profile) for kind in DIALECTS]
    return render_step(request, profile, "access", created=created)


@member_page
def credentials(request: MemberRequest) -> HttpResponse:
    profiles = profiles_of(request)
    form = CredentialForm(profiles, posted(request))
    if form.is_valid():
        if not spend_ticket(request):
            return _already_shown(request)
        profile = form.cleaned_data["company"]
        with transaction.atomic():
            shown = _create(request, form.cleaned_data["kind"], profile.environment, profile)
        return render(request, "portal/new_credential.html", {"created": [shown]})
    rows = usable_credentials().filter(account=request.account).select_related("profile__company")
    page = page_of(request, rows.order_by("-pk"))
    context = {"form": form, "page": page, "ticket": new_ticket(), "has_companies": profiles.exists()}
    return render(request, "portal/credentials.html", context)


def _own(request: MemberRequest, credential_id: int) -> Credential:
    return get_object_or_404(usable_credentials(), account=request.account, pk=credential_id)


def _revoke(request: MemberRequest, credential: Credential) -> None:
    revoke(credential)
    audit(request.user, "credential.revoked", credential)


@member_page
def rotate(request: MemberRequest, credential_id: int) -> HttpResponse:
    old, form = _own(request, credential_id), RotationForm(posted(request))
    if not form.is_valid():
        return render(
            request, "portal/rotate.html", {"form": form, "credential": old, "ticket": new_ticket()}
        )
    if not spend_ticket(request):
        return _already_shown(request)
    with transaction.atomic():
        shown = _create(request, old.kind, old.environment, old.profile)
        if form.cleaned_data["old"] == "revoke":
            _revoke(request, old)
    return render(request, "portal/new_credential.html", {"created": [shown], "old": old})


@member_page
def revocation(request: MemberRequest, credential_id: int) -> HttpResponse:
    credential = _own(request, credential_id)
    if request.method == "POST":
        with transaction.atomic():
            _revoke(request, credential)
        messages.success(request, _("The credential was revoked."))
        return redirect("portal:credentials")
    context = {
        "title": _("Revoke %(name)s?") % {"name": f"{credential} ({credential.get_environment_display()})"},
        "text": _("Systems that use it are refused from this moment. This cannot be undone."),
        "button": _("Revoke"),
        "back": reverse("portal:credentials"),
    }
    return render(request, "portal/confirm.html", context)
