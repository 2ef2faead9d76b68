"""Answering POST /distribuicao/nfe. `dist-nsu` reads what the queue stored, and never reaches SEFAZ."""

from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Length, Substr

from accounts.models import Profile
from dfe_sync.dialects.native.lookups import seconds_until
from dfe_sync.lookups.by_key import Result, look_up, look_up_nsu
from dfe_sync.models import AcbrRun, Form, Gap, LookupOutcome, Origin, Piece, Service, Situation, Subscription
from dfe_sync.streams.status import status_of
from issuance.dialects.acbr.answers import status_code, timestamp
from issuance.dialects.acbr.errors import INVALID, AcbrError

Answer = dict[str, Any]  # columns of a run

PAGE = 50
OTHER_MODELS = ("57", "64", "65", "67")
SERVICE_KEY_SIZE = 50
FOUND: Answer = {"code": 138, "message": "Documento(s) localizado(s)"}
NOTHING = 137
UNCATALOGUED = 999
VOID: dict[str, Answer] = {
    Situation.CANCELLED: {"code": 653, "message": "NF-e cancelada, arquivo indisponível para download"},
    Situation.DENIED: {"code": 654, "message": "NF-e denegada, arquivo indisponível para download"},
}


def shown_pieces() -> QuerySet[Piece]:
    """What the authority delivered about NF-e, and the outside copies that it has confirmed."""
    # Written as exclusions: the planner then expects most rows to match, and reads a page in index order.
    return (
        Piece.objects.alias(model=Substr("key", 21, 2), size=Length("key"))
        .filter(~Q(key="") | Q(stream__service=Service.NFE), confirmed=True)
        .exclude(Q(model__in=OTHER_MODELS) | Q(size=SERVICE_KEY_SIZE))
        .exclude(Q(form=Form.STATEMENT) | Q(origin__in=[Origin.QUERY, Origin.MANIFESTATION]))
    )


def answer(run: AcbrRun) -> AcbrRun:
    """Fills in the run, and saves it."""
    questions = {"dist-nsu": _after_nsu, "cons-nsu": _one_nsu, "cons-chave": _by_key}
    for column, value in questions[run.question](run).items():
        setattr(run, column, value)
    run.save(force_insert=True)
    return run


def _downloaded(profile: Profile) -> QuerySet[Piece]:
    return Piece.objects.filter(
        profile=profile, origin=Origin.DISTRIBUTION, stream__service=Service.NFE, stream__realm=profile.realm
    )


def _highest(pieces: QuerySet[Piece]) -> int:
    return pieces.filter(nsu__isnull=False).order_by("-nsu").values_list("nsu", flat=True).first() or 0


def _after_nsu(run: AcbrRun) -> Answer:
    """The caller never looks back, so an answer stops short of any NSU that is still to be fetched."""
    profile, after = run.profile, run.nsu or 0
    pieces = _downloaded(profile)
    # Read before the gaps: whatever was skipped below this NSU is on record by now.
    highest = _highest(pieces)
    gaps = Gap.objects.filter(
        stream__tax_id=profile.company.tax_id,
        stream__realm=profile.realm,
        stream__service=Service.NFE,
        closed_at=None,
        last__gt=after,
    )
    joining = Subscription.objects.filter(profile=profile, service=Service.NFE, backlog_nsu__isnull=False)
    limits = [first - 1 for first in gaps.values_list("first", flat=True)]
    limits += [nsu or 0 for nsu in joining.values_list("backlog_nsu", flat=True)]
    whole = pieces.filter(nsu__lte=min([highest, *limits]))
    page = list(whole.filter(nsu__gt=after).order_by("nsu").values_list("nsu", "pk")[:PAGE])
    cursors = {"last_nsu": page[-1][0] if page else after, "max_nsu": max(_highest(whole), after)}
    if page:
        return FOUND | cursors | {"piece_ids": [pk.hex for _, pk in page]}
    if highest > after:
        return cursors | {
            "code": NOTHING,
            "message": "Os próximos NSUs ainda estão sendo recuperados da SEFAZ.",
        }
    return cursors | _nothing_stored(profile)


def _one_nsu(run: AcbrRun) -> Answer:
    profile, nsu = run.profile, run.nsu or 0
    cursors = {"last_nsu": nsu, "max_nsu": _highest(_downloaded(profile))}
    stored = shown_pieces().filter(profile=profile, nsu=nsu).values_list("pk", flat=True)
    result = None if stored.exists() else look_up_nsu(profile, nsu)
    if pk := stored.last():
        return FOUND | cursors | {"piece_ids": [pk.hex]}
    assert result
    return cursors | _missed(result)


def _nothing_stored(profile: Profile) -> Answer:
    """Says "nothing new" only while Carimbo is able to know that."""
    status = next(each for each in status_of(profile) if each.service == Service.NFE)
    if not status.enabled:
        route = f"PUT /empresas/{profile.company.tax_id}/distnfe"
        raise AcbrError(
            400, INVALID, f"A consulta por NSU exige distribuicao_automatica. Ligue-a em {route}."
        )
    if status.state in ("paused", "held", "blocked"):
        return {
            "failed": True,
            "code": 656 if status.state == "blocked" else UNCATALOGUED,
            "message": status.reason,
        }
    upcoming = f" Próxima consulta à SEFAZ: {timestamp(status.next_at)}." if status.next_at else ""
    return {"code": NOTHING, "message": f"Nenhum documento localizado.{upcoming}"}


def _by_key(run: AcbrRun) -> Answer:
    result = look_up(run.profile, run.key)
    record = result.record
    if record and record.confirmed and record.piece_id:
        return FOUND | {"piece_ids": [record.piece_id.hex]}
    if record and record.confirmed and record.status in VOID:
        return VOID[record.status]
    if record:
        message = "A SEFAZ não entregou nem confirmou esta nota. Veja-a em GET /v1/recebidas/{chave}."
        return {"failed": True, "code": UNCATALOGUED, "message": message}
    return _missed(result)


def _missed(result: Result) -> Answer:
    if result.outcome in (LookupOutcome.QUOTA, LookupOutcome.BLOCKED):
        headers = {"Retry-After": seconds_until(result.retry_at)}
        raise AcbrError(429, "TooManyRequests", result.message, headers=headers)
    code = status_code(result.code) or UNCATALOGUED
    return {"failed": code != NOTHING, "code": code, "message": result.message}
