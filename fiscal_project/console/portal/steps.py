"""The steps of setting a company up, and the frame that their pages share."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.models import Profile

# By the name of each one's URL.
STEPS = {
    "certificate": _("Certificate"),
    "registration": _("Registration"),
    "issuing": _("Documents"),
    "downloading": _("Downloading"),
    "readiness": _("Check"),
    "access": _("Credentials"),
}


def render_step(
    request: HttpRequest, profile: Profile | None, step: str, template: str = "", **context: Any
) -> HttpResponse:
    """Until the company exists there is nowhere to link to."""
    steps = [
        {"title": title, "current": name == step, "url": profile and url_of(profile, name)}
        for name, title in STEPS.items()
    ]
    context |= {"profile": profile, "steps": steps, "step_title": STEPS[step]}
    return render(request, f"portal/steps/{template or step}.html", context)


def url_of(profile: Profile, step: str) -> str:
    return reverse(f"portal:{step}", args=[profile.pk])


def saved(request: HttpRequest, profile: Profile, following: str) -> HttpResponse:
    messages.success(request, _("Saved."))
    return redirect(url_of(profile, following))
