"""Finding and downloading received documents."""

import re
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from dfe_sync.dialects import files
from dfe_sync.dialects.native.archive import received_xml
from dfe_sync.documents.merging import events_of
from dfe_sync.models import DocumentKind, Received, Role, Situation
from fiscal_project.console.portal.access import MemberRequest, member_page, notice, profiles_of
from fiscal_project.console.portal.downloads import download, download_zip
from fiscal_project.console.portal.forms.searching import SearchForm, searched
from fiscal_project.console.portal.paging import page_of
from issuance.layouts import tax_ids
from issuance.layouts.printing import PrintError
from issuance.layouts.times import zone_of


def _records(request: MemberRequest) -> QuerySet[Received]:
    return Received.objects.filter(profile__company__account=request.account)


def _identified(typed: str) -> Q:
    compact, found = tax_ids.clean(typed), Q(pk__in=[])
    if len(compact) in (11, 14):
        found |= Q(issuer_tax_id=compact) | Q(recipient_tax_id=compact) | Q(carrier_tax_id=compact)
    if re.fullmatch(r"[0-9]{1,15}", compact):
        found |= Q(number=int(compact))
    return found


@member_page
def records(request: MemberRequest) -> HttpResponseBase:
    profiles = profiles_of(request)
    if not profiles.exists():
        return render(request, "portal/received.html")
    hint = _("Number, access key, or a party's name, CNPJ or CPF.")
    form = SearchForm(profiles, request.GET, DocumentKind.choices, Situation.choices, hint)
    if not form.is_valid():
        return render(request, "portal/received.html", {"form": form})
    profile, typed = form.cleaned_data["company"], form.cleaned_data["q"]
    if "zip" in request.GET:
        return download_zip(received_xml(profile, *form.period), f"{profile.company.tax_id}-recebidas.zip")
    if form.key:  # a key is found whichever company is chosen
        by_key = _records(request).filter(key=form.key)
        if found := by_key.filter(profile=profile).first() or by_key.first():
            return redirect("portal:record", found.pk)
    # A record with no date has only events so far.
    rows = form.narrow(Received.objects.filter(issued_at__isnull=False))
    if typed:
        named = Q(issuer_name__icontains=typed) | Q(recipient_name__icontains=typed)
        rows = searched(rows, _identified(typed), named)
    context = {
        "form": form,
        "profile": profile,
        "zone": zone_of(profile.company.state),
        "page": page_of(request, rows.order_by("-issued_at", "-pk")),
    }
    return render(request, "portal/received.html", context)


@member_page
def record(request: MemberRequest, record_id: UUID) -> HttpResponse:
    found = get_object_or_404(_records(request).select_related("profile__company"), pk=record_id)
    context = {
        "record": found,
        "profile": found.profile,
        "zone": zone_of(found.profile.company.state),
        "roles": [Role(name).label for name in found.role_list],
        "events": events_of(found.pieces().defer("content")),
    }
    return render(request, "portal/record.html", context)


@member_page
def record_xml(request: MemberRequest, record_id: UUID, piece_id: UUID) -> HttpResponse:
    """The document's own, or an event's."""
    found = get_object_or_404(_records(request), pk=record_id)
    piece = get_object_or_404(found.pieces(), pk=piece_id)
    return download(bytes(piece.content), "application/xml", files.name_of(piece, found.kind))


@member_page
def record_pdf(request: MemberRequest, record_id: UUID) -> HttpResponseBase:
    found = get_object_or_404(_records(request), pk=record_id)
    if not (found.piece and found.complete):
        raise Http404
    try:
        return download(files.document_pdf(found), files.PDF, files.name_of(found.piece, found.kind, "pdf"))
    except PrintError as error:
        return notice(request, _("The PDF could not be made"), str(error), 422)
