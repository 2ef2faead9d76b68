"""NSUs that the cursor passed: recorded, alarmed, and fetched one by one within the quota."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.models import Profile
from accounts.work.jobs import DOWNLOADS, Job
from dfe_sync.documents import importer
from dfe_sync.models import Gap, Origin, Piece, Stream
from dfe_sync.streams import access, asking, queue
from issuance.authority.answers import Verdict
from issuance.engine.refusals import TooSoon

RETRY = timedelta(minutes=5)
KEPT_BY_THE_AUTHORITY = timedelta(days=92)  # three months for CT-e, 90 days for NF-e
ABOVE_THE_HIGHEST = "589"


def record(stream: Stream, profile: Profile, first: int, last: int, delivered: set[int | None]) -> None:
    """Whatever of `first` to `last` was not delivered."""
    inside = sorted(nsu for nsu in delivered if nsu and first <= nsu <= last)
    for before, after in zip([first - 1, *inside], [*inside, last + 1], strict=True):
        if (missing := after - before - 1) > 0:
            gap = Gap.objects.create(
                stream=stream, first=before + 1, last=after - 1, remaining=missing, due_at=timezone.now()
            )
            text = (
                f"Os NSU {gap.first} a {gap.last} de {stream} não chegaram: uma resposta se perdeu, ou outro"
                " programa consulta este CNPJ e precisa parar. Eles serão buscados um a um."
            )
            raise_alarm("nsu_gap", gap.pk, profile, text)


def fill(gap: Gap) -> None:
    stream, nsu = gap.stream, gap.first + gap.remaining - 1
    members = access.members_of(stream)
    if stream.held or not members:
        gap.release(timezone.now() + RETRY)
    elif Piece.objects.filter(stream=stream, nsu=nsu).exists():
        _advance(gap, members[0], lost=0)
    elif gap.found_at < timezone.now() - KEPT_BY_THE_AUTHORITY:
        _give_up(gap, members[0])
    else:
        try:
            _fetch(gap, nsu, members[nsu % len(members)])
        except TooSoon as refusal:
            gap.release(refusal.until)
        except asking.Busy:
            gap.release(timezone.now() + queue.back_off(0))


def _fetch(gap: Gap, nsu: int, asker: Profile) -> None:
    with asking.borrowed(gap.stream, seconds=1):
        page = asking.ask_single(gap.stream, asker, asking.GAP_PACE, lambda client: client.single(nsu))
    answer = page.answer
    if answer.verdict not in (Verdict.DOCUMENTS, Verdict.NO_DOCUMENTS) and answer.code != ABOVE_THE_HIGHEST:
        gap.release(timezone.now() + RETRY)
        return
    prepared = [importer.prepare(each) for each in asking.deliveries(page, Origin.DISTRIBUTION, gap.stream)]
    with transaction.atomic():
        for profile in access.members_of(queue.lock(gap.stream_id)) or [asker]:
            importer.store(profile, prepared)
        _advance(gap, asker, lost=0 if prepared else 1)


def _give_up(gap: Gap, profile: Profile) -> None:
    """A previous program's whole history would otherwise take half the quota for years."""
    stored = Piece.objects.filter(stream=gap.stream, nsu__gte=gap.first, nsu__lt=gap.first + gap.remaining)
    _advance(gap, profile, gap.remaining, lost=gap.remaining - stored.values("nsu").distinct().count())


@transaction.atomic(savepoint=False)
def _advance(gap: Gap, profile: Profile, steps: int = 1, *, lost: int) -> None:
    now, counts = timezone.now(), {"remaining": gap.remaining - steps, "unavailable": gap.unavailable + lost}
    if counts["remaining"]:
        gap.release(now, **counts)
        return
    gap.release(None, closed_at=now, **counts)
    resolve_alarms(gap.pk, "nsu_gap")
    if gap.unavailable:
        text = f"A SEFAZ já não tem {gap.unavailable} dos NSU {gap.first} a {gap.last} de {gap.stream}."
        raise_alarm("nsu_lost", gap.pk, profile, text)


GAPS = Job(
    lambda: Gap.objects.select_related("stream"),
    fill,
    8,
    lanes={"stream_id": 1},
    queue=DOWNLOADS,
    spared=~Q(stream__realm="production"),
)
