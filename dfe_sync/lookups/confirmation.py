"""Asking a note's authorizer whether the outside copies of it, and of its events, are real."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import Profile
from dfe_sync.documents.importer import Incoming, import_documents
from dfe_sync.documents.reading import SITUATIONS, Reading, read
from dfe_sync.models import Chore, DocumentKind, Form, Origin, Received, Situation
from dfe_sync.streams import access
from issuance.authority.answers import Answer, Verdict
from issuance.authority.endpoints import home_authorizer
from issuance.authority.reading import find
from issuance.engine import budgets, health, links
from issuance.engine.issuers import SEFIN
from issuance.engine.refusals import TooSoon
from issuance.layouts import keys
from issuance.models import Event

# Anyone can send mail, so these bound what a stranger can make a company ask in an hour.
COMPANY_PACE, KEY_PACE = (0,) * 200, (0,) * 2
# They add up to more than the day that an offline note may take to reach its authorizer.
RETRY_MINUTES = (1, 10, 60, 360, 1440)
WITHOUT_CERTIFICATE = timedelta(minutes=30)


def statement(key: str, answer: Answer, origin: str) -> Incoming:
    """What the authority said of a key, to be kept beside its other pieces."""
    status = SITUATIONS.get(answer.verdict, Situation.UNKNOWN)
    facts = {"status": status, "digest": answer.digest[:64], "protocol": answer.protocol[:50]}
    return Incoming(answer.raw, origin, reading=Reading(key, Form.STATEMENT, facts))


def confirm(chore: Chore) -> None:
    profile = chore.profile
    record = Received.objects.get(profile=profile, key=chore.key)
    # A CT-e is confirmed only by its own stream.
    askable = record.kind == DocumentKind.NFSE or (
        record.kind != DocumentKind.CTE and keys.is_valid(record.key)
    )
    if not (profile.active and askable and record.pieces().filter(confirmed=False).exists()):
        chore.finish()
        return
    if until := _company_wait(profile):
        chore.release(until)
        others = Chore.objects.filter(profile=profile, task=chore.task, lease_token=None, due_at__lt=until)
        others.update(due_at=until)
        return
    last_try = chore.tries >= len(RETRY_MINUTES)
    try:
        found = (
            _ask_sefin(profile, record)
            if record.kind == DocumentKind.NFSE
            else _ask_sefaz(profile, record, last_try)
        )
    except TooSoon as refusal:
        chore.release(refusal.until)
        return
    with transaction.atomic():
        import_documents(profile, found)
        if found or last_try:
            chore.finish()
        else:
            chore.release(
                timezone.now() + timedelta(minutes=RETRY_MINUTES[chore.tries]), tries=chore.tries + 1
            )


def _company_wait(profile: Profile) -> datetime | None:
    # An unproven company could otherwise spend the queries that a note's real parties need.
    if obstacle := access.prove(profile):
        return obstacle.until or timezone.now() + WITHOUT_CERTIFICATE
    return budgets.debit(f"confirmations:{profile.pk}", COMPANY_PACE)


def _ask_sefaz(profile: Profile, record: Received, last_try: bool) -> list[Incoming]:
    key, fields = record.key, keys.parse(record.key)
    authorizer = home_authorizer(fields.state, int(fields.model))
    # Blocks are kept by sender and service, and shared with issuing. This row is never saved.
    sender = Event(profile=profile, realm=profile.realm, kind=record.kind, authorizer=authorizer)
    until = health.blocked_until(sender, "query") or budgets.debit(
        budgets.key_subject(profile.realm, key), KEY_PACE
    )
    if until:
        raise TooSoon(until)
    answer = links.ask(profile, profile.realm, record.kind, authorizer, lambda sefaz: sefaz.query(key))
    if answer.verdict == Verdict.BLOCKED:
        health.block(sender, "query")
    absent = answer.verdict == Verdict.NUMBER_TAKEN or (answer.verdict == Verdict.NOT_FOUND and last_try)
    if answer.verdict not in SITUATIONS and not absent:
        return []
    return [
        statement(key, answer, Origin.QUERY),
        *(Incoming(event.xml, Origin.QUERY) for event in answer.events),
    ]


def _ask_sefin(profile: Profile, record: Received) -> list[Incoming]:
    """Sefin answers only a note's parties, and knows none from a city's own system: so silence refutes nothing."""
    found = []
    declaration = find(read(xml).content, "DPS", "infDPS") if (xml := record.xml) else None
    if declaration is not None and not record.confirmed:
        dps_id = declaration.get("Id", "")
        note = links.ask(profile, profile.realm, record.kind, SEFIN, lambda sefin: sefin.query(dps_id))
        if note.verdict != Verdict.AUTHORIZED or note.key != record.key:
            return []
        found.append(note.receipt)
    answer = links.ask(
        profile, profile.realm, record.kind, SEFIN, lambda sefin: sefin.voiding_events(record.key)
    )
    if answer.verdict not in SITUATIONS:
        return []
    return [Incoming(each, Origin.QUERY) for each in (*found, *(event.xml for event in answer.events))]
