"""The account's companies: adding one, and taking it to production."""

import logging
from datetime import timedelta
from itertools import groupby

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from accounts.audit import audit
from accounts.companies.certificates import install_certificate, read_certificate
from accounts.companies.registry import CompanyExists, change_settings, register_company
from accounts.companies.reminders import DAYS_BEFORE
from accounts.forms.certificates import CompanyCertificateForm, NewCompanyForm
from accounts.models import Certificate, Environment, Profile
from accounts.templatetags.brazil import day
from fiscal_project.console.portal import sandbox
from fiscal_project.console.portal.access import MemberRequest, company_page, member_page, posted, profiles_of
from fiscal_project.console.portal.forms.issuing import IssuingForm
from fiscal_project.console.portal.forms.production import ProductionConfirmation
from fiscal_project.console.portal.forms.registration import SandboxForm
from fiscal_project.console.portal.steps import render_step, url_of

logger = logging.getLogger(__name__)


@member_page
def home(request: MemberRequest) -> HttpResponse:
    now = timezone.now()
    context = {
        "companies": [
            (company, list(profiles))
            for company, profiles in groupby(profiles_of(request), lambda p: p.company)
        ],
        "now": now,
        "soon": now + timedelta(days=max(DAYS_BEFORE)),
    }
    return render(request, "portal/home.html", context)


@member_page
@sensitive_post_parameters()
def new_company(request: MemberRequest) -> HttpResponse:
    form = NewCompanyForm(request.user, posted(request), request.FILES or None)
    if form.is_valid() and (certificate := form.certificate):
        branch = form.cleaned_data["branch"]
        try:
            return _add(request, branch or certificate.tax_id, certificate, settings.SIMULATOR_ONLY)
        except CompanyExists:
            message = _(
                "This company is already in your account. To renew its certificate, open it from the list "
                "of companies. To add a branch, enter the branch's CNPJ."
            )
            form.add_error("branch", message)
    return render_step(request, None, "certificate", "new", form=form, sandbox=sandbox.is_offered())


@member_page
def new_sandbox_company(request: MemberRequest) -> HttpResponse:
    if not sandbox.is_offered():
        raise Http404
    form = SandboxForm(request.account, posted(request))
    if form.is_valid():
        tax_id, name = form.cleaned_data["tax_id"] or sandbox.made_up_cnpj(), form.cleaned_data["legal_name"]
        try:
            certificate = read_certificate(*sandbox.issue_certificate(tax_id, name))
            return _add(request, tax_id, certificate, simulated=True, name=name)
        except CompanyExists:
            form.add_error("tax_id", _("This company is already in your account."))
        except sandbox.SandboxDown as error:
            logger.error("The simulator gave no certificate: %s", error)
            form.add_error(None, _("The sandbox is not answering. Try again in a moment, or tell support."))
    return render_step(request, None, "certificate", "sandbox", form=form)


@transaction.atomic
def _add(
    request: MemberRequest, tax_id: str, certificate: Certificate, simulated: bool, name: str = ""
) -> HttpResponse:
    known = request.account.companies.filter(tax_id=tax_id).first()
    name = known.legal_name if known else name or certificate.holder_name
    profile = register_company(request.account, Environment.HOMOLOGATION, tax_id, legal_name=name)
    change_settings(profile, simulated=simulated)
    if not known:  # the person chooses what it issues
        change_settings(profile, nfe_enabled=False, nfce_enabled=False, nfse_enabled=False)
    install_certificate(profile, certificate)
    audit(request.user, "company.added", profile, certificate=certificate.fingerprint, sandbox=simulated)
    messages.success(
        request,
        _("%(company)s was added. Its certificate is valid until %(date)s.")
        % {"company": profile.company, "date": day(certificate.valid_until)},
    )
    return redirect(url_of(profile, "registration"))


@company_page
@sensitive_post_parameters()
def production(request: MemberRequest, profile: Profile) -> HttpResponse:
    """`profile` is the homologation one, whose settings are offered as a start."""
    live = profile.company.profiles.get(environment=Environment.PRODUCTION)
    if live.active:
        return redirect(url_of(live, "readiness"))
    if not profile.company.city_code:
        messages.warning(request, _("Complete the company's registration first."))
        return redirect(url_of(profile, "registration"))
    data = posted(request)
    upload = CompanyCertificateForm(request.user, live, data, request.FILES or None)
    if not profile.simulated and profile.certificate and profile.certificate.valid_until > timezone.now():
        upload.fallback = profile.certificate
    issuing, confirmation = IssuingForm(live, data, like=profile), ProductionConfirmation(live.company, data)
    forms = [upload, issuing, confirmation]
    if data is not None and not [form for form in forms if form.errors]:
        assert upload.certificate
        try:
            with transaction.atomic():
                change_settings(live, active=True)
                issuing.save()
                install_certificate(live, upload.certificate)
                audit(
                    request.user,
                    "company.entered_production",
                    live,
                    certificate=upload.certificate.fingerprint,
                )
            messages.success(
                request, _("The company is in production. Check it, then create its credentials.")
            )
            return redirect(url_of(live, "readiness"))
        except ValidationError as error:
            issuing.add_error(None, error)
    context = {
        "profile": profile,
        "forms": forms,
        "upload": upload,
        "issuing": issuing,
        "confirmation": confirmation,
        "simulator_only": settings.SIMULATOR_ONLY,
    }
    return render(request, "portal/production.html", context)
