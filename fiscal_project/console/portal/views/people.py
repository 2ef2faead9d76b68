"""The people of an account."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts import invitations
from accounts.forms.people import EmailForm, PasswordChangeForm
from fiscal_project.console.portal.access import MemberRequest, member_page, posted


@member_page
def people(request: MemberRequest) -> HttpResponse:
    form = EmailForm(posted(request))
    if form.is_valid():
        try:
            invitations.invite(request.account, form.cleaned_data["email"], request.user)
            messages.success(request, _("The invitation is on its way to %(email)s.") % form.cleaned_data)
            return redirect("portal:people")
        except ValidationError as error:
            form.add_error("email", error)
    context = {
        "form": form,
        "members": request.account.users.filter(is_active=True).order_by("username"),
        "invitations": invitations.open_invitations().filter(account=request.account).order_by("email"),
    }
    return render(request, "portal/people.html", context)


@member_page
@require_POST
def withdraw(request: MemberRequest, invitation_id: int) -> HttpResponse:
    invitations.withdraw(get_object_or_404(request.account.invitations, pk=invitation_id), request.user)
    messages.success(request, _("The invitation was withdrawn."))
    return redirect("portal:people")


@member_page
def remove(request: MemberRequest, user_id: int) -> HttpResponse:
    others = request.account.users.filter(is_active=True, is_staff=False).exclude(pk=request.user.pk)
    member = get_object_or_404(others, pk=user_id)
    if request.method == "POST":
        invitations.remove_member(member, request.user)
        messages.success(request, _("%(name)s can no longer sign in.") % {"name": member})
        return redirect("portal:people")
    context = {
        "title": _("Remove %(name)s?") % {"name": member},
        "text": _(
            "They are signed out at once. Credentials that they have seen keep working: rotate those too."
        ),
        "button": _("Remove"),
        "back": reverse("portal:people"),
    }
    return render(request, "portal/confirm.html", context)


@member_page
@sensitive_post_parameters()
def change_password(request: MemberRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, posted(request))
    if form.is_valid():
        form.save()
        update_session_auth_hash(request, request.user)
        messages.success(request, _("Your password was changed."))
        return redirect("portal:people")
    return render(request, "registration/new_password.html", {"form": form})
