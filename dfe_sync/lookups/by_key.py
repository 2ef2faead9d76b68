"""Looking a note up: in the database, and on a miss at SEFAZ. Call these outside a transaction."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from accounts.models import Profile
from accounts.requests import storable
from accounts.statements import Select
from accounts.work.jobs import DOWNLOADS, Job
from dfe_sync.documents.importer import import_documents
from dfe_sync.documents.reading import kind_of
from dfe_sync.lookups.confirmation import statement
from dfe_sync.models import (
    DocumentKind,
    Lookup,
    Manifestation,
    Origin,
    Piece,
    Received,
    Service,
    Situation,
    Stream,
    Trust,
)
from dfe_sync.models import LookupOutcome as Outcome
from dfe_sync.streams import access, asking, gaps, queue
from issuance.authority.answers import Answer, Verdict
from issuance.authority.distribution import Page
from issuance.engine.refusals import TooSoon
from issuance.layouts import keys, tax_ids

# Sent inside a transaction when a queued look-up ends. Arguments: profile, result.
lookup_finished = Signal()

WAIT_SECONDS = 20  # for another request on the same stream to end
RETRY_SECONDS = (15, 60, 300, 900, 1800, 3600, 3600, 3600)
FOR_NOW, FOR_GOOD = timedelta(minutes=10), timedelta(days=1)
# An outage is remembered just long enough for simultaneous misses to make one request.
REMEMBERED = {
    **dict.fromkeys((Outcome.UNAVAILABLE, Outcome.CERTIFICATE), timedelta(seconds=2)),
    **dict.fromkeys((Outcome.NOT_FOUND, Outcome.REJECTED), FOR_NOW),
    **dict.fromkeys((Outcome.TOO_OLD, Outcome.NOT_A_PARTY, Outcome.ISSUER), FOR_GOOD),
}
MESSAGES = {
    Outcome.INVALID_KEY: "A chave de acesso não é válida: confira os 44 caracteres e o dígito verificador.",
    Outcome.NOT_BY_KEY: "O documento ainda não foi recebido, e a SEFAZ só entrega por chave a NF-e (modelo 55).",
    Outcome.NOT_FOUND: "A SEFAZ não tem este documento. Uma nota recente pode levar alguns minutos para chegar lá.",
    Outcome.TOO_OLD: "A SEFAZ só entrega notas dos últimos 90 dias. Peça o XML ao emitente.",
    Outcome.NOT_A_PARTY: "A empresa não é destinatária, transportadora nem autorizada (autXML) nesta nota.",
    Outcome.ISSUER: "A SEFAZ não entrega ao emitente as suas próprias notas.",
    Outcome.QUOTA: "A SEFAZ permite 20 consultas por hora a cada CNPJ, e elas se esgotaram.",
    Outcome.BLOCKED: "A SEFAZ bloqueou as consultas deste CNPJ por consumo indevido (656).",
    Outcome.UNAVAILABLE: "A SEFAZ não respondeu. Tente novamente em instantes.",
}
_BY_CODE = {"632": Outcome.TOO_OLD, "640": Outcome.NOT_A_PARTY, "641": Outcome.ISSUER}
_BY_VERDICT = {
    **dict.fromkeys((Verdict.NOT_FOUND, Verdict.NO_DOCUMENTS), Outcome.NOT_FOUND),
    **dict.fromkeys((Verdict.REJECTED, Verdict.DOCUMENTS), Outcome.REJECTED),
    Verdict.CERTIFICATE: Outcome.CERTIFICATE,
}
_record = Select(lambda profile_id, key: Received.objects.filter(profile=profile_id, key=key))


@dataclass(frozen=True)
class Result:
    key: str
    outcome: Outcome
    record: Received | None = None
    code: str = ""  # SEFAZ's cStat
    message: str = ""
    retry_at: datetime | None = None


def clean_key(typed: str) -> str:
    """Blank if it is not one."""
    if keys.is_valid(key := keys.clean(typed)):
        return key
    key = tax_ids.clean(typed).removeprefix("NFS")
    return key if kind_of(key) == DocumentKind.NFSE else ""


def look_up(profile: Profile, typed: str) -> Result:
    key = clean_key(typed)
    return _look_up(profile, key, asking.LIVE_PACE) if key else _miss(typed, Outcome.INVALID_KEY)


def look_up_many(profile: Profile, typed_keys: Sequence[str]) -> list[Result]:
    """Answers what is known, in order, and queues the rest."""
    cleaned = [clean_key(typed) for typed in typed_keys]
    records = {row.key: row for row in Received.objects.filter(profile=profile, key__in=cleaned)}
    lookups = Lookup.objects.filter(profile=profile)
    remembered = {row.key: row for row in lookups.filter(key__in=cleaned)}
    lack, results = access.lack_of(profile), []
    for typed, key in zip(typed_keys, cleaned, strict=True):
        if not key:
            results.append(_miss(typed, Outcome.INVALID_KEY))
        elif _answers(records.get(key)):
            results.append(Result(key, Outcome.FOUND, records[key]))
        elif (miss := _known_miss(profile, key, remembered.get(key))) and miss.outcome != Outcome.UNAVAILABLE:
            results.append(miss)
        else:
            results.append(_obstructed(key, lack) if lack else Result(key, Outcome.QUEUED))
    queued = sorted({result.key for result in results if result.outcome == Outcome.QUEUED})
    with transaction.atomic():
        Lookup.objects.bulk_create(
            [Lookup(profile=profile, key=key) for key in queued], ignore_conflicts=True
        )
        lookups.filter(key__in=queued, due_at=None).update(due_at=timezone.now(), tries=0)
    return results


def progress(profile: Profile, keys_asked: Sequence[str]) -> list[Result]:
    """Where the look-ups of these clean keys stand. It queues nothing."""
    records = {row.key: row for row in Received.objects.filter(profile=profile, key__in=keys_asked)}
    lookups = {row.key: row for row in Lookup.objects.filter(profile=profile, key__in=keys_asked)}
    results = []
    for key in keys_asked:
        lookup = lookups.get(key)
        if _answers(records.get(key)):
            results.append(Result(key, Outcome.FOUND, records[key]))
        elif lookup and lookup.due_at:
            results.append(Result(key, Outcome.QUEUED, retry_at=lookup.due_at))
        elif lookup and lookup.outcome:
            results.append(Result(key, Outcome(lookup.outcome), None, lookup.code, lookup.message))
        else:
            results.append(_known_miss(profile, key, None) or _miss(key, Outcome.NOT_FOUND))
    return results


def look_up_nsu(profile: Profile, nsu: int) -> Result:
    """What the NF-e stream holds under that NSU. On FOUND the company has a Piece with it."""

    def stored() -> Result | None:
        pieces = Piece.objects.filter(profile=profile, nsu=nsu).exclude(key="")
        key = next(
            (key for key in pieces.values_list("key", flat=True) if kind_of(key) == DocumentKind.NFE), ""
        )
        return Result(key, Outcome.FOUND, _record(profile.pk, key)) if key else None

    def ask(stream: Stream) -> Result:
        page = _ask_and_store(stream, profile, asking.LIVE_PACE, lambda client: client.single(nsu))
        return stored() or _refused("", page.answer)

    return stored() or _on_the_stream(profile, "", lambda stream: stored() or ask(stream))


def serve_queued(lookup: Lookup) -> None:
    result = _look_up(lookup.profile, lookup.key, asking.QUEUED_PACE)
    if result.outcome in (Outcome.QUOTA, Outcome.BLOCKED):
        lookup.release(result.retry_at)
        others = Lookup.objects.filter(profile=lookup.profile, lease_token=None, due_at__lt=result.retry_at)
        others.update(due_at=result.retry_at)
    elif result.outcome in (Outcome.UNAVAILABLE, Outcome.CERTIFICATE) and lookup.tries < len(RETRY_SECONDS):
        lookup.release(
            timezone.now() + timedelta(seconds=RETRY_SECONDS[lookup.tries]), tries=lookup.tries + 1
        )
    else:
        with transaction.atomic():
            lookup.release(None, **({} if result.record else _memory(result)))
            lookup_finished.send(Lookup, profile=lookup.profile, result=result)


def forget_old_lookups() -> None:
    Lookup.objects.filter(due_at=None, remembered_until__lt=timezone.now() - FOR_GOOD).delete()


def _look_up(profile: Profile, key: str, pace: tuple[int, ...]) -> Result:
    # Whoever waited for the stream looks again first, so simultaneous misses make one request.
    result = _known(profile, key) or _on_the_stream(
        profile, key, lambda stream: _known(profile, key) or _fetch(stream, profile, key, pace)
    )
    if result.record is None and _answers(record := _record(profile.pk, key)):
        return Result(key, Outcome.FOUND, record)
    return result


def _known(profile: Profile, key: str) -> Result | None:
    record = _record(profile.pk, key)
    if record and _answers(record) and not _full_note_is_ready(record):
        return Result(key, Outcome.FOUND, record)
    return _known_miss(profile, key, Lookup.objects.filter(profile=profile, key=key).first())


def _answers(record: Received | None) -> bool:
    """Events alone are no answer, unless they say that no XML will ever come."""
    if record is None or record.trust == Trust.REFUTED:
        return False
    return record.piece_id is not None or record.status in (Situation.CANCELLED, Situation.DENIED)


def _full_note_is_ready(record: Received) -> bool:
    spoke = record.manifestation not in ("", Manifestation.UNKNOWN)
    return spoke and not record.complete and record.status == Situation.AUTHORIZED


def _known_miss(profile: Profile, key: str, lookup: Lookup | None) -> Result | None:
    if kind_of(key) != DocumentKind.NFE:
        return _miss(key, Outcome.NOT_BY_KEY)
    if key[6:20] == profile.company.tax_id.zfill(14):
        return _miss(key, Outcome.ISSUER)
    if lookup is None or not lookup.outcome or lookup.remembered_until <= timezone.now():
        return None
    return Result(key, Outcome(lookup.outcome), None, lookup.code, lookup.message, lookup.remembered_until)


def _on_the_stream(profile: Profile, key: str, work: Callable[[Stream], Result]) -> Result:
    if obstacle := access.prove(profile):
        return _obstructed(key, obstacle)
    stream = queue.stream_of(profile, Service.NFE)
    try:
        with suppress(asking.Busy), asking.borrowed(stream, WAIT_SECONDS):
            return work(stream)
    except asking.Blocked as refusal:
        return Result(key, Outcome.BLOCKED, None, "656", MESSAGES[Outcome.BLOCKED], refusal.until)
    except TooSoon as refusal:
        return Result(key, Outcome.QUOTA, None, "", MESSAGES[Outcome.QUOTA], refusal.until)
    return _miss(key, Outcome.UNAVAILABLE)


def _fetch(stream: Stream, profile: Profile, key: str, pace: tuple[int, ...]) -> Result:
    answer = _ask_and_store(stream, profile, pace, lambda client: client.by_key(key)).answer
    if answer.verdict in (Verdict.CANCELLED, Verdict.DENIED):
        import_documents(profile, [statement(key, answer, Origin.LOOKUP)])
    record = _record(profile.pk, key)
    if record and _answers(record) and not _full_note_is_ready(record):
        return Result(key, Outcome.FOUND, record)
    # A summary in place of the full note is remembered as a miss is, or each repeat would spend the quota.
    found = answer.verdict == Verdict.DOCUMENTS and _answers(record)
    miss = _miss(key, Outcome.NOT_FOUND) if found else _refused(key, answer)
    miss = replace(miss, retry_at=timezone.now() + REMEMBERED[miss.outcome])
    Lookup.objects.update_or_create(profile=profile, key=key, defaults=_memory(miss))
    return miss


def _memory(miss: Result) -> dict[str, Any]:
    until = miss.retry_at or timezone.now()
    return {"outcome": miss.outcome, "code": miss.code, "message": miss.message, "remembered_until": until}


def _ask_and_store(
    stream: Stream, profile: Profile, pace: tuple[int, ...], question: Callable[[Any], Page]
) -> Page:
    page = asking.ask_single(stream, profile, pace, question)
    import_documents(profile, asking.deliveries(page, Origin.LOOKUP))
    return page


def _refused(key: str, answer: Answer) -> Result:
    outcome = _BY_CODE.get(answer.code) or _BY_VERDICT.get(answer.verdict, Outcome.UNAVAILABLE)
    if answer.code == gaps.ABOVE_THE_HIGHEST:
        outcome = Outcome.NOT_FOUND
    words = (
        "A SEFAZ entregou um documento ilegível." if answer.verdict == Verdict.DOCUMENTS else answer.message
    )
    return Result(
        key, outcome, None, storable(answer.code, 20), MESSAGES.get(outcome) or storable(words, 1000)
    )


def _obstructed(key: str, obstacle: access.Obstacle) -> Result:
    outcome = Outcome.UNAVAILABLE if obstacle.passing else Outcome.CERTIFICATE
    return Result(key, outcome, message=obstacle.message, retry_at=obstacle.until)


def _miss(key: str, outcome: Outcome) -> Result:
    return Result(key, outcome, message=MESSAGES[outcome])


LOOKUPS = Job(
    lambda: Lookup.objects.filter(profile__company__account__active=True).select_related("profile__company"),
    serve_queued,
    threads=16,
    lanes={"profile_id": 1},
    queue=DOWNLOADS,
)
