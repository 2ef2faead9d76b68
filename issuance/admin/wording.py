"""The authority's codes and the engine's terms, in a person's words."""

from typing import Any

from django.contrib import admin
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from accounts.admin.display import BAD, GOOD, NEUTRAL, WAITING, with_aside
from issuance.authority.answers import Verdict
from issuance.authority.codes import explain
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, events

EVENT_TYPES = {
    **dict.fromkeys(events.CANCELLATIONS, _("Cancellation")),
    events.CANCELLATION_BY_SUBSTITUTION: _("Cancellation by substitution"),
    events.NFSE_SUBSTITUTION: _("Cancellation by substitution"),
    events.CORRECTION_LETTER: _("Correction letter"),
    **dict.fromkeys(("210200", "210210", "210220", "210240"), _("Recipient's manifestation")),
}
ROUTES = {6: "SVC-AN", 7: "SVC-RS", 9: "offline"}
VERDICTS: dict[str, tuple[Any, str]] = {
    "": (_("no answer on record"), WAITING),
    Verdict.AUTHORIZED: (_("authorized"), GOOD),
    Verdict.REGISTERED: (_("accepted"), GOOD),
    Verdict.DENIED: (_("denied"), BAD),
    Verdict.CANCELLED: (_("cancelled"), NEUTRAL),
    Verdict.REJECTED: (_("refused"), BAD),
    Verdict.NOT_FOUND: (_("the authority does not have it"), WAITING),
    Verdict.NUMBER_TAKEN: (_("another note has this number"), BAD),
    Verdict.NUMBER_VOIDED: (_("this number was voided"), BAD),
    Verdict.UNLINKED: (_("accepted, but not linked to the note"), WAITING),
    Verdict.DUPLICATE: (_("the authority already had it"), WAITING),
    Verdict.UNSENT: (_("no connection was made"), WAITING),
    Verdict.UNAVAILABLE: (_("the service was down"), WAITING),
    Verdict.SVC_OFF: (_("the SVC was not active"), WAITING),
    Verdict.SWITCHED_OFF: (_("the service was switched off"), BAD),
    Verdict.BLOCKED: (_("blocked by the authority (656)"), BAD),
    Verdict.CERTIFICATE: (_("the certificate was refused"), BAD),
    Verdict.UNKNOWN: (_("no usable answer; it may have arrived"), WAITING),
}


def event_name(event_type: str) -> Any:
    return EVENT_TYPES.get(event_type, event_type)


def numbering_of(attempt: Attempt) -> str:
    """A service invoice is known by the number that the authority gives it."""
    if attempt.kind != Kind.NFSE:
        return f"{attempt.get_kind_display()} {attempt}"
    return f"NFS-e {attempt.protocol} (DPS {attempt})" if attempt.protocol else f"DPS {attempt}"


def explanation(code: str, message: str) -> str:
    facts = {"code": code, "message": message, "explanation": explain(code)}
    return render_to_string("admin/console/explanation.html", facts)


@admin.display(description=_("authority's message"))
def answer_column(row: Any) -> str:
    return with_aside(row.code, row.message) if row.message else row.code or "-"


@admin.display(description=_("authority's message"))
def explained_answer(row: Any) -> str:
    if row.state == "rejected":
        return explanation(row.code, row.message)
    return f"{row.code} {row.message}".strip() or "-"
