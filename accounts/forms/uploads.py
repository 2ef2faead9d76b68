"""A file that survives an error elsewhere in its form."""

import base64
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django import forms
from django.core.exceptions import ValidationError
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.forms.fields import SectionedForm
from accounts.idempotency.bodies import Upload
from accounts.models import User
from accounts.requests import storable

KEPT_SECONDS = 3600
LARGEST_KEPT = 5 * 1024 * 1024


class UploadForm(SectionedForm):
    """Browsers never refill a file input, so the page carries the file back, encrypted for that person.

    Subclasses declare a `file` field that is not required. Nothing is stored on the server.
    """

    kept = forms.CharField(required=False, widget=forms.HiddenInput)
    largest: int  # bytes

    def __init__(self, user: User, data: Any = None, files: Any = None, **options: Any) -> None:
        super().__init__(data.copy() if data is not None else None, files, **options)
        self.user = user
        key = salted_hmac("accounts.forms.uploads", str(user.pk), algorithm="sha256").digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(key))
        self.upload: Upload | None = None

    def clean_file(self) -> Upload | None:
        if sent := self.cleaned_data["file"]:
            self._keep(None)
            if sent.size > self.largest:
                raise ValidationError(
                    _("The file is larger than %(size)s kB. Check that it is the right one.")
                    % {"size": self.largest // 1000}
                )
            self.upload = Upload(storable(sent.name, 255), sent.read())
        else:
            self.upload = self._kept_upload()
        self._keep(self.upload)
        return self.upload

    def _kept_upload(self) -> Upload | None:
        try:
            opened = self._cipher.decrypt(self.data.get(self.add_prefix("kept"), "").encode(), KEPT_SECONDS)
        except InvalidToken, ValueError:
            return None
        name, _separator, content = opened.partition(b"\0")
        return Upload(name.decode(), content)

    def _keep(self, upload: Upload | None) -> None:
        sealed = b""
        if upload and len(upload.content) <= LARGEST_KEPT:
            sealed = self._cipher.encrypt(upload.name.encode() + b"\0" + upload.content)
            self["file"].help_text = _("%(name)s is still attached. Choose a file only to replace it.") % {
                "name": upload.name
            }
        self.data[self.add_prefix("kept")] = sealed.decode()  # type: ignore[index]
