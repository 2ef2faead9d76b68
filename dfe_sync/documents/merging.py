"""What a key's pieces add up to. Everything here depends on the set of pieces, never on their order."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from dfe_sync.documents.reading import Reading, kind_of
from dfe_sync.models import DocumentKind, Form, Manifestation, Piece, Role, Situation, Trust
from dfe_sync.models.documents import EVENT_FORMS
from issuance.layouts import keys
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_MANIFESTATIONS = frozenset(Manifestation.values)
_ROLES = Role.values
_NO_HEADER = {
    **dict.fromkeys(("number", "issued_at", "total")),
    **dict.fromkeys(("series", "direction", "issuer_tax_id", "issuer_name", "issuer_registration"), ""),
    **dict.fromkeys(("recipient_tax_id", "recipient_name", "carrier_tax_id"), ""),
}


def vouched_for(piece: Piece, pieces: list[Piece]) -> bool:
    """An outside copy is real when its signature holds and the authority states the digest that it signs.

    No signature covers a protocol, so the authority must state that too.
    """
    return bool(piece.signature_valid and piece.digest) and any(
        other.from_authority
        and (other.digest, other.event_type) == (piece.digest, piece.event_type)
        and piece.protocol in ("", other.protocol)
        for other in pieces
    )


def best_copy(pieces: list[Piece]) -> Piece | None:
    stated = _stated_digests(pieces)
    copies = [piece for piece in pieces if piece.form in (Form.NOTE, Form.SUMMARY)]
    return max(copies, key=lambda copy: (copy.confirmed or copy.digest in stated, _rank(copy)), default=None)


def events_of(pieces: Iterable[Piece]) -> list[Piece]:
    """The best copy of each event, oldest first. Some may be unconfirmed."""
    ranked = sorted((piece for piece in pieces if piece.form in EVENT_FORMS), key=_rank)
    # An authority's events of one type repeat their sequence, each with its own protocol.
    distinct = {(piece.event_type, piece.sequence, _third_party_protocol(piece)): piece for piece in ranked}
    return sorted(distinct.values(), key=_age)


def header(key: str, copy: Reading | None, tax_id: str) -> dict[str, Any]:
    """The columns that describe the note. With no copy of it, what its key tells."""
    columns: dict[str, Any] = {**_NO_HEADER, "kind": kind_of(key)}
    if columns["kind"] != DocumentKind.NFSE:
        columns |= {"series": str(int(key[22:25])), "number": int(key[25:34])}
    if copy is None:
        issuer = keys.parse(key).tax_id if keys.is_valid(key) else ""
        return {**columns, "issuer_tax_id": issuer, "roles": Role.ISSUER if issuer == tax_id else ""}
    if copy.form == Form.SUMMARY:  # only a recipient is sent one
        return {**columns, **copy.header, "recipient_tax_id": tax_id, "roles": Role.RECIPIENT}
    roles = {role for role, party in copy.parties if party == tax_id}
    return {**columns, **copy.header, "roles": " ".join(role for role in _ROLES if role in roles)}


def standing(pieces: list[Piece], best: Piece | None) -> dict[str, Any]:
    """The columns that say where the note stands."""
    official = [piece for piece in pieces if piece.from_authority]
    events = events_of(pieces)
    confirmed = [event for event in events if event.confirmed]
    cancellation = next((event for event in confirmed if event.event_type in CANCELLATIONS), None)
    letters = [event for event in confirmed if event.event_type == CORRECTION_LETTER]
    letter = max(letters, key=lambda event: event.sequence or 0, default=None)
    trust = _trust(best, official)
    return {
        "status": Situation.CANCELLED if cancellation else _status(best, official, trust),
        "trust": trust,
        "piece_id": best and best.pk,
        "complete": best is not None and best.form == Form.NOTE and trust != Trust.REFUTED,
        "origin": (best or max(pieces, key=_rank)).origin,
        "protocol": best.protocol if best else "",
        "digest": best.digest if best else "",
        "authorized_at": best and best.registered_at,
        "manifestation": _prevailing_manifestation(confirmed),
        "cancelled_at": cancellation and cancellation.registered_at,
        "cancellation_reason": cancellation.text if cancellation else "",
        "letter_sequence": letter and letter.sequence,
        "letter_text": letter.text if letter else "",
        "letter_at": letter and letter.registered_at,
        "event_count": len(confirmed),
        "unconfirmed_event_count": len(events) - len(confirmed),
    }


def _rank(piece: Piece) -> tuple[Any, ...]:
    return (
        piece.confirmed,
        piece.form in (Form.NOTE, Form.EVENT),
        piece.from_authority,
        bool(piece.signature_valid),
        bool(piece.key_agrees),
        bool(piece.digest_agrees),
        piece.nsu or 0,
        piece.fingerprint,
    )


def _age(event: Piece) -> tuple[Any, ...]:
    return (event.registered_at or _LONG_AGO, event.protocol, event.sequence, event.event_type)


def _third_party_protocol(event: Piece) -> str:
    known = event.event_type in (*CANCELLATIONS, CORRECTION_LETTER, *_MANIFESTATIONS)
    return "" if known else event.protocol


def _stated_digests(pieces: list[Piece]) -> set[str]:
    return {piece.digest for piece in pieces if piece.form == Form.STATEMENT and piece.digest}


def _trust(best: Piece | None, official: list[Piece]) -> Trust:
    if best.confirmed if best else any(piece.status != Situation.UNKNOWN for piece in official):
        return Trust.CONFIRMED
    if best and (digests := _stated_digests(official)):
        return Trust.UNCONFIRMED if best.digest in digests else Trust.REFUTED
    denies_it = official and all(piece.status == Situation.UNKNOWN for piece in official)
    return Trust.REFUTED if denies_it else Trust.UNCONFIRMED


def _status(best: Piece | None, official: list[Piece], trust: Trust) -> str:
    stated = {piece.status for piece in official}
    for status in (Situation.CANCELLED, Situation.DENIED):
        if status in stated:
            return status
    if trust == Trust.REFUTED:
        return Situation.UNKNOWN
    if Situation.AUTHORIZED in stated:
        return Situation.AUTHORIZED
    if best is None:
        return Situation.UNKNOWN
    # A protocol is not signed, so one that says "cancelled" counts no more than an unconfirmed event.
    return Situation.AUTHORIZED if best.status == Situation.CANCELLED else best.status


def _prevailing_manifestation(events: list[Piece]) -> str:
    """The latest conclusive one; "ciência" only when there is none."""
    made = [event.event_type for event in events if event.event_type in _MANIFESTATIONS]
    conclusive = [each for each in made if each != Manifestation.AWARENESS]
    return (conclusive or made or [""])[-1]
