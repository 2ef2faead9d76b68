"""Everything on record about one reference, in the order in which it happened."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from accounts.admin.display import BAD, GOOD, NEUTRAL, TONES, WAITING, admin_url, json_block, page_url
from accounts.admin.lists import light, time_of
from accounts.ids import parse_id
from accounts.models import (
    Alarm,
    AuditEntry,
    Delivery,
    IdempotencyRecord,
    IdempotencyRepeat,
    Mail,
    RefusedRequest,
)
from issuance.admin.operations import OPERATIONS
from issuance.admin.wording import ROUTES, VERDICTS, event_name, explanation
from issuance.dialects.native.presenters import public_id
from issuance.models import Attempt, Event, Exchange, HistoryEntry, Reference, Status, Voiding

# Of each kind of record. A client in a loop can repeat one request for days.
MOST = 200
CLIENT, ENGINE, AUTHORITY, OUTBOX, STAFF = _("Client"), "Carimbo", _("Authority"), _("Notice"), _("Operator")
CHANGES: dict[str, tuple[Any, str]] = {
    "accepted": (_("Document numbered and signed"), NEUTRAL),
    "imported": (_("Imported from another system"), NEUTRAL),
    "attempt_made": (_("Signed again, as a new attempt"), WAITING),
    "offline_corrected": (_("Offline note corrected"), NEUTRAL),
    "unconfirmed": (_("The authority gave no digest to compare"), WAITING),
    "adopted": (_("The authority holds an earlier attempt, which is adopted"), WAITING),
    "revived": (_("An earlier attempt stands again"), WAITING),
    "event_requested": (_("Event signed"), NEUTRAL),
    "event_rejected": (_("Event refused"), BAD),
    "correction_letter": (_("Correction letter registered"), GOOD),
    "voiding_requested": (_("Voiding of the unused number requested"), NEUTRAL),
}
# Their code says why.
EXPLAINED = (Status.REJECTED, Status.OFFLINE_REJECTED, Status.FAILED, Status.DENIED, "event_rejected")


@dataclass
class Step:
    at: datetime
    actor: Any
    title: Any
    tone: str = NEUTRAL
    outcome: Any = ""
    text: Any = ""
    explanation: str = ""
    request_id: str = ""
    links: list[tuple[Any, str]] = field(default_factory=list)
    bodies: list[tuple[Any, str]] = field(default_factory=list)  # folded away


class Timeline:
    def __init__(self, reference: Reference) -> None:
        self.reference, self.cut_short = reference, False
        self.documents = self._newest(reference.documents.all())
        self.attempts = self._by_id(Attempt.objects.filter(document__in=self.documents))
        self.events = self._by_id(Event.objects.filter(document__in=self.documents))
        self.history = self._newest(reference.history.exclude(what__in=("request", "mail")))
        voidings = [entry.detail["voiding"] for entry in self.history if "voiding" in entry.detail]
        self.voidings = self._by_id(Voiding.objects.filter(pk__in=voidings))
        self.snapshots = self._newest(
            IdempotencyRecord.objects.filter(resource_id=public_id(reference)).defer("request_body")
        )
        sources = (self._requests, self._repeats, self._changes, self._exchanges, self._notices, self._staff)
        self.steps = sorted((step for source in sources for step in source()), key=lambda step: step.at)

    def _newest(self, rows: QuerySet[Any]) -> list[Any]:
        found = list(light(rows).order_by("-pk")[: MOST + 1])
        self.cut_short |= len(found) > MOST
        return found[:MOST][::-1]

    def _by_id(self, rows: QuerySet[Any]) -> dict[str, Any]:
        return {row.pk.hex: row for row in self._newest(rows)}

    def _requests(self) -> Iterator[Step]:
        reference, profile = self.reference, self.reference.profile
        keyed = {each.request_id: each for each in self.snapshots}
        for entry in self._newest(reference.history.filter(what="request")):
            detail = entry.detail
            step = _request(entry, detail["method"], detail["path"], detail["status"])
            step.bodies = _bodies(detail.get("body"), detail.get("response"))
            step.text = _complaint(detail.get("response")) if step.tone == BAD else ""
            if snapshot := keyed.get(entry.request_id):
                step.links = [_snapshot_link(snapshot)]
            yield step
        refusals = RefusedRequest.objects.filter(
            reference=reference.value,
            account=profile.company.account_id,
            environment=profile.environment,
            dialect=reference.dialect,
        )
        for row in self._newest(refusals):
            step = _request(row, row.method, row.path, row.status)
            step.text = f"{_('Refused before anything was made.')} {_complaint(row.response_body)}"
            step.bodies = _bodies(row.request_body, row.response_body)
            yield step

    def _repeats(self) -> Iterator[Step]:
        snapshots = {each.pk: each for each in self.snapshots}
        for repeat in self._newest(IdempotencyRepeat.objects.filter(record__in=list(snapshots))):
            snapshot = snapshots[repeat.record_id]
            step = _request(repeat, snapshot.route, "", 409 if repeat.conflict else snapshot.status)
            step.links = [_snapshot_link(snapshot)]
            if repeat.conflict:
                fields = ", ".join(repeat.differences) or _("a masked or shortened value")
                step.text = _("Same key, another request. It differed in: %(fields)s.") % {"fields": fields}
            else:
                step.text = _("A repeat: it got the first response again, and made nothing.")
            yield step

    def _changes(self) -> Iterator[Step]:
        for entry in self.history:
            detail, step = entry.detail, Step(entry.at, ENGINE, *_name_of(entry.what))
            if event := self.events.get(detail.get("event")):
                step.text = f"{event_name(event.type)}: {event.text}"
                step.links = [(_("Event"), page_url(Event, event.pk))]
            elif attempt := self.attempts.get(detail.get("attempt")):
                step.text = _describe(attempt)
                if entry.what in ("accepted", "attempt_made", "imported"):
                    step.links = [(_("Signed XML"), admin_url(Attempt, "text", attempt.pk, "signed_xml"))]
            if entry.what in EXPLAINED:
                step.explanation = explanation(detail.get("code", ""), detail.get("message", ""))
            yield step

    def _exchanges(self) -> Iterator[Step]:
        messages = {**self.attempts, **self.events, **self.voidings}
        for exchange in self._newest(Exchange.objects.filter(subject__in=list(messages))):
            outcome, tone = VERDICTS.get(exchange.verdict, (exchange.verdict, NEUTRAL))
            title = _exchange_title(exchange, messages[exchange.subject.hex])
            step = Step(exchange.started_at, AUTHORITY, title, tone, outcome)
            step.text = f"{exchange.code} {exchange.message}".strip()
            if exchange.http_status:
                step.links = [(_("Raw answer"), admin_url(Exchange, "text", exchange.pk, "response"))]
            yield step

    def _notices(self) -> Iterator[Step]:
        subjects = [str(each.pk) for each in (*self.documents, *self.voidings.values())]
        for model in (Delivery, Mail):
            for row in self._newest(model.objects.filter(subject__in=subjects)):
                title = (
                    f"Webhook {row.event}" if model is Delivery else f"E-mail: {', '.join(row.recipients)}"
                )
                step = Step(row.created_at, OUTBOX, title, TONES[row.state], row.get_state_display())
                step.links = [(_("Details"), page_url(model, row.pk))]
                yield step
        subjects += [str(each.pk) for each in self.attempts.values()]
        for alarm in self._newest(self.reference.profile.alarms.filter(subject__in=subjects)):
            tone, outcome = (NEUTRAL, _("resolved")) if alarm.resolved_at else (BAD, _("unresolved"))
            links = [(_("Details"), page_url(Alarm, alarm.pk))]
            yield Step(alarm.raised_at, ENGINE, _("Alarm"), tone, outcome, alarm.message, links=links)

    def _staff(self) -> Iterator[Step]:
        labels = {each.name: each.label for each in OPERATIONS}
        entries = AuditEntry.objects.filter(subject=str(self.reference.pk), subject_type="issuance.reference")
        for entry in self._newest(entries.select_related("user")):
            title = labels.get(entry.action, entry.action)
            yield Step(_began(entry), STAFF, title, text=_("By %(user)s.") % {"user": entry.user})


def _began(row: Any) -> datetime:
    """A request is recorded as it ends, after all that it caused. Its id tells when it began."""
    uid = parse_id(row.request_id, "req")
    return time_of(uid) if uid else row.at


def _request(
    row: HistoryEntry | RefusedRequest | IdempotencyRepeat, method: str, path: str, status: int
) -> Step:
    tone = BAD if status >= 400 else NEUTRAL
    return Step(_began(row), CLIENT, f"{method} {path}", tone, f"HTTP {status}", request_id=row.request_id)


def _complaint(answer: Any) -> str:
    """The message of an error, in any of the three dialects."""
    if not isinstance(answer, dict):
        return ""
    inner = _complaint(answer.get("erro") or answer.get("error"))
    return inner or str(answer.get("mensagem") or answer.get("message") or "")


def _bodies(sent: Any, answered: Any) -> list[tuple[Any, str]]:
    named = ((_("What was sent"), sent), (_("What was answered"), answered))
    return [(label, json_block(body)) for label, body in named if body is not None]


def _snapshot_link(snapshot: IdempotencyRecord) -> tuple[Any, str]:
    return f"Idempotency-Key {snapshot.key}", page_url(snapshot, snapshot.pk)


def _name_of(what: str) -> tuple[Any, str]:
    if what in CHANGES:
        return CHANGES[what]
    if what in Status.values:
        return capfirst(Status(what).label), TONES.get(what, NEUTRAL)
    if (state := what.removeprefix("attempt_")) in Attempt.State.values:
        return _("Earlier attempt: %(state)s") % {"state": Attempt.State(state).label}, TONES.get(
            state, NEUTRAL
        )
    return what, NEUTRAL


def _describe(attempt: Attempt) -> str:
    text = _("Series %(series)s, number %(number)s") % {"series": attempt.series, "number": attempt.number}
    return f"{text}, {ROUTES[attempt.emission_type]}" if attempt.emission_type in ROUTES else text


def _exchange_title(exchange: Exchange, message: Attempt | Event | Voiding) -> str:
    if isinstance(message, Attempt):
        what: Any = _("Note %(number)s") % {"number": message}
    else:
        what = event_name(message.type) if isinstance(message, Event) else _("Voiding")
    titles: dict[str, Any] = {
        Exchange.Operation.SEND: _("%(what)s: sent to %(authorizer)s"),
        Exchange.Operation.QUERY: _("%(what)s: queried at %(authorizer)s"),
        Exchange.Operation.MENTION: _("%(what)s: named by %(authorizer)s in another answer"),
    }
    return str(titles[exchange.operation] % {"what": what, "authorizer": message.authorizer})
