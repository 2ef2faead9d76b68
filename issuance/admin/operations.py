"""What an operator can do to a reference's current document. The engine decides."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from accounts.admin.display import moment
from accounts.admin.operations import Operation
from issuance.admin.wording import explanation
from issuance.authority.answers import TURNED_AWAY, Verdict
from issuance.dialects.views import UnreadableBody, parse_json_object
from issuance.engine import contingency, dispatch, events
from issuance.engine.consulting import consult
from issuance.engine.refusals import Refusal, TooSoon
from issuance.layouts import nfe
from issuance.layouts.drafts import Kind
from issuance.layouts.problems import LayoutError
from issuance.models import Document, Outcome, Status


@contextmanager
def refusals_on_the_form() -> Iterator[None]:
    try:
        yield
    except LayoutError as error:
        raise ValidationError(
            [f"{'.'.join(map(str, each.path))} {each.message}" for each in error.problems]
        ) from None
    except Refusal as refusal:
        raise ValidationError(str(refusal)) from None


class DocumentOperation(Operation):
    @property
    def document(self) -> Document:
        return Document.objects.select_related("attempt", "profile__company").get(pk=self.row.document_id)


class Query(DocumentOperation):
    name, label = "query_authority", _("Query the authority now")
    consequence = _(
        "Carimbo asks what the authority holds under this key, and adopts any outcome or cancellation that it"
        " did not know of. SEFAZ limits these queries, so only a few an hour are allowed for each note."
    )

    def follow_up(self) -> tuple[str, Any]:
        try:
            answer = consult(self.document)
        except TooSoon as refusal:
            text = _("Not asked: another query now would risk a block. Try again after %(moment)s.")
            return "warning", text % {"moment": moment(refusal.until)}
        words = {"answer": f"{answer.code} {answer.message}".strip()}
        if answer.verdict in (Verdict.UNKNOWN, *TURNED_AWAY):
            return "warning", _("The query failed: %(answer)s") % words
        return "success", _("The authority answered: %(answer)s") % words


class CancellationForm(forms.Form):
    reason_code = forms.ChoiceField(
        label=_("Cause"),
        choices=[("1", _("Issued in error")), ("2", _("Service not rendered")), ("9", _("Other cause"))],
    )
    justification = forms.CharField(
        label=_("Justification"),
        help_text=_("15 to 255 characters. It goes to the authority and stays on the note."),
        min_length=15,
        max_length=255,
        widget=forms.Textarea({"rows": 3}),
    )


class Cancel(DocumentOperation):
    name, label, dangerous = "cancel_document", _("Cancel the note"), True
    consequence = _("The note loses its fiscal value at the authority. This cannot be undone.")

    def is_available(self) -> bool:
        return bool(self.row.document.status == Status.AUTHORIZED)

    def form(self, data: Any) -> forms.Form:
        form = CancellationForm(data)
        if self.row.kind != Kind.NFSE:
            del form.fields["reason_code"]
        return form

    def commit(self, **values: Any) -> None:
        with refusals_on_the_form():
            self.event = events.cancel(self.document, **values)

    def follow_up(self) -> tuple[str, Any]:
        event = dispatch.send_event(self.event)
        if event.state == Outcome.PENDING:
            return "warning", _("The authority has not answered yet. Carimbo keeps sending the cancellation.")
        if event.state == Outcome.REJECTED:
            words = {"answer": f"{event.code} {event.message}"}
            return "error", _("The authority refused the cancellation: %(answer)s") % words
        return "success", _("The note is cancelled.")


class CorrectionForm(forms.Form):
    content = forms.CharField(
        label=_("Content of the note"),
        help_text=_("JSON, with the layout's own tag names. Change only what the authority refused."),
        widget=forms.Textarea({"rows": 24, "class": "code", "spellcheck": "false"}),
    )

    def clean_content(self) -> dict[str, Any]:
        try:
            return parse_json_object(self.cleaned_data["content"].encode())
        except UnreadableBody as error:
            raise ValidationError(str(error)) from None


class CorrectOffline(DocumentOperation):
    name, label = "correct_offline", _("Correct the offline note")
    consequence = _(
        "The note is signed and sent again under the same number and key. The customer already has it, so its"
        " date, recipient and amounts cannot change."
    )

    def is_available(self) -> bool:
        return bool(self.row.document.status == Status.OFFLINE_REJECTED)

    def notice(self) -> str:
        attempt = self.row.document.attempt
        return explanation(attempt.code, attempt.message)

    def form(self, data: Any) -> forms.Form:
        tree = nfe.read(bytes(self.row.document.attempt.signed_xml))["infNFe"]
        # The correction restores these, the second from a secret.
        editable = {tag: value for tag, value in tree.items() if tag not in ("Id", "infRespTec")}
        return CorrectionForm(data, initial={"content": json.dumps(editable, indent=2, ensure_ascii=False)})

    def commit(self, **values: Any) -> None:
        with refusals_on_the_form():
            self.attempt = contingency.correct_offline(
                self.document, lambda xml, source, issuer: nfe.correct(xml, source, values["content"], issuer)
            )

    def audited(self, values: dict[str, Any]) -> dict[str, Any]:
        return {"attempt": self.attempt.pk.hex}  # which holds the new content, signed

    def follow_up(self) -> tuple[str, Any]:
        status = dispatch.send_corrected(self.attempt).status
        if status == Status.AUTHORIZED:
            return "success", _("The corrected note is authorized.")
        if status == Status.OFFLINE:
            return "warning", _("The authority has not answered yet. Carimbo keeps sending the note.")
        return "error", _("The authority refused the corrected note too.")


OPERATIONS = (Query, CorrectOffline, Cancel)
