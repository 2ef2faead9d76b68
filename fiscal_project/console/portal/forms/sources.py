"""A mailbox, folder or bucket that documents are read from. The registry judges the values."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from accounts.forms.fields import SecretField, SectionedForm, TextField, WholeNumberField
from dfe_sync.models.sources import DEFAULT_PORTS, Source
from dfe_sync.sources import registry
from fiscal_project.console.portal.forms.issuing import STORED

KINDS = {
    Source.Kind.IMAP.value: _("Mailbox (IMAP)"),
    Source.Kind.FTP.value: "FTP",
    Source.Kind.SFTP.value: "SFTP",
    Source.Kind.S3.value: "S3",
}
SECRETS = ("password", "private_key")


class SourceForm(SectionedForm):
    expected = ("password",)

    host = TextField(label=_("Server"), help_text=_("Only its name, such as files.example.com."))
    security = forms.ChoiceField(label=_("Encryption"))
    port = WholeNumberField(label=_("Port"), required=False, help_text=_("Empty for the usual one."))
    username = TextField(label=_("User name"))
    password = SecretField(label=_("Password"), required=False)
    bucket = TextField(label="Bucket")
    region = TextField(label=_("Region"), required=False)
    folder = forms.CharField(label=_("Folder"), required=False)
    name = TextField(label=_("Name in lists"), required=False)
    host_key = TextField(label=_("Server's SSH fingerprint"), required=False)
    private_key = forms.CharField(
        label=_("SSH private key"),
        required=False,
        widget=forms.Textarea({"rows": 4, "autocomplete": "off", "spellcheck": "false"}),
        help_text=_("If it has a passphrase, enter that as the password."),
    )
    paused = forms.BooleanField(label=_("Paused"), required=False)

    def __init__(self, source: Source, data: Any) -> None:
        """An unsaved `source` has only its company and kind."""
        super().__init__(data)
        self.source = source
        for name, kind in registry.ONLY_FOR.items():
            if kind != source.kind:
                del self.fields[name]
        offered = [(each, Source.Security(each).label) for each in DEFAULT_PORTS[source.kind]]
        self.fields["security"].choices = offered  # type: ignore[attr-defined]
        if source.kind == Source.Kind.S3:
            self.fields["username"].label, self.fields["password"].label = (
                "Access key id",
                "Secret access key",
            )
        if source._state.adding:
            del self.fields["paused"]
            return
        self.initial = {
            name: getattr(source, name) for name in self.fields if name not in (*SECRETS, "paused")
        }
        self.initial["paused"] = source.state == Source.State.PAUSED
        if "host_key" in self.fields:  # the first connection may pin one while the page is open
            self.fields["host_key"].show_hidden_initial = True
        for name in SECRETS:
            if getattr(source, name):
                self.fields[name].help_text = STORED

    def save(self) -> Source | None:
        """None when the registry refuses it; the errors are then on the form."""
        changed = self.changed_data
        values = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in changed or name not in (*SECRETS, "host_key")
        }
        try:
            if self.source._state.adding:
                return registry.create_source(self.source.profile, self.source.kind, **values)
            registry.change_source(self.source, **values)
        except ValidationError as error:
            self.add_error(None, error)
            return None
        return self.source
