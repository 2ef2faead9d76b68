"""The steps that change a company. The same pages serve later changes."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from accounts.audit import audit
from accounts.companies.certificates import install_certificate
from accounts.companies.registry import change_registration, change_settings
from accounts.forms.certificates import RenewalForm
from accounts.models import Environment, Profile
from accounts.templatetags.brazil import day
from dfe_sync.models import Service
from dfe_sync.streams.status import status_of
from fiscal_project.console.portal.access import MemberRequest, company_page, posted
from fiscal_project.console.portal.forms.downloading import DownloadingForm
from fiscal_project.console.portal.forms.issuing import IssuingForm
from fiscal_project.console.portal.forms.registration import RegistrationForm
from fiscal_project.console.portal.forms.sources import KINDS
from fiscal_project.console.portal.steps import render_step, saved, url_of


@company_page
@sensitive_post_parameters()
def certificate(request: MemberRequest, profile: Profile) -> HttpResponse:
    form = RenewalForm(request.user, profile, posted(request), request.FILES or None)
    leaves_sandbox = profile.simulated and not settings.SIMULATOR_ONLY
    if form.is_valid() and form.certificate:
        with transaction.atomic():
            for each in form.profiles():
                install_certificate(each, form.certificate)
                change_settings(each, simulated=each.simulated and settings.SIMULATOR_ONLY)
                audit(request.user, "certificate.installed", each, certificate=form.certificate.fingerprint)
        until = {"date": day(form.certificate.valid_until)}
        messages.success(request, _("The new certificate is in use, and is valid until %(date)s.") % until)
        if leaves_sandbox:
            messages.warning(request, _("The company has left the sandbox. Review its next numbers."))
        return redirect(url_of(profile, "issuing" if leaves_sandbox else "readiness"))
    return render_step(request, profile, "certificate", form=form, leaves_sandbox=leaves_sandbox)


@company_page
def registration(request: MemberRequest, profile: Profile) -> HttpResponse:
    company = profile.company
    form = RegistrationForm(company, posted(request))
    if form.is_valid():
        with transaction.atomic():
            # A person of the account, unlike a test credential, may change what production uses.
            change_registration(company, Environment.PRODUCTION, **form.cleaned_data)
            audit(request.user, "company.registration_changed", company, fields=form.changed_data)
        return saved(request, profile, "issuing")
    shared = company.profiles.filter(environment=Environment.PRODUCTION, active=True).exists()
    return render_step(request, profile, "registration", form=form, shared=shared and not profile.production)


@company_page
@sensitive_post_parameters()
def issuing(request: MemberRequest, profile: Profile) -> HttpResponse:
    if not profile.company.city_code:
        messages.warning(request, _("Complete the company's registration first."))
        return redirect(url_of(profile, "registration"))
    form = IssuingForm(profile, posted(request))
    if form.is_valid():
        try:
            with transaction.atomic():
                form.save()
                audit(request.user, "company.issuing_changed", profile, fields=form.changed_data)
            return saved(request, profile, "downloading")
        except ValidationError as error:
            form.add_error(None, error)
    return render_step(request, profile, "issuing", form=form)


@company_page
def downloading(request: MemberRequest, profile: Profile) -> HttpResponse:
    form = DownloadingForm(profile, posted(request))
    if form.is_valid():
        with transaction.atomic():
            form.save()
            audit(request.user, "company.downloading_changed", profile, **form.cleaned_data)
        if (kind := request.POST.get("add")) in KINDS:
            return redirect("portal:new-source", profile.pk, kind)
        return saved(request, profile, "readiness")
    streams = [
        {"name": Service(each.service).label, "status": each} for each in status_of(profile) if each.enabled
    ]
    sources = profile.sources.filter(kind__in=KINDS).order_by("pk")
    return render_step(
        request, profile, "downloading", form=form, streams=streams, sources=sources, source_kinds=KINDS
    )
