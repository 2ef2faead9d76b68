from django.apps import AppConfig
from django.conf import settings
from django.utils.translation import gettext_lazy as _


class IssuanceConfig(AppConfig):
    name = "issuance"
    verbose_name = _("Issuance")

    def ready(self) -> None:
        from accounts.outbox.mail import ATTACHERS
        from issuance.dialects import notifications
        from issuance.engine import history, mail
        from issuance.layouts import nfse, xsd

        xsd.configure(settings.SCHEMA_DIR or None)
        nfse.configure(settings.NFSE_SIGNATURE)
        ATTACHERS[mail.ATTACHER] = mail.attachments
        history.document_changed.connect(mail.mail_when_authorized)
        history.document_changed.connect(notifications.document_changed)
        history.event_rejected.connect(notifications.event_rejected)
        history.numbers_voided.connect(notifications.numbers_voided)
