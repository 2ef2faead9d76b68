"""Accounts, users and the audit trail."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserCreationForm
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, table_of
from accounts.admin.lists import PeriodFilter
from accounts.admin.operations import Operation
from accounts.audit import audit
from accounts.invitations import invite, invite_client
from accounts.models import Account, AuditEntry, Company, Endpoint, RefusedRequest, User

INVITED = _("The invitation is on its way by e-mail.")


class Editable(ConsoleAdmin):
    """Settings, not records. Each edit joins the audit trail."""

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.readonly_fields

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        audit(cast(User, request.user), f"{self.opts.model_name}.created", obj)
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        audit(cast(User, request.user), f"{self.opts.model_name}.changed", obj, changes=message)
        return super().log_change(request, obj, message)


class InvitationForm(forms.Form):
    email = forms.EmailField(label=_("E-mail of the person to invite"))


class NewClientForm(InvitationForm):
    name = forms.CharField(label=_("Name of the account"), max_length=200)
    field_order = ["name", "email"]


class InvitePerson(Operation):
    name, label, done = "invite_person", _("Invite someone to this account"), INVITED
    consequence = _("Whoever reads that mailbox can join, and then sees and manages all of this account.")
    form_class = InvitationForm

    def is_available(self) -> bool:
        return bool(self.row.active)

    def commit(self, **values: Any) -> None:
        invite(self.row, values["email"], self.user)


@admin.register(Account)
class AccountAdmin(Editable):
    list_display = ("name", "active", "created_at")
    list_filter = ("active",)
    fields = ("name", "active", "wide_focus_refs", "created_at")
    readonly_fields = ("created_at",)
    operations = (InvitePerson,)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_operate(request)

    def list_links(self, request: HttpRequest) -> list[tuple[Any, str]]:
        return [(_("Invite a client"), display.admin_url(Account, "invite"))] * self.may_operate(request)

    def links(self, row: Account) -> list[tuple[Any, str]]:
        return [
            (model._meta.verbose_name_plural, display.list_url(model, account=row.pk))
            for model in (RefusedRequest, Endpoint, User)
        ]

    def tables(self, request: HttpRequest, row: Account) -> list[Table]:
        more_url = display.list_url(Company, account=row.pk)
        return [table_of(request, Company, account=row, more_url=more_url, without=["account"])]

    def get_urls(self) -> list[Any]:
        return [self.route("invite/", self.invite_view, "invite"), *super().get_urls()]

    def invite_view(self, request: HttpRequest) -> HttpResponse:
        if not self.may_operate(request):
            raise PermissionDenied
        form = NewClientForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                account, _link = invite_client(invited_by=cast(User, request.user), **form.cleaned_data)
            except ValidationError as error:
                form.add_error(None, error.messages)
            else:
                self.message_user(request, INVITED, "success")
                return redirect(display.page_url(account, account.pk))
        consequence = _("This makes an account, and mails a link with which its first person signs in.")
        operation = {"label": _("Invite a client"), "consequence": consequence}
        facts = {"operation": operation, "form": form, "back": display.list_url(Account)}
        return self.render(request, "confirm", title=operation["label"], **facts)


@admin.register(User)
class UserAdmin(Editable, auth_admin.UserAdmin):
    """Only a superuser edits. Users made here are staff; a client's people come by invitation, and never are."""

    list_display = ("username", "first_name", "account", "is_active", "is_staff", "last_login")
    list_filter = ("is_staff", "is_active")
    search_fields = ("username", "first_name")
    lookups, related = ("account",), ("account",)
    readonly_fields = ("account", "last_login")
    fieldsets = None
    add_form = UserCreationForm
    form = forms.ModelForm  # Django's own shows part of the password's hash

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            fields = ["username", "password1", "password2", "groups"]
        elif obj.account_id:
            fields = ["username", "first_name", "email", "account", "is_active", "last_login"]
        else:
            fields = ["username", "first_name", "email", "is_active", "groups", "is_superuser", "last_login"]
        return [(None, {"fields": fields})]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)

    def page_context(self, request: HttpRequest, row: User) -> dict[str, Any]:
        password = (_("Set a new password"), reverse("admin:auth_user_password_change", args=[row.pk]))
        return {**super().page_context(request, row), "links": [password] * request.user.is_superuser}


@admin.register(AuditEntry)
class AuditAdmin(ConsoleAdmin):
    list_display = ("at", "user", "action", "description")
    list_filter = (PeriodFilter,)
    related, unloaded = ("user",), ("detail",)
    fields = (*list_display, "subject_type", "subject", "request_id", "details")

    @admin.display(description=_("detail"))
    def details(self, row: AuditEntry) -> str:
        return display.json_block(row.detail)
