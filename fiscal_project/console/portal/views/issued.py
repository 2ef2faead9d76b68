"""Finding and downloading issued documents."""

import re
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from accounts.models import Profile
from fiscal_project.console.portal.access import MemberRequest, member_page, notice, profiles_of
from fiscal_project.console.portal.downloads import download, download_zip
from fiscal_project.console.portal.forms.searching import SearchForm, searched
from fiscal_project.console.portal.paging import page_of
from issuance.authority.codes import explain
from issuance.engine import archives, file_names, files, printouts
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Kind
from issuance.layouts.printing import PrintError
from issuance.layouts.times import zone_of
from issuance.models import Attempt, Document, Number, Outcome, Reference, Status
from issuance.models.base import KINDS

LISTED = ("kind", "status", "issued_at", "total", "recipient_tax_id", "recipient_name", "reference__value")


def _documents(request: MemberRequest) -> QuerySet[Document]:
    return Document.objects.filter(profile__company__account=request.account)


def _identified(profile: Profile, typed: str) -> Q:
    """By reference, number or customer's CNPJ or CPF, each through its own index."""
    compact = tax_ids.clean(typed)
    holders: list[QuerySet[Any]] = [Reference.objects.filter(profile=profile, value=typed)]
    if re.fullmatch(r"[0-9]{1,15}", compact):
        number = int(compact)
        holders += [
            Number.objects.filter(counter__in=list(profile.counters.all()), number=number),
            Attempt.objects.filter(profile=profile, kind=Kind.NFSE, protocol=str(number)),
        ]
    found = Q(pk__in=[pk for rows in holders for pk in rows.values_list("document", flat=True) if pk])
    if len(compact) in (11, 14):
        found |= Q(recipient_tax_id=compact, recipient_tax_id__gt="")
    return found


@member_page
def documents(request: MemberRequest) -> HttpResponseBase:
    profiles = profiles_of(request)
    if not profiles.exists():
        return render(request, "portal/issued.html")
    hint = _("Number, reference, access key, or the customer's name, CNPJ or CPF.")
    form = SearchForm(profiles, request.GET, KINDS, Status.choices, hint)
    if not form.is_valid():
        return render(request, "portal/issued.html", {"form": form})
    profile, typed, kind = (form.cleaned_data[name] for name in ("company", "q", "kind"))
    if "zip" in request.GET:
        entries = archives.issued_xml(profile, *form.period, [kind] if kind else tuple(Kind))
        return download_zip(entries, f"{profile.company.tax_id}-emitidas.zip")
    if form.key:  # a key is found whichever company is chosen
        by_key = Attempt.objects.filter(key=form.key, profile__company__account=request.account)
        if found := by_key.order_by("pk").values_list("document", flat=True).last():
            return redirect("portal:document", found)
    rows = form.narrow(Document.objects.filter(current_for__isnull=False))
    if typed:
        rows = searched(rows, _identified(profile, typed), Q(recipient_name__icontains=typed))
    rows = rows.select_related("reference", "attempt").order_by("-issued_at", "-pk")
    page = page_of(request, rows.only(*LISTED, "attempt__series", "attempt__number", "attempt__protocol"))
    return render(
        request, "portal/issued.html", {"form": form, "page": page, "zone": zone_of(profile.company.state)}
    )


@member_page
def document(request: MemberRequest, document_id: UUID) -> HttpResponse:
    found = get_object_or_404(
        _documents(request).select_related("attempt", "reference", "profile__company"), pk=document_id
    )
    context = {
        "document": found,
        "profile": found.profile,
        "zone": zone_of(found.profile.company.state),
        "has_files": bool(found.attempt.receipt or found.attempt.offline),
        "explanation": found.status != Status.AUTHORIZED and explain(found.attempt.code),
        "events": found.events.filter(state=Outcome.REGISTERED).order_by("pk"),
    }
    return render(request, "portal/document.html", context)


@member_page
def document_file(request: MemberRequest, document_id: UUID, extension: str) -> HttpResponseBase:
    found = get_object_or_404(_documents(request).select_related("attempt"), pk=document_id)
    if not (xml := files.note_xml(found.attempt)):
        raise Http404
    if extension == "xml":
        return download(xml, "application/xml", file_names.of_note(found.attempt))
    try:
        return download(printouts.document_pdf(found), "application/pdf", f"{found.attempt.key}.pdf")
    except PrintError as error:
        return notice(request, _("The PDF could not be made"), str(error), 422)


@member_page
def event_file(request: MemberRequest, document_id: UUID, event_id: UUID) -> HttpResponse:
    event = get_object_or_404(get_object_or_404(_documents(request), pk=document_id).events, pk=event_id)
    if not (xml := files.event_xml(event)):
        raise Http404
    return download(xml, "application/xml", file_names.of_event(event))
