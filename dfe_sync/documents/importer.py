"""The one way in for received documents, whatever their source."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone

from accounts.models import Profile
from accounts.requests import storable
from accounts.statements import Select, update
from dfe_sync.documents import integrity, merging
from dfe_sync.documents.bulk import build, consecutive_ids, insert_all
from dfe_sync.documents.reading import Reading, Unreadable, read
from dfe_sync.models import Chore, DocumentKind, Feed, Form, Piece, Received, Situation, Stream
from dfe_sync.models.documents import FROM_AUTHORITY

# Sent once per batch that changed anything, inside its transaction, so that receivers can write to the outbox.
# Arguments: profile, and the lists of Received `new` and `changed`.
documents_changed = Signal()

logger = logging.getLogger(__name__)

_COLUMNS = [field.name for field in Received._meta.fields if field.name not in ("id", "created_at")]
_locked_feed = Select(lambda profile_id: Feed.objects.select_for_update().filter(profile=profile_id))


@dataclass(frozen=True)
class Incoming:
    content: bytes
    origin: str
    origin_detail: str = ""  # such as a file's name
    nsu: int | None = None
    schema: str = ""
    stream: Stream | None = None
    error: str = ""  # why it could not even be unpacked
    reading: Reading | None = None  # for content that is not a document: an answer to a query


class Effect(StrEnum):
    NEW = "new"
    UPDATED = "updated"
    KNOWN = "known"  # the record stays as it was
    UNREADABLE = "unreadable"  # kept raw
    REFUSED = "refused"  # not kept


@dataclass
class Imported:
    effect: Effect
    piece: Piece | None = None
    record: Received | None = None
    message: str = ""  # why it is unreadable or refused, in Portuguese


@dataclass(frozen=True)
class Prepared:
    """A delivery that has been read and checked, ready to be stored for any company."""

    columns: dict[str, Any]
    reading: Reading | None


def import_documents(profile: Profile, batch: Sequence[Incoming]) -> list[Imported]:
    """One result for each item, in order. Meant for up to a few hundred at a time; a repeat is harmless."""
    return store(profile, [prepare(item) for item in batch])


def prepare(item: Incoming) -> Prepared:
    """The slow half, which needs no transaction."""
    official = item.origin in FROM_AUTHORITY
    source = f"{item.origin}:{item.stream and item.stream.pk}:{item.nsu}:".encode()
    columns = {
        "content": item.content,
        "fingerprint": hashlib.sha256(source + item.content).hexdigest()[:32],
        "origin": item.origin,
        "origin_detail": item.origin_detail and storable(item.origin_detail, 1000),
        "stream_id": item.stream and item.stream.pk,
        "nsu": item.nsu,
        "schema": storable(item.schema, 60),
        "confirmed": official,
    }
    try:
        if item.error:
            raise Unreadable(item.error)
        document = item.reading or read(item.content)
        verdicts = {} if official else integrity.check(document)
    except Unreadable as error:
        reason = storable(str(error), 1000)
    except Exception:  # one document must not stall a stream or a mailbox
        logger.exception("A document from %s could not be read", item.origin)
        reason = "Erro interno ao ler este XML."
    else:
        facts = {**document.facts, **verdicts, "key": document.key, "form": document.form}
        return Prepared(columns | facts, document)
    return Prepared({**columns, "form": Form.UNREADABLE, "error": reason}, None)


@transaction.atomic(savepoint=False)
def store(profile: Profile, batch: Sequence[Prepared]) -> list[Imported]:
    if not batch:
        return []
    feed = _locked_feed(profile.pk) or Feed.objects.select_for_update().get_or_create(profile=profile)[0]
    keys = {item.reading.key for item in batch if item.reading}
    records = {record.key: record for record in Received.objects.filter(profile=profile, key__in=keys)}
    pieces = _stored_pieces(profile, list(records), batch)
    results, added, readings = [], [], {}
    ids, now = consecutive_ids(), timezone.now()
    for item in batch:
        if refusal := _other_environment(profile, item):
            results.append(Imported(Effect.REFUSED, message=refusal))
            continue
        piece = build(Piece, id=next(ids), created_at=now, profile_id=profile.pk, **item.columns)
        kept = pieces[piece.key].setdefault(piece.fingerprint, piece)
        if kept is piece:
            added.append(piece)
            readings[piece.pk] = item.reading
        results.append(Imported(Effect.KNOWN if piece.key else Effect.UNREADABLE, kept, message=piece.error))

    touched = {piece.key: list(pieces[piece.key].values()) for piece in added if piece.key}
    _confirm_outside_copies(list(touched.values()))
    insert_all(added)
    new, changed = _merge(profile, feed, touched, records, readings)
    _schedule_chores(profile, added, new + changed)
    if new or changed:
        documents_changed.send(Received, profile=profile, new=new, changed=changed)

    effects = {record.key: Effect.NEW for record in new} | {record.key: Effect.UPDATED for record in changed}
    for result in results:
        if result.piece and result.piece.key:
            result.record = records[result.piece.key]
            if result.piece.pk in readings:
                del readings[result.piece.pk]
                result.effect = effects.get(result.piece.key, Effect.KNOWN)
    return results


def _stored_pieces(
    profile: Profile, keys: list[str], batch: Sequence[Prepared]
) -> dict[str, dict[str, Piece]]:
    """By key, then by fingerprint."""
    unreadable = [item.columns["fingerprint"] for item in batch if item.reading is None]
    pieces: dict[str, dict[str, Piece]] = defaultdict(dict)
    if keys or unreadable:
        rows = Piece.objects.filter(Q(key__in=keys) | Q(key="", fingerprint__in=unreadable), profile=profile)
        for piece in rows.defer("content"):
            pieces[piece.key][piece.fingerprint] = piece
    return pieces


def _other_environment(profile: Profile, item: Prepared) -> str:
    theirs, code = ("homologação", "2") if profile.production else ("produção", "1")
    if item.reading is None or item.columns["origin"] in FROM_AUTHORITY or item.reading.environment != code:
        return ""
    return f"O documento é do ambiente de {theirs}, que não é o desta empresa."


def _confirm_outside_copies(groups: list[list[Piece]]) -> None:
    vouched = [
        piece
        for group in groups
        for piece in group
        if not piece.confirmed and merging.vouched_for(piece, group)
    ]
    for piece in vouched:
        piece.confirmed = True
    if vouched:
        Piece.objects.filter(pk__in=[piece.pk for piece in vouched]).update(confirmed=True)


def _merge(
    profile: Profile,
    feed: Feed,
    touched: dict[str, list[Piece]],
    records: dict[str, Received],
    readings: dict[Any, Reading | None],
) -> tuple[list[Received], list[Received]]:
    """Bring `records` up to date. Answers the new ones and the changed ones."""
    new, changed, ids, now = [], [], consecutive_ids(), timezone.now()
    for key, pieces in touched.items():
        record, best = records.get(key), merging.best_copy(pieces)
        columns = merging.standing(pieces, best)
        if record is None or record.piece_id != columns["piece_id"]:
            copy = (readings.get(best.pk) or read(bytes(best.content))) if best else None
            columns |= merging.header(key, copy, profile.company.tax_id)
        if record and all(getattr(record, name) == value for name, value in columns.items()):
            continue
        feed.version += 1
        columns |= {"version": feed.version, "updated_at": now}
        if record is None:
            records[key] = build(
                Received, id=next(ids), created_at=now, profile_id=profile.pk, key=key, **columns
            )
            new.append(records[key])
        else:
            for name, value in columns.items():
                setattr(record, name, value)
            changed.append(record)
    if new or changed:
        insert_all(new)
        Received.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=_COLUMNS
        )
        update(feed, version=feed.version)
    return new, changed


def _schedule_chores(profile: Profile, added: list[Piece], records: list[Received]) -> None:
    doubtful = {piece.key for piece in added if piece.key and not piece.confirmed}
    Chore.schedule(profile, Chore.Task.CONFIRM, sorted(doubtful))
    if profile.automatic_awareness:
        Chore.schedule(profile, Chore.Task.BE_AWARE, [each.key for each in records if awaits_awareness(each)])


def awaits_awareness(record: Received) -> bool:
    """The authority holds the full note back until its recipient speaks."""
    summarized = record.kind == DocumentKind.NFE and record.piece_id is not None and not record.complete
    return (
        summarized and record.confirmed and record.status == Situation.AUTHORIZED and not record.manifestation
    )
