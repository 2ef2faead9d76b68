"""Requests to an authority: recorded before they leave, and read back to decide what comes next."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.requests import storable
from accounts.statements import insert, together, update
from issuance.authority.answers import Answer, Verdict
from issuance.engine import budgets, health, links
from issuance.engine.issuers import certificate_lack, signer_of
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Event, Exchange, Voiding
from issuance.models.base import Message

SEND, QUERY = Exchange.Operation.SEND, Exchange.Operation.QUERY
# Sends that may have had an effect: still open, unanswered, or answered "I already have it".
DOUBTFUL = ("", Verdict.UNKNOWN, Verdict.DUPLICATE, Verdict.UNLINKED)
HOLDINGS = (Verdict.AUTHORIZED, Verdict.DENIED, Verdict.CANCELLED, Verdict.REGISTERED, Verdict.NUMBER_TAKEN)
# How long an authority may still be working on a request that its sender has given up on.
QUARANTINE = timedelta(seconds=30)
# SEFAZ answers 656 once it has refused a note 30 times in an hour, or an event or voiding 20 times.
# The first minutes get most of the retries that this allows.
NOTE_RETRIES, MOST_NOTE_SENDS = (1, 1, 2, 4, 8, 15, 15, 30, 30, 60, 60, 60, 60, 60, 60, 300), 29
EVENT_RETRIES, MOST_EVENT_SENDS = (1, 1, 2, 8, 30, 45, 60, 60, 400), 19
# Whatever a message waits for also wakes it; this only bounds the wait if that is missed.
RECHECK = timedelta(minutes=2)
CERTIFICATE_RECHECK = timedelta(seconds=30)
REFUSED_CERTIFICATE_RETRY = timedelta(minutes=10)
# Giving up on a query costs nothing but another, and a note cannot change route while it waits for one.
QUERY_TIMEOUT = 15
LONGEST_MESSAGE = 4000

logger = logging.getLogger(__name__)


class Trail:
    """A message's exchanges so far, oldest first."""

    def __init__(self, message: Message) -> None:
        self.all = list(Exchange.objects.filter(subject=message.pk).defer("response").order_by("pk"))
        self.last = self.all[-1] if self.all else None
        self.sends = [each for each in self.all if each.operation != QUERY]
        for each in self.sends:
            # An answer is kept even when applying it fails. It then says as much as "I already have it".
            if each.verdict in HOLDINGS:
                each.verdict = Verdict.DUPLICATE
        self.last_send = self.sends[-1] if self.sends else None
        self.doubtful = [each for each in self.sends if each.verdict in DOUBTFUL]

    def last_send_was(self, *verdicts: Verdict) -> bool:
        return self.last_send is not None and self.last_send.verdict in verdicts

    def last_query_said(self, *verdicts: Verdict) -> bool:
        """The newest exchange is a query, with one of these answers."""
        return self.last is not None and self.last.operation == QUERY and self.last.verdict in verdicts

    @property
    def quarantine_end(self) -> datetime:
        """Before this, "not found" is not final."""
        timeout = timedelta(seconds=settings.AUTHORITY_TIMEOUT)
        relevant = [*self.doubtful, *(each for each in self.sends if each.verdict == Verdict.REJECTED)]
        return max(each.finished_at or each.started_at + timeout for each in relevant) + QUARANTINE

    @property
    def certainly_absent(self) -> bool:
        """As certain as can be had: no send could have arrived, or a query after the quarantine found nothing."""
        if not self.doubtful:
            return True
        assert self.last
        return self.last_query_said(Verdict.NOT_FOUND) and self.last.started_at >= self.quarantine_end


def service_of(message: Message, operation: str) -> str:
    return "query" if operation == QUERY else type(message).__name__.lower()


def obstacle(message: Message, trail: Trail, operation: str) -> datetime | None:
    """When to look again, if the company's certificate, a block or a limit rules this request out for now."""
    profile, last, now = message.profile, trail.last, timezone.now()
    refused = (
        last is not None
        and last.verdict == Verdict.CERTIFICATE
        and last.certificate == profile.certificate_id
        and now < last.started_at + REFUSED_CERTIFICATE_RETRY
    )
    lack = certificate_lack(profile)
    if lack or refused:
        cause = lack.message if lack else "A autoridade recusou o certificado."
        raise_alarm("certificate", profile.pk, profile, f"{cause} Há documentos à espera de sua renovação.")
        return now + CERTIFICATE_RECHECK
    blocked = health.blocked_until(message, service_of(message, operation))
    return blocked or (_next_repeat(message, trail) if operation == SEND else None)


def _next_repeat(message: Message, trail: Trail) -> datetime | None:
    """Waking a message cuts its pause short, so the pauses alone cannot keep it under the limit."""
    most = MOST_NOTE_SENDS if isinstance(message, Attempt) else MOST_EVENT_SENDS
    if message.kind == Kind.NFSE or len(trail.doubtful) < most:
        return None
    allowed = trail.doubtful[-most].started_at + timedelta(seconds=budgets.WINDOW_SECONDS)
    return allowed if allowed > timezone.now() else None


