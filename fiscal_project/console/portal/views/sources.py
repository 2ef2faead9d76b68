"""A company's other sources of documents."""

from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from accounts.audit import audit
from accounts.models import Profile
from dfe_sync.models.sources import Source
from dfe_sync.sources import registry
from fiscal_project.console.portal.access import MemberRequest, company_page, posted
from fiscal_project.console.portal.forms.sources import KINDS, SourceForm
from fiscal_project.console.portal.steps import render_step, url_of

RESULTS_SHOWN = 10


@company_page
@sensitive_post_parameters()
def new_source(request: MemberRequest, profile: Profile, kind: str) -> HttpResponse:
    if kind not in KINDS:
        raise Http404
    return _edit(request, Source(profile=profile, kind=kind), "source.added")


@company_page
@sensitive_post_parameters()
def source(request: MemberRequest, profile: Profile, source_id: UUID) -> HttpResponse:
    return _edit(request, get_object_or_404(profile.sources, pk=source_id, kind__in=KINDS), "source.changed")


def _edit(request: MemberRequest, source: Source, action: str) -> HttpResponse:
    form, profile = SourceForm(source, posted(request)), source.profile
    if form.is_valid():
        with transaction.atomic():
            if saved := form.save():
                audit(request.user, action, saved, fields=form.changed_data)
        if saved:
            if saved.state == Source.State.PAUSED:
                messages.success(request, _("Saved."))
            elif problem := registry.check_source(saved):
                messages.error(request, _("Saved, but it cannot be read: %(reason)s") % {"reason": problem})
                return redirect("portal:source", profile.pk, saved.pk)
            else:
                messages.success(request, _("Saved. Carimbo signed in to it, and is reading it."))
            return redirect(url_of(profile, "downloading"))
    exists = not source._state.adding
    results = source.results.order_by("-pk")[:RESULTS_SHOWN] if exists else ()
    context = {
        "form": form,
        "source": source if exists else None,
        "kind": KINDS[source.kind],
        "results": results,
    }
    return render_step(request, profile, "downloading", "source", **context)


@company_page
def remove(request: MemberRequest, profile: Profile, source_id: UUID) -> HttpResponse:
    found = get_object_or_404(profile.sources, pk=source_id, kind__in=KINDS)
    if request.method == "POST":
        with transaction.atomic():
            audit(request.user, "source.removed", found)
            registry.remove_source(found)
        return redirect(url_of(profile, "downloading"))
    context = {
        "title": _("Remove %(name)s?") % {"name": found},
        "text": _("The documents that came from it stay."),
        "button": _("Remove"),
        "back": url_of(profile, "downloading"),
    }
    return render(request, "portal/confirm.html", context)
