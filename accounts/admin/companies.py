"""Companies and their settings. Clients change them on their own pages; support only reads."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.admin import display
from accounts.admin.base import ConsoleAdmin, Table, table_of
from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, badge
from accounts.admin.lists import CompanyFilter, Concern
from accounts.models import Company, Profile
from accounts.templatetags import brazil

EXPIRY_WARNING = timedelta(days=30)


def company_lists(site: admin.AdminSite, company_id: int) -> list[tuple[Any, str]]:
    return [
        (model._meta.verbose_name_plural, display.list_url(model, company=company_id))
        for model, page in site._registry.items()
        if CompanyFilter in page.list_filter and getattr(page, "in_menu", False)
    ]


@admin.register(Company)
class CompanyAdmin(ConsoleAdmin):
    list_display = ("legal_name", "number", "city", "state", "tax_regime", "account")
    list_filter = ("tax_regime",)
    lookups = ("account",)
    related = ("account",)
    fields = (
        *("legal_name", "trade_name", "number", "api_id", "account", "tax_regime", "state_registration"),
        *("municipal_registration", "address", "city", "state", "phone", "email", "created_at"),
    )

    def links(self, row: Company) -> list[tuple[Any, str]]:
        return company_lists(self.admin_site, row.pk)

    def tables(self, request: HttpRequest, row: Company) -> list[Table]:
        return [table_of(request, Profile, company=row)]

    @admin.display(description=_("CNPJ or CPF"))
    def number(self, row: Company) -> str:
        return row.formatted_tax_id

    @admin.display(description="Id")
    def api_id(self, row: Company) -> str:
        return row.public_id

    @admin.display(description=_("address"))
    def address(self, row: Company) -> str:
        parts = (row.street, row.street_number, row.complement, row.district, brazil.cep(row.postal_code))
        return ", ".join(filter(None, parts))


@admin.register(Profile)
class ProfileAdmin(ConsoleAdmin):
    list_display = ("name", "active", "simulated", "validity")
    list_filter = ("environment",)
    related = ("company", "certificate")
    fields = (
        *("company", "environment", "active", "simulated", "validity", "accepted"),
        *("nfe_enabled", "nfe_series", "nfe_contingency", "nfe_contingency_series"),
        *("nfce_enabled", "nfce_series", "nfce_contingency", "nfce_contingency_series"),
        *("nfse_enabled", "nfse_series", "mail_recipients"),
        *("sync_nfe", "sync_cte", "sync_nfse", "automatic_awareness", "updated_at"),
    )
    concerns = (
        Concern(
            "expiring",
            _("Certificates expired or expiring within 30 days"),
            _("Nothing is issued or downloaded without one. The client renews it on the company's page."),
            lambda: Q(active=True, certificate__valid_until__lt=timezone.now() + EXPIRY_WARNING),
            deadline=lambda profile: profile.certificate.valid_until,
        ),
    )

    def links(self, row: Profile) -> list[tuple[Any, str]]:
        return company_lists(self.admin_site, row.company_id)

    @admin.display(description=_("company"))
    def name(self, row: Profile) -> str:
        return display.company_of(row)

    @admin.display(description=_("certificate valid until"))
    def validity(self, row: Profile) -> str:
        if row.certificate is None:
            return badge(_("no certificate"), NEUTRAL)
        left = row.certificate.valid_until - timezone.now()
        tone = BAD if left <= timedelta(0) else WAITING if left < EXPIRY_WARNING else GOOD
        return badge(brazil.day(row.certificate.valid_until), tone)

    @admin.display(description=_("the authority has accepted the certificate"), boolean=True)
    def accepted(self, row: Profile) -> bool:
        return row.proven
