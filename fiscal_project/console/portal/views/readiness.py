"""What a company still lacks, and whether the authority answers it."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.audit import audit
from accounts.models import Profile
from fiscal_project.console.portal.access import MemberRequest, company_page
from fiscal_project.console.portal.steps import render_step, url_of
from issuance.dialects import samples
from issuance.dialects.errors import InvalidInput
from issuance.dialects.focus.notes import read_note
from issuance.dialects.native.issuing import read_invoice
from issuance.engine import checklist, dispatch
from issuance.engine.accepting import accept
from issuance.engine.diagnosis import Finding, diagnose
from issuance.engine.issuers import issuer_of
from issuance.engine.readiness import ensure_ready
from issuance.engine.refusals import Lack, Refusal
from issuance.layouts.drafts import Kind
from issuance.layouts.problems import LayoutError
from issuance.models import Dialect
from issuance.models.base import KINDS

TEST_SECONDS = 10

# A lack's code: its words, and the step that mends it. Any other code is a service default.
LACKS = {
    "certificate": (_("The company has no A1 certificate."), "certificate"),
    "certificate_expired": (_("The certificate has expired."), "certificate"),
    "simulator": (
        _("This installation no longer has a sandbox. Upload the real certificate."),
        "certificate",
    ),
    "city_code": (_("The registration has no city and state."), "registration"),
    "address": (_("The address is incomplete."), "registration"),
    "state_registration": (_("The company has no state registration (IE)."), "registration"),
    "own_system": (_("The city runs its own NFS-e system, so this company must issue there."), "issuing"),
    "csc": (_("QR code version 2 needs the CSC and its id."), "issuing"),
    "technical_contact": (_("The state requires a technical contact (infRespTec)."), "issuing"),
    "csrt": (_("The state requires the technical contact's CSRT."), "issuing"),
}
NO_DEFAULT = (_("Some service defaults are missing."), "issuing")

# What happened, and what to do about it.
FINDINGS = {
    Finding.REACHED: (_("The authority answered, and accepts the certificate."), ""),
    Finding.CERTIFICATE: (
        _("The authority refused the company's certificate."),
        _(
            "It may be revoked, expired or not from ICP-Brasil. Ask whoever issued it, then upload a good one."
        ),
    ),
    Finding.TLS: (
        _("No secure connection (TLS) could be made."),
        _("Your certificate is not the cause. Send the detail below to whoever runs this installation."),
    ),
    Finding.NETWORK: (
        _("The authority could not be reached."),
        _("It is down, or this installation's network blocks it. Try later, and tell support if it lasts."),
    ),
    Finding.OUTAGE: (
        _("The authority is out of service."),
        _("There is nothing to mend on your side. Try again in a few minutes."),
    ),
    Finding.REFUSED: (_("The authority answered with an objection."), _("Its own words are below.")),
    Finding.TOO_SOON: (
        _("Checked too often."),
        _("The authority blocks a CNPJ that keeps asking, so wait before checking again."),
    ),
}


@company_page
def readiness(request: MemberRequest, profile: Profile) -> HttpResponse:
    asks = request.method == "POST" and bool(profile.company.city_code)
    kinds = samples.enabled_kinds(profile)
    reports = [_report(profile, kind, asks) for kind in kinds]
    if not kinds:  # a company that only downloads still needs its certificate accepted
        reports = [{**_report(profile, Kind.NFE, asks), "name": "SEFAZ", "lacks": [], "testable": False}]
    unreachable = settings.SIMULATOR_ONLY and not profile.simulated
    return render_step(
        request, profile, "readiness", reports=reports, kinds=kinds, asked=asks, unreachable=unreachable
    )


def _report(profile: Profile, kind: Kind, asks: bool) -> dict[str, Any]:
    lacks: list[Lack] = checklist.obstacles(profile, kind) + checklist.omissions(profile, kind)
    worded = dict(LACKS.get(lack.code, NO_DEFAULT) for lack in lacks)
    report: dict[str, Any] = {
        "kind": kind,
        "name": dict(KINDS)[kind],
        "lacks": [(words, url_of(profile, step)) for words, step in worded.items()],
    }
    if asks:
        diagnosis = diagnose(profile, kind)
        reached = diagnosis.finding == Finding.REACHED
        report |= {"diagnosis": diagnosis, "reached": reached}
        report["verdict"], report["advice"] = FINDINGS[diagnosis.finding]
        report["testable"] = reached and not lacks and not profile.production
    return report


@company_page
@require_POST
def issue_test(request: MemberRequest, profile: Profile) -> HttpResponse:
    """Only a note shows whether SEFAZ has enabled the company as an issuer."""
    if profile.production or request.POST.get("kind") not in tuple(Kind):
        raise Http404
    kind = Kind(request.POST["kind"])
    try:
        ensure_ready(profile, kind)
        if kind == Kind.NFSE:
            dialect, draft = Dialect.NATIVE, read_invoice(profile, samples.native_service(profile)).draft
        else:
            dialect, draft = (
                Dialect.FOCUS,
                read_note(samples.focus_note(profile, kind), kind, issuer_of(profile)),
            )
        with transaction.atomic():
            accepted = accept(profile, dialect, samples.new_reference(), draft)
            audit(request.user, "document.test_issued", accepted.document)
    except (Refusal, InvalidInput, LayoutError) as error:
        messages.error(request, _("The test document was not issued: %(reason)s") % {"reason": error})
        return redirect(url_of(profile, "readiness"))
    with dispatch.outcome(accepted, TEST_SECONDS) as document:
        return redirect("portal:document", document.pk)
