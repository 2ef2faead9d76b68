from django.apps import AppConfig
from django.conf import settings
from django.utils.translation import gettext_lazy as _


class IssuanceConfig(AppConfig):
    name = "issuance"
    verbose_name = _("Issuance")

    def ready(self) -> None:
        from issuance.layouts import nfse, xsd

        xsd.configure(settings.SCHEMA_DIR or None)
        nfse.configure(settings.NFSE_SIGNATURE)
