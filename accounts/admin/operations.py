"""What an operator can do to a row. Each asks first, and is audited in the transaction that does it."""

from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Model

from accounts.audit import audit
from accounts.models import User


class Operation:
    name: str  # in the URL and the audit trail
    label: Any
    consequence: Any
    done: Any
    form_class: type[forms.Form] = forms.Form
    dangerous = False

    def __init__(self, row: Any, user: User) -> None:
        self.row, self.user = row, user

    def is_available(self) -> bool:
        return True

    def form(self, data: Any) -> forms.Form:
        return self.form_class(data)

    def notice(self) -> str:
        """HTML to show above the form."""
        return ""

    def commit(self, **values: Any) -> None:
        """Inside the transaction. A ValidationError rolls it back, and is shown on the form."""

    def audited(self, values: dict[str, Any]) -> dict[str, Any]:
        return values

    def follow_up(self) -> tuple[str, Any]:
        """After the commit, free to wait on the network. Answers a message's level and text."""
        return "success", self.done

    @property
    def subject(self) -> Model:
        return self.row

    def perform(self, values: dict[str, Any]) -> tuple[str, Any]:
        with transaction.atomic():
            self.commit(**values)
            audit(self.user, self.name, self.subject, **self.audited(values))
        return self.follow_up()
