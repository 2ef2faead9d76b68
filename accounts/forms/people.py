"""Signing in, joining an account and choosing a password."""

from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.audit import audit
from accounts.forms.fields import SectionedForm, TextField
from accounts.models import Account, Invitation, Mail, User
from accounts.outbox.mail import is_address, queue_mail

SIGN_IN_FAILED, PASSWORD_CHANGED = "user.sign_in_failed", "user.password_changed"
HOURLY_RESETS = 3


class SignInForm(AuthenticationForm, SectionedForm):
    # One message for every cause, so that it tells nobody which addresses exist.
    error_messages = {
        "invalid_login": _(
            "The e-mail or the password is wrong. After many wrong tries, wait a while or reset your password."
        )
    }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].label = _("E-mail")
        self.fields["username"].widget.attrs["inputmode"] = "email"

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        return typed if User.objects.filter(username=typed).exists() else typed.lower()

    def clean(self) -> dict[str, Any]:
        try:
            return super().clean()
        except ValidationError:
            if user := User.objects.filter(username=self.cleaned_data.get("username", "")).first():
                audit(None, SIGN_IN_FAILED, user)
            raise


class EmailForm(SectionedForm):
    email = forms.EmailField(label=_("E-mail"), max_length=150)


def may_reset_password() -> QuerySet[User]:
    # A subquery, since PostgreSQL locks no row through an outer join.
    return User.objects.filter(is_active=True).exclude(account__in=Account.objects.filter(active=False))


class ResetRequestForm(EmailForm):
    def send(self) -> None:
        """Says nothing of whether the address is known."""
        for user in may_reset_password().filter(email__iexact=self.cleaned_data["email"]):
            subject = f"password:{user.pk}"
            sent = Mail.objects.filter(subject=subject, created_at__gt=timezone.now() - timedelta(hours=1))
            if is_address(user.email) and sent.count() < HOURLY_RESETS:
                path = reverse(
                    "portal:new-password", args=[user.pk, default_token_generator.make_token(user)]
                )
                context = {
                    "user": user,
                    "link": settings.PUBLIC_URL + path,
                    "expires_at": timezone.now() + timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT),
                }
                text = render_to_string("registration/password_reset.txt", context)
                queue_mail([user.email], str(_("Choose a new password for Carimbo")), text, subject=subject)


def _password_field(label: Any, autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, max_length=500, widget=widget, **options)


class NewPasswordForm(SectionedForm):
    password = _password_field(
        _("New password"), "new-password", help_text=_("At least 8 characters, and not only digits.")
    )
    again = _password_field(_("New password, again"), "new-password")

    def __init__(self, user: User, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.user = user

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        password_validation.validate_password(password, self.user)
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise ValidationError(_("The two passwords differ. Type both again."))

    def save(self) -> None:
        self.user.set_password(self.cleaned_data["password"])
        self.user.save(update_fields=["password"])
        audit(self.user, PASSWORD_CHANGED, self.user)


class PasswordChangeForm(NewPasswordForm):
    current = _password_field(_("Current password"), "current-password")
    field_order = ["current"]

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise ValidationError(_("This is not your current password."))


class AcceptanceForm(NewPasswordForm):
    name = TextField(label=_("Your name"), max_length=150, widget=forms.TextInput({"autocomplete": "name"}))
    account_name = TextField(label=_("Name of your business"), max_length=200)
    field_order = ["name", "account_name"]

    def __init__(self, invitation: Invitation, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if invitation.account:
            del self.fields["account_name"]
