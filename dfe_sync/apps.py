from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class DfeSyncConfig(AppConfig):
    name = "dfe_sync"
    verbose_name = _("Received documents")

    def ready(self) -> None:
        from dfe_sync.dialects import webhooks
        from dfe_sync.documents.importer import documents_changed
        from dfe_sync.lookups.by_key import lookup_finished
        from dfe_sync.streams.queue import download_stopped

        documents_changed.connect(webhooks.documents_changed)
        lookup_finished.connect(webhooks.lookup_finished)
        download_stopped.connect(webhooks.download_stopped)
