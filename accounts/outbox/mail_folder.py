from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from accounts.ids import new_id


class FolderBackend(BaseEmailBackend):
    """One whole `.eml` file for each message. Django's own appends those of one second to the same file."""

    def __init__(self, folder: str, **options: Any) -> None:
        super().__init__(**options)
        self.folder = Path(folder)

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for message in email_messages:
            partial = self.folder / f".{new_id().hex}"
            partial.write_bytes(message.message().as_bytes())
            partial.rename(self.folder / f"{partial.name[1:]}.eml")
        return len(email_messages)
