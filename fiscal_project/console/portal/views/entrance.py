"""The pages for people who are not signed in."""

from contextlib import suppress

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import LoginView, LogoutView
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from accounts import invitations
from accounts.forms.people import (
    AcceptanceForm,
    EmailForm,
    NewPasswordForm,
    ResetRequestForm,
    SignInForm,
    may_reset_password,
)
from fiscal_project.console.portal.access import notice, posted, public_page

sign_out = public_page(LogoutView.as_view(next_page="portal:sign-in"))


@public_page
def sign_in(request: HttpRequest) -> HttpResponseBase:
    return LoginView.as_view(
        form_class=SignInForm,
        template_name="registration/sign_in.html",
        extra_context={"open_sign_up": settings.OPEN_SIGN_UP},
    )(request)


@public_page
def sign_up(request: HttpRequest) -> HttpResponseBase:
    """An invitation to oneself, so that the address is proven before anything exists."""
    if not settings.OPEN_SIGN_UP:
        raise Http404
    form = EmailForm(posted(request))
    if form.is_valid():
        try:
            invitations.invite(None, form.cleaned_data["email"])
            return notice(request, _("Check your e-mail"), _("We sent a link that creates your account."))
        except ValidationError as error:
            form.add_error("email", error)
    return render(request, "registration/sign_up.html", {"form": form})


@public_page
@sensitive_post_parameters()
def invitation(request: HttpRequest, token: str) -> HttpResponseBase:
    if found := invitations.find_invitation(token):
        if not (user := invitations.invitee(found)):
            text = _(
                "This address already signs in to Carimbo. Sign in, or ask for an invitation to another one."
            )
            return notice(request, _("This invitation cannot be used"), text, 409)
        form = AcceptanceForm(found, user, posted(request))
        if not form.is_valid():
            return render(request, "registration/invitation.html", {"form": form, "invitation": found})
        values = form.cleaned_data
        with suppress(invitations.InvitationSpent, IntegrityError):
            user = invitations.accept(
                found, values["name"], values["password"], values.get("account_name", "")
            )
            auth.login(request, user)
            return redirect("portal:home")
    text = _("It was already used, or has expired. Sign in, or ask whoever invited you for a new one.")
    return notice(request, _("This invitation cannot be used"), text, 404)


@public_page
def forgot_password(request: HttpRequest) -> HttpResponseBase:
    form = ResetRequestForm(posted(request))
    if form.is_valid():
        form.send()
        text = _("If that address is registered, it will get a link to choose a new password.")
        return notice(request, _("Check your e-mail"), text)
    return render(request, "registration/forgot_password.html", {"form": form})


@public_page
@sensitive_post_parameters()
def new_password(request: HttpRequest, user_id: int, token: str) -> HttpResponseBase:
    """Django's own view would keep the token in the session."""
    with transaction.atomic():
        user = may_reset_password().select_for_update().filter(pk=user_id).first()
        if not (user and default_token_generator.check_token(user, token)):
            text = _("It was already used, or has expired. Ask for a new one on the sign-in page.")
            return notice(request, _("This link cannot be used"), text, 404)
        form = NewPasswordForm(user, posted(request))
        if not form.is_valid():
            return render(request, "registration/new_password.html", {"form": form})
        form.save()
    messages.success(request, _("Your password was changed."))
    return redirect("portal:sign-in")


@public_page
def not_found(request: HttpRequest) -> HttpResponseBase:
    raise Http404
