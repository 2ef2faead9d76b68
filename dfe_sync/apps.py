from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class DfeSyncConfig(AppConfig):
    name = "dfe_sync"
    verbose_name = _("Received documents")