def debit_query(
    message: Message, key: str, pace: tuple[int, ...] = budgets.RECOVERY_QUERIES
) -> datetime | None:
    """The national NFS-e system publishes no limit on queries."""
    if message.kind == Kind.NFSE:
        return None
    subject = budgets.key_subject(message.realm, key)
    if not health.is_down(message.realm, message.authorizer, message.kind):
        return budgets.debit(subject, pace)
    wait = budgets.debit(subject, budgets.OUTAGE_QUERIES)
    return wait and min(wait, timezone.now() + RECHECK)


def renew_signature(message: Event | Voiding) -> None:
    """A signature is refused along with its certificate. The digest stays the same."""
    xml = signer_of(message.profile).sign_again(bytes(message.signed_xml))
    if xml != bytes(message.signed_xml):
        message.change(signed_xml=xml)


def lock_message(message: Event | Voiding) -> None:
    """Lock the row, and bring its state and lease up to date."""
    row = type(message).objects.select_for_update(no_key=True).filter(pk=message.pk)
    message.state, token = row.values_list("state", "lease_token").get()
    if token != message.lease_token:
        message.lease_token = None


def begin(message: Message, operation: str) -> Exchange:
    return insert(
        Exchange(subject=message.pk, operation=operation, certificate=message.profile.certificate_id)
    )


def note_mention(message: Message, answer: Answer) -> None:
    """The answer to another attempt named this one as held: to it, that is as good as a 204."""
    Exchange.objects.create(
        subject=message.pk,
        operation=Exchange.Operation.MENTION,
        finished_at=timezone.now(),
        verdict=Verdict.DUPLICATE,
        **words_of(answer),
    )


def back_off(message: Message) -> None:
    pauses = NOTE_RETRIES if isinstance(message, Attempt) or message.kind == Kind.NFSE else EVENT_RETRIES
    seconds = pauses[min(message.tries, len(pauses) - 1)]
    message.release(timezone.now() + timedelta(seconds=seconds), tries=message.tries + 1)


@contextmanager
def performed(
    message: Message, exchange: Exchange, request: Callable[[Any], Answer], key: str = ""
) -> Iterator[Answer]:
    """Make the request, then open the transaction that records its answer."""
    answer = ask(message, exchange, request)
    with recorded(message, exchange, answer, key):
        yield answer


def ask(message: Message, exchange: Exchange, request: Callable[[Any], Answer]) -> Answer:
    timeout = min(settings.AUTHORITY_TIMEOUT, QUERY_TIMEOUT) if exchange.operation == QUERY else None
    return links.ask(message.profile, message.realm, message.kind, message.authorizer, request, timeout)


@contextmanager
def recorded(message: Message, exchange: Exchange, answer: Answer, key: str = "") -> Iterator[None]:
    """The answer is recorded even if the block fails, and whether or not the lease is still held."""
    try:
        with together():
            _close(message, exchange, answer)
            yield
    except Exception:
        if exchange.operation == QUERY and answer.verdict in HOLDINGS:
            # The events that it lists were not stored, so it must not pass for a listing without them.
            answer = replace(answer, verdict=Verdict.DUPLICATE)
        _close(message, exchange, answer)
        raise
    try:
        _follow_up(message, exchange, answer, key)
    except DatabaseError:  # the outcome is committed, and a caller may be waiting for it
        logger.exception("The follow-up to exchange %s failed", exchange.pk)


def _follow_up(message: Message, exchange: Exchange, answer: Answer, key: str) -> None:
    """What a later answer can make up for."""
    if exchange.operation == QUERY and answer.verdict == Verdict.UNSENT:
        budgets.refund(budgets.key_subject(message.realm, key))
    if message.tries and answer.verdict in links.PROOFS:
        resolve_alarms(message.profile_id, "certificate")
    links.note_proof(message.profile, message.realm, answer)
    health.observe(message, answer)


def words_of(said: Answer | Exchange) -> dict[str, Any]:
    """The authority's code and text, as a message's or an exchange's fields."""
    return {
        "code": storable(said.code, 20),
        "message": storable(said.message, LONGEST_MESSAGE),
        "notices": [[storable(code), storable(text, LONGEST_MESSAGE)] for code, text in said.notices],
    }


def receipt_of(answer: Answer) -> dict[str, Any]:
    return {
        **words_of(answer),
        "protocol": answer.protocol,
        "received_at": answer.received_at or timezone.now(),
        "receipt": answer.receipt,
    }


def _close(message: Message, exchange: Exchange, answer: Answer) -> None:
    if answer.verdict == Verdict.BLOCKED:
        health.block(message, service_of(message, exchange.operation))
    update(
        exchange,
        finished_at=timezone.now(),
        verdict=answer.verdict,
        http_status=answer.http_status,
        response=answer.raw,
        **words_of(answer),
    )
