"""Uploading a spreadsheet of service invoices, and watching it."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.audit import audit
from accounts.database import release_connection
from fiscal_project.console.portal.access import MemberRequest, member_page, posted, profiles_of
from fiscal_project.console.portal.downloads import download
from fiscal_project.console.portal.forms.batches import SpreadsheetForm
from fiscal_project.console.portal.paging import page_of
from issuance.batches import presenters, receiving, running, spreadsheets
from issuance.dialects.errors import InvalidInput
from issuance.dialects.native.errors import present_field_error
from issuance.dialects.native.issuing import ensure_can_issue
from issuance.engine.refusals import NotReady, WrongState
from issuance.models import Batch

# The API's name for a row's status: its words, and its colour.
ROW_STATUSES = {
    "pendente": (_("waiting"), "neutral"),
    "transmitindo": (_("pending"), "neutral"),
    "valido": (_("would make an invoice"), "good"),
    "autorizada": (_("authorized"), "good"),
    "ja_existente": (_("issued before"), "warning"),
    "invalido": (_("invalid"), "bad"),
    "rejeitada": (_("rejected"), "bad"),
    "falha_transmissao": (_("could not be transmitted"), "bad"),
    "cancelada": (_("cancelled"), "neutral"),
    "substituida": (_("substituted"), "neutral"),
    "interrompido": (_("not reached before the stop"), "warning"),
}


def _batches(request: MemberRequest) -> QuerySet[Batch]:
    own = Batch.objects.filter(profile__company__account=request.account, accepted_at__isnull=False)
    return own.select_related("profile__company")


@member_page
def batches(request: MemberRequest) -> HttpResponse:
    profiles = profiles_of(request).filter(nfse_enabled=True)
    form = SpreadsheetForm(request.user, profiles, posted(request), request.FILES or None)
    if form.is_valid():
        try:
            return redirect("portal:batch", _receive(request, form).pk)
        except NotReady as error:
            form.add_error("company", str(error))
        except InvalidInput as invalid:
            for each in invalid.errors:
                form.add_error("file", present_field_error(each)["mensagem"])
        except receiving.AlreadySent as sent:
            form.ask_about_repeats([line for line, _batch in sent.repeats])
    page = page_of(request, _batches(request).order_by("-pk"))
    return render(
        request, "portal/batches.html", {"form": form, "page": page, "can_issue": profiles.exists()}
    )


def _receive(request: MemberRequest, form: SpreadsheetForm) -> Batch:
    values = form.cleaned_data
    upload, profile = values["file"], values["company"]
    ensure_can_issue(profile)
    release_connection()  # a workbook is read by another process
    rows = spreadsheets.read_rows(upload.content, upload.name)
    preview = request.POST.get("action") != "issue"
    batch = Batch(profile=profile, file_name=upload.name, preview=preview, resends=values["resends"])
    with receiving.accepting(batch, rows, repeats_confirmed=values["repeats"]):
        audit(request.user, "batch.uploaded", batch, file=upload.name, preview=preview)
    return batch


@member_page
def batch(request: MemberRequest, batch_id: UUID) -> HttpResponse:
    found = get_object_or_404(_batches(request), pk=batch_id)
    summary, rows = presenters.present(found), presenters.shown_rows(found)
    wanted = {"status": status} if (status := request.GET.get("status")) in ROW_STATUSES else {}
    page = page_of(request, rows.filter(**wanted).order_by("line"))
    page.rows = [(row, presenters.present_row(row), *ROW_STATUSES[row.status]) for row in page.rows]
    context = {
        "batch": found,
        "profile": found.profile,
        "summary": summary,
        "counts": [
            (name, count, *ROW_STATUSES[name]) for name, count in summary["contagens"].items() if count
        ],
        "page": page,
        "filtered": bool(wanted),
    }
    return render(request, "portal/batch.html", context)


@member_page
@require_POST
def stop(request: MemberRequest, batch_id: UUID) -> HttpResponse:
    found = get_object_or_404(_batches(request), pk=batch_id)
    with suppress(WrongState):  # it has just finished, as its page will show
        running.stop(found)
        audit(request.user, "batch.stopped", found)
        messages.success(request, _("Stopped. Invoices already made go on to their outcome."))
    return redirect("portal:batch", found.pk)


@member_page
def results(request: MemberRequest, batch_id: UUID) -> HttpResponse:
    found = get_object_or_404(_batches(request), pk=batch_id)
    content = presenters.as_spreadsheet(presenters.shown_rows(found), "xlsx")
    return download(content, spreadsheets.CONTENT_TYPES["xlsx"], f"{found.public_id}.xlsx")


@member_page
def template(request: MemberRequest, extension: str) -> HttpResponse:
    if extension not in spreadsheets.CONTENT_TYPES:
        raise Http404
    return download(
        spreadsheets.template(extension), spreadsheets.CONTENT_TYPES[extension], f"modelo.{extension}"
    )
