"""Turns the engine's changes into each dialect's webhooks, inside the transaction that made them."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from accounts.outbox.webhooks import Notice, publish_many
from issuance.dialects.focus import presenters as focus
from issuance.dialects.native import presenters as native
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Dialect, Document, Event, Outcome, Status, Voiding
from issuance.models.events import CORRECTION_LETTER

State = Attempt.State
ATTEMPT_CHANGED, LETTER = "tentativa_alterada", "carta_correcao"
EARLIER_STATUSES: dict[str, str] = {
    State.REPLACED: "em_verificacao",
    State.ABSENT: "inexistente",
    State.SURPLUS: "a_cancelar",
    State.CANCELLED: "cancelada",
    State.DUPLICATE: "duplicada",
    State.DENIED: "denegada",
}
# Focus calls back with the outcome of a transmission; a cancellation or a letter answers in its own request.
FOCUS_OUTCOMES = (Status.AUTHORIZED, Status.REJECTED, Status.FAILED, Status.DENIED, Status.OFFLINE_REJECTED)
# Both of Focus's service routes make a national NFS-e here.
FOCUS_EVENTS: dict[str, tuple[str, ...]] = {
    Kind.NFE: ("nfe",),
    Kind.NFCE: ("nfce_contingencia",),
    Kind.NFSE: ("nfse", "nfsen"),
}


def document_changed(document: Document, what: str, **signal: Any) -> None:
    # A generator, so that nothing is read unless the company has an endpoint.
    def notices() -> Iterator[Notice]:
        # The caller's copy may hold an attempt that another worker has changed since.
        fresh = cache(lambda: _reread(document))
        change = _native_change(what)
        yield Notice(f"{document.kind}.{change}", document.pk, lambda: _native_payload(fresh(), change))
        if _focus_calls_back(document, what):
            for event in FOCUS_EVENTS[document.kind]:
                yield Notice(event, document.pk, lambda: focus.present(fresh()))

    publish_many(document.profile, notices())


def event_rejected(event: Event, document: Document, **signal: Any) -> None:
    def payload() -> dict[str, Any]:
        data = native.present(_reread(document))
        if not event.cancels:
            error = native.present_rejection(event)
            data["carta_correcao"] = {"sequencia": event.sequence, "correcao": event.text, "erro": error}
        return data

    change = "cancelamento_rejeitado" if event.cancels else "carta_correcao_rejeitada"
    publish_many(document.profile, [Notice(f"{document.kind}.{change}", document.pk, payload)])


def numbers_voided(voiding: Voiding, **signal: Any) -> None:
    notices = [
        Notice("inutilizacao.registrada", voiding.pk, lambda: _native_voiding(voiding)),
        Notice("inutilizacao", voiding.pk, lambda: focus.present_voiding(voiding)),
    ]
    publish_many(voiding.profile, notices)


def _reread(document: Document) -> Document:
    fresh = (
        Document.objects.select_related("attempt", "reference")
        .defer("attempt__source", "attempt__receipt")
        .get(pk=document.pk)
    )
    fresh.profile = document.profile
    return fresh


def _native_change(what: str) -> str:
    if what.startswith("attempt_"):
        return ATTEMPT_CHANGED
    return LETTER if what == "correction_letter" else native.STATUSES[what]


def _focus_calls_back(document: Document, what: str) -> bool:
    outcome = what in FOCUS_OUTCOMES and (document.kind != Kind.NFCE or document.attempt.offline)
    return (outcome or what.startswith("attempt_")) and document.reference.dialect == Dialect.FOCUS


def _native_payload(document: Document, change: str) -> dict[str, Any]:
    data = native.present(document)
    if change == LETTER:
        letter = document.events.filter(type=CORRECTION_LETTER, state=Outcome.REGISTERED).latest("sequence")
        data["carta_correcao"] = {
            "sequencia": letter.sequence,
            "correcao": letter.text or None,
            "protocolo": letter.protocol,
            "registrada_em": native.moment(letter.received_at),
        }
    if change == ATTEMPT_CHANGED:
        earlier = document.attempts.filter(state__in=EARLIER_STATUSES).exclude(pk=document.attempt_id)
        data["tentativas_anteriores"] = [
            {"status": EARLIER_STATUSES[state], "chave": key or None, "serie": series, "numero": str(number)}
            for state, key, series, number in earlier.order_by("pk").values_list(
                "state", "key", "series", "number"
            )
        ]
    return data


def _native_voiding(voiding: Voiding) -> dict[str, Any]:
    return {
        "tipo": voiding.kind,
        "serie": voiding.counter.series,
        "numero_inicial": str(voiding.first),
        "numero_final": str(voiding.last),
        "justificativa": voiding.justification,
        "automatica": voiding.automatic,
        "protocolo": voiding.protocol,
        "registrada_em": native.moment(voiding.received_at),
    }
